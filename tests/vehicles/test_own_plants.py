"""The `linear` and `equations` vehicles, and gusts."""

import numpy as np
import pytest
from fleet import columns
from scipy import linalg, signal
from scipy.integrate import solve_ivp
from support import held

import actsim

IDEAL = {"type": "ideal"}
MIMO = {
    "type": "linear",
    "inputs": ["u", "v"],
    "outputs": ["y", "z"],
    "states": ["p", "q", "r"],
    "A": [[-1, 4, 0], [-4, -1, 1], [0.5, 0, -3]],
    "B": [[1, 0], [0, 2], [1, -1]],
    "C": [[1, 0, 2], [0, -1, 1]],
    "D": [[0, 0.5], [0, 0]],
}
SPRING = {
    "type": "linear",
    "inputs": ["u"],
    "outputs": ["a", "b"],
    "states": ["p", "q"],
    "A": [[0, 1], [-1, 0]],
    "B": [[0], [1]],
    "C": [[1, 0], [1, 1]],
}
LAG = {"type": "linear", "inputs": ["u"], "outputs": ["y"], "numerator": [1], "denominator": [1, 1]}
OSCILLATOR = {
    "type": "equations",
    "parameters": {"mu": 2},
    "inputs": ["u"],
    "derivatives": {"x": "v", "v": "damping * v - x + u * cos(t)"},
    "outputs": {"damping": "mu * (1 - square)", "square": "x^2"},
}


def plant(vehicle, duration_s=3, dt_s=0.01, **sections):
    actuators = dict.fromkeys(vehicle["inputs"], IDEAL)
    return {
        "vehicle": vehicle,
        "actuators": actuators,
        "simulation": {"dt_s": dt_s, "duration_s": duration_s},
    } | sections


def test_a_state_space_with_a_disturbance_against_scipy():
    commands = {"u": held([0, 1], [1, -2]), "v": 0.5}
    result = actsim.run(plant(MIMO, commands=commands, disturbances={"v": held([0, 2], [0, 1])}, initial={"q": 0.3}))
    time_s = result.trajectory["time_s"]
    inputs = np.column_stack([np.where(time_s < 1, 1, -2), 0.5 + (time_s >= 2)])
    _, outputs, states = signal.lsim(tuple(MIMO[key] for key in "ABCD"), inputs, time_s, [0, 0.3, 0], interp=False)
    assert columns(result, "y", "z", "p", "q", "r") == pytest.approx(np.hstack([outputs, states]), abs=1e-6)


@pytest.mark.parametrize(("numerator", "denominator"), [([2, -3, 5], [2, 1, 8]), ([3, 1], [1, 2, 5, 0]), ([3], [2])])
def test_a_transfer_function_against_scipy(numerator, denominator):
    result = actsim.run(plant(LAG | {"numerator": numerator, "denominator": denominator}, commands={"u": 1}))
    expected = signal.step((numerator, denominator), T=result.trajectory["time_s"])[1]
    assert result.trajectory["y"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("c", "initial", "expected"),
    [
        ([[1, 0], [1, 1]], {"a": 1}, [1, 0, 1, -1]),
        ([[1e-9, 0], [1e6, 1e6]], {"a": 1e-9}, [1e-9, 0, 1, -1]),
        ([[0.1, 0.3], [0.7, 2.1]], {"a": 1}, [1, 7, 1, 3]),
        ([[1, 0], [1, 1]], {"p": 1}, [1, 1, 1, 0]),
    ],
    ids=["free", "unlike units", "tied", "a state"],
)
def test_what_initial_leaves_out_starts_at_zero_where_it_can(c, initial, expected):
    result = actsim.run(plant(SPRING | {"C": c}, initial=initial))
    assert columns(result, "a", "b", "p", "q")[0] == pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("order", [3, 6])
def test_the_other_outputs_and_then_the_states_start_smallest(order):
    c = np.random.default_rng(order).normal(size=(5, order))
    matrices = {"A": -np.eye(order), "B": np.ones((order, 1)), "C": c}
    states = [f"x{index}" for index in range(order)]
    vehicle = SPRING | {"outputs": list("abcdf"), "states": states} | {k: m.tolist() for k, m in matrices.items()}
    meets, free = linalg.lstsq(c[:2], [1, -2])[0], linalg.null_space(c[:2])
    expected = meets - free @ linalg.lstsq(c[2:] @ free, c[2:] @ meets)[0]
    result = actsim.run(plant(vehicle, initial={"a": 1, "b": -2}))
    assert columns(result, *states)[0] == pytest.approx(expected, abs=1e-10)


def test_a_sensor_s_error_leaves_the_other_outputs_as_they_are():
    def first_request(**sections):
        return actsim.run(plant(SPRING, controller={"type": "lqr"}, **sections)).trajectory["u.request"][0]

    assert first_request(sensors={"a": {"bias": 1}}) == pytest.approx(first_request(initial={"p": 1, "q": -1}))


def test_a_transfer_function_s_initial_output_starts_at_rest():
    result = actsim.run(plant(LAG | {"denominator": [1, 4, 4]}, initial={"y": 2}))
    time_s = result.trajectory["time_s"]
    assert result.trajectory["y"] == pytest.approx(2 * (1 + 2 * time_s) * np.exp(-2 * time_s), abs=1e-6)


def test_equations_against_scipy():
    result = actsim.run(plant(OSCILLATOR, 10, commands={"u": 0.7}, disturbances={"u": 0.3}, initial={"x": 1}))

    def rates(time_s, state):
        return [state[1], 2 * (1 - state[0] ** 2) * state[1] - state[0] + np.cos(time_s)]

    x, v = solve_ivp(rates, (0, 10), [1, 0], t_eval=result.trajectory["time_s"], rtol=1e-11, atol=1e-11).y
    assert columns(result, "x", "v", "square") == pytest.approx(np.column_stack([x, v, x**2]), abs=1e-5)


def test_an_actuator_s_equations_feel_the_speed_of_their_load():
    """F = 3·u − 2·v on a unit mass."""
    vehicle = {"type": "equations", "inputs": ["push"], "derivatives": {"v": "push"}, "load_speeds": {"push": "v"}}
    motor = {"type": "equations", "outputs": {"force": "3 * command - 2 * speed"}}
    result = actsim.run(plant(vehicle, actuators={"push": motor}, commands={"push": 1}))
    assert result.trajectory["v"] == pytest.approx(1.5 * (1 - np.exp(-2 * result.trajectory["time_s"])), abs=1e-6)


def test_a_gust_has_its_mean_spread_and_correlation_time_and_follows_its_seed():
    config = plant(LAG, 2000, 0.02, disturbances={"u": {"type": "gust", "std": 2, "time_constant_s": 0.2, "mean": 5}})
    gust, again, other = (actsim.run(config, {"simulation.seed": seed}).trajectory for seed in (1, 1, 2))
    values = gust["disturbance.u"]
    assert (values.mean(), values.std()) == pytest.approx((5, 2), abs=0.08)
    assert np.corrcoef(values[10:], values[:-10])[0, 1] == pytest.approx(np.exp(-1), abs=0.03)
    assert gust["y"].var() == pytest.approx(4 * 0.2 / 1.2, rel=0.1)
    assert np.array_equal(values, again["disturbance.u"])
    assert abs(np.corrcoef(values, other["disturbance.u"])[0, 1]) < 0.04


@pytest.mark.parametrize(
    ("vehicle", "sections", "words"),
    [
        (MIMO | {"B": [[1, 0], [0, 2]]}, {}, r"vehicle\.B.*a row for each state"),
        (MIMO | {"states": ["p"]}, {}, "A has 3 rows"),
        (MIMO | {"numerator": [1]}, {}, "either numerator and denominator, or A, B and C"),
        (MIMO, {"initial": {"y": 1, "p": 0, "r": 0}}, "no state gives this"),
        (LAG | {"outputs": ["y", "z"]}, {}, "one input, one output"),
        (LAG | {"numerator": [1, 0, 0]}, {}, "numerator"),
        (LAG | {"outputs": ["u"]}, {}, "also in inputs"),
        (LAG | {"units": {"u": "N"}}, {}, r"actuators\.u.*N"),
        (OSCILLATOR | {"derivatives": {"x": "2 * mv"}}, {}, r"Unknown name 'mv'.*\n +2 \* mv\n +\^"),
        (OSCILLATOR | {"derivatives": {"x": "__import__('os').getcwd()"}}, {}, "no meaning in a formula"),
        (OSCILLATOR | {"outputs": {"damping": "other", "other": "damping"}}, {}, "Make one of them a state"),
        (OSCILLATOR | {"trim": {"w": 1}}, {}, "no such name"),
        (OSCILLATOR | {"outputs": {"damping": "u"}, "load_speeds": {"u": "damping"}}, {}, "directly on an input"),
    ],
)
def test_bad_input_is_named(vehicle, sections, words):
    with pytest.raises(actsim.InputError, match=words):
        actsim.validate(plant(vehicle, **sections))
