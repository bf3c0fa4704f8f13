"""The first request is −K times the initial error, which shows the gains to compare with SciPy's."""

import math

import numpy as np
import pytest
from fleet import CRAZYFLIE, GRAVITY_M_S2, HOPPER, HOPPER_3D, TILT_ROTOR, bare, columns, hover_rad_s, lag
from scipy.linalg import solve_continuous_are

import actsim

UNSTABLE = {"type": "equations", "inputs": ["u"], "derivatives": {"x": "x + u"}}


def gains(a, b, q, r):
    a, b = np.array(a, dtype=float), np.array(b, dtype=float)
    return np.linalg.solve(np.diag(r), b.T @ solve_continuous_are(a, b, np.diag(q), np.diag(r)))


def regulated(vehicle, initial, actuator=None, duration_s=1, **keys):
    return {
        "vehicle": vehicle,
        "actuators": dict.fromkeys(vehicle["inputs"], actuator or {"type": "ideal"}),
        "controller": {"type": "lqr", **keys},
        "initial": initial,
        "simulation": {"dt_s": 0.001, "duration_s": duration_s},
    }


def test_the_scalar_riccati_equation():
    result = actsim.run(regulated(UNSTABLE, {"x": 1}, state_weights={"x": 3}))
    assert result.trajectory["x"] == pytest.approx(np.exp(-2 * result.trajectory["time_s"]), abs=1e-3)


def test_a_state_space_with_two_inputs():
    a, b = [[0, 1], [2, -1]], [[1, 0], [0.5, 2]]
    vehicle = {"type": "linear", "inputs": ["u", "v"], "outputs": ["y"], "states": ["p", "q"], "A": a, "B": b}
    weights = {"state_weights": {"y": 4, "q": 1}, "input_weights": {"v": 0.1}}
    result = actsim.run(regulated(vehicle | {"C": [[3, 0]]}, {"p": 1, "q": -2}, **weights))
    assert columns(result, "u.request", "v.request")[0] == pytest.approx(-gains(a, b, [36, 1], [1, 0.1]) @ [1, -2])


def test_nonlinear_equations_about_their_trim():
    tank = UNSTABLE | {"derivatives": {"x": "u - sqrt(x)"}, "trim": {"x": 4, "u": 2}}
    result = actsim.run(regulated(tank, {"x": 5}))
    assert result.trajectory["u.request"][0] == pytest.approx(2 - (math.hypot(0.25, 1) - 0.25))
    assert "no equilibrium" in actsim.validate(regulated(tank | {"trim": {"x": 4, "u": 1}}, {"x": 5}))[0]


def test_a_reference_is_held_by_the_input_that_it_needs():
    result = actsim.run(regulated(UNSTABLE, {}, duration_s=12) | {"reference": {"x": 2}})
    assert columns(result, "x", "u.request")[-1] == pytest.approx([2, -2], abs=1e-6)


def test_a_weight_on_the_actuator_puts_its_lag_into_the_design():
    config = regulated(UNSTABLE, {"x": 1}, lag(0.2, initial_output=0.5), state_weights={"x": 3, "u.measured": 0.1})
    expected = -gains([[1, 1], [0, -5]], [[0], [5]], [3, 0.1], [1]) @ [1, 0.5]
    assert actsim.run(config).trajectory["u.request"][0] == pytest.approx(expected[0])


def test_prediction_takes_the_delay_out_of_the_loop():
    late = {"type": "ideal", "command_delay_s": 0.5}
    config = regulated(UNSTABLE, {"x": 1}, late, 10, state_weights={"x": 3})
    assert actsim.run(config).trajectory["x"][1500] == pytest.approx(math.exp(0.5 - 2), rel=5e-3)
    assert actsim.run(config, {"controller.predict_delay": False}).get("signals.x.peak") > 10


def test_the_cart_pendulum():
    links = [{"length_m": 0.5, "tip_mass_kg": 0.2}]
    vehicle = {"type": "cart_pendulum", "rail": {"half_travel_m": 2}, "cart": {"mass_kg": 1}, "links": links}
    config = regulated(UNSTABLE, {"link_1_angle_rad": 0.1, "cart_position_m": 0.2}, duration_s=8)
    result = actsim.run(config | {"vehicle": vehicle, "actuators": {"motor": {"type": "ideal", "unit": "N"}}})
    a = [[0, 0, 1, 0], [0, 0, 0, 1], [0, -0.2 * GRAVITY_M_S2, 0, 0], [0, 1.2 * GRAVITY_M_S2 / 0.5, 0, 0]]
    expected = -gains(a, [[0], [0], [1], [-2]], [10, 100, 1, 10], [0.1]) @ [0.2, 0.1, 0, 0]
    assert result.trajectory["motor.request"][0] == pytest.approx(expected[0])
    assert result.status == "caught"


@pytest.mark.parametrize(
    ("vehicle", "across", "gimbal"), [(HOPPER, "x_m", "gimbal"), (HOPPER_3D, "north_m", "gimbal_pitch")]
)
def test_the_rockets(vehicle, across, gimbal):
    controller = {"type": "lqr", "state_weights": {across: 0.01, "altitude_m": 1e4}}
    controller["state_weights"] |= {"east_m": 1} if vehicle is HOPPER_3D else {}
    initial = {across: 0.3, "pitch_rad": 0.02, "altitude_m": 50}
    result = actsim.run(bare(vehicle, 0.005, 12, controller=controller, initial=initial))
    a = [[0, 1, 0, 0], [0, 0, -GRAVITY_M_S2, 0], [0, 0, 0, 1], [0, 0, 0.49, 0]]
    expected = -gains(a, [[0], [-GRAVITY_M_S2], [0], [-19.62]], [0.01, 0, 0, 0], [1]) @ [0.3, 0, 0.02, 0]
    assert columns(result, f"{gimbal}.request", "engine.request")[0] == pytest.approx([expected[0], 1177.2])
    assert abs(result.get(f"signals.{across}.final")) < 1e-3


@pytest.mark.parametrize("vehicle", [CRAZYFLIE, TILT_ROTOR], ids=["fixed", "tilting"])
def test_the_multirotors(vehicle):
    controller = {"type": "lqr", "input_weights": {"rotor": 1e-4}}
    result = actsim.run(bare(vehicle, 0.002, 15, controller=controller, reference={"down_m": -0.5, "north_m": 0.2}))
    count, hover = len(vehicle["rotors"]), hover_rad_s(vehicle)
    climb = gains([[0, 1], [0, 0]], [[0], [2 * GRAVITY_M_S2 / hover]], [1, 1], [count * 1e-4]) @ [0.5, 0]
    requests = columns(result, *(f"rotor_{k + 1}.request" for k in range(count)))[0]
    assert requests.mean() == pytest.approx(hover + climb[0])
    assert result.get("signals.position_error_m.final") < 1e-3


@pytest.mark.parametrize(
    ("derivatives", "keys", "words"),
    [
        ({"x": "x", "y": "u"}, {}, "no gains stabilise"),
        ({"x": "u - sqrt(x)"}, {}, "no derivative at the trim"),
        ({"x": "u"}, {"state_weights": {"y": 1}}, "no signal 'y'"),
        ({"x": "u"}, {"input_weights": {"v": 1}}, "no actuator 'v'"),
    ],
)
def test_bad_input_is_named(derivatives, keys, words):
    with pytest.raises(actsim.InputError, match=words):
        actsim.validate(regulated(UNSTABLE | {"derivatives": derivatives}, {}, **keys))
