import math

import numpy as np
import pytest
from fleet import lag
from scipy import signal
from support import CONFIGS, at_times

import actsim

INTEGRATOR = {"type": "equations", "inputs": ["u"], "derivatives": {"x": "u"}}
MASS = INTEGRATOR | {"derivatives": {"x": "v", "v": "u"}}


def loop(vehicle=INTEGRATOR, target=1.0, actuator=None, duration_s=4, loops=None, **keys):
    return {
        "vehicle": vehicle,
        "actuators": {"u": actuator or {"type": "ideal"}},
        "controller": {"type": "pid", "loops": loops or {"main": {"measure": "x", "output": "u", **keys}}},
        "reference": {"x": target},
        "simulation": {"dt_s": 0.0005, "duration_s": duration_s},
    }


def assert_steps_like(result, numerator, denominator):
    expected = signal.step((numerator, denominator), T=result.trajectory["time_s"][::20])[1]
    assert result.trajectory["x"][::20] == pytest.approx(expected, abs=3e-3)


def test_all_three_terms_against_the_closed_loop_s_transfer_function():
    """(s² + 4s/(0.1s + 1) + 6 + 3/s)·x = (6 + 3/s)·r, since the derivative is on the measurement."""
    result = actsim.run(loop(MASS, kp=6, ki=3, kd=4, derivative_filter_s=0.1))
    numerator = np.polymul([6, 3], [0.1, 1])
    assert_steps_like(result, numerator, np.polyadd([0.1, 1, 4, 0, 0], numerator))


@pytest.mark.parametrize(("derivative_on", "behind"), [("measurement", 4 / 6), ("error", 0)])
def test_only_a_derivative_on_the_error_keeps_up_with_a_ramp(derivative_on, behind):
    result = actsim.run(loop(MASS, {"type": "ramp", "rate": 1}, duration_s=8, kp=6, kd=4, derivative_on=derivative_on))
    assert 8 - result.get("signals.x.final") == pytest.approx(behind, abs=1e-4)


def test_a_cascade_in_any_order():
    loops = {"inner": {"measure": "v", "output": "u", "kp": 5}, "outer": {"measure": "x", "output": "inner", "kp": 2}}
    assert_steps_like(actsim.run(loop(MASS, loops=loops)), [10], [1, 5, 10])


@pytest.mark.parametrize(
    ("actuator", "keys", "sign"),
    [
        (lag(0, position_limit=0.5), {}, 1),
        (lag(0, position_limit=0.5, command_map=[-1, 0]), {}, -1),
        (None, {"output_max": 0.5}, 1),
    ],
)
def test_anti_windup_holds_the_integral_while_the_output_is_limited(actuator, keys, sign):
    config = loop(target=2, actuator=actuator, kp=4 * sign, ki=4 * sign, **keys)
    if not keys:
        assert at_times(actsim.run(config), "u.demand", 3) == pytest.approx(sign * 4 * 0.5, abs=0.01)
        wound_up = actsim.run(config, {"controller.loops.main.anti_windup": False})
        assert at_times(wound_up, "u.demand", 3) == pytest.approx(sign * 4 * (0.5 + 3.75), abs=0.01)
    # It leaves the limit at e = 1/8 with an empty integral, and e = (1/8 − t/4)·exp(−2t) from there.
    result = actsim.run(config, {"simulation.duration_s": 8})
    assert result.get("signals.x.max") == pytest.approx(2 + math.exp(-2) / 8, abs=1e-3)


def test_anti_windup_knows_the_rate_limit():
    result = actsim.run(loop(actuator=lag(0.001, rate_limit=0.1), kp=1, ki=1))
    assert at_times(result, "u.demand", 2) == pytest.approx(1 - 0.05 * 2**2, abs=2e-3)


def test_a_limit_holds_back_the_outer_loop_of_a_cascade_through_negative_gains():
    outer = {"measure": "x", "output": "inner", "kp": 1, "ki": 1}
    loops = {"outer": outer, "inner": {"measure": "v", "output": "u", "kp": -5}}
    vehicle = MASS | {"derivatives": {"x": "v", "v": "-u"}}
    result = actsim.run(loop(vehicle, 10, lag(0, position_limit=1), loops=loops))
    assert at_times(result, "u.demand", 2) == pytest.approx(-5 * ((10 - 2) - 2), abs=0.01)


def test_a_wrapped_error_takes_the_short_way_round():
    result = actsim.run(loop(target=3, kp=3, wrap=True) | {"initial": {"x": -3}})
    expected = 3 - math.tau + (math.tau - 6) * np.exp(-3 * result.trajectory["time_s"])
    assert result.trajectory["x"] == pytest.approx(expected, abs=1e-3)
    assert result.get("tracking.x.peak_error") == pytest.approx(math.tau - 6)


def test_a_schedule_interpolates_and_holds_its_ends():
    schedule = {"signal": "x", "at": [0.2, 0.5, 0.8], "factor": [1, 3, 2]}
    trajectory = actsim.run(loop(kp=2, schedule=schedule)).trajectory
    factors = np.interp(trajectory["x"], schedule["at"], schedule["factor"])
    assert trajectory["u.demand"] == pytest.approx(2 * factors * (1 - trajectory["x"]))


def test_fixed_gains_miss_what_hopper_s_scheduled_ones_meet():
    result = actsim.run(CONFIGS / "hopper-scheduled-gains.yaml", {"controller.loops.pitch.schedule": None})
    assert [each["passed"] for each in result.summary["requirements"]] == [True, False, True]


@pytest.mark.parametrize(("pulse", "lasting_deg"), [("10 deg", 8), ("0.3 deg", 0)])
def test_only_a_large_pulse_locks_the_aircraft_into_its_oscillation(pulse, lasting_deg):
    result = actsim.run(CONFIGS / "rate-limit-oscillation.yaml", {"reference.pitch_rad.value": pulse})
    assert math.degrees(result.summary["requirements"][0]["value"]) == pytest.approx(lasting_deg, abs=0.1)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"measure": "y"}, "no signal 'y'"),
        ({"output": "main"}, "no actuator or other loop 'main'"),
        ({"output_min": 1, "output_max": 0}, "above output_min"),
        ({"schedule": {"signal": "x", "at": [1, 0], "factor": [1, 1]}}, "must rise"),
        ({"schedule": {"signal": "w", "at": [0, 1], "factor": [1, 1]}}, "no signal 'w'"),
        ({"loops": {"a": {"measure": "x", "output": "b"}, "b": {"measure": "x", "output": "a"}}}, "end at an actuator"),
    ],
)
def test_bad_input_is_named(keys, words):
    with pytest.raises(actsim.InputError, match=words):
        actsim.validate(loop(**keys))
