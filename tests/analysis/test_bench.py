import json
import math

import numpy as np
import pytest
from pytest import approx
from support import CONFIGS, actsim_command, bench

import actsim

SERVO = {"type": "rate_limited_lag", "bandwidth_rad_s": 40, "rate_limit": 3, "position_limit": 0.15}
ROTOR = {"type": "rate_limited_lag", "time_constant_s": 0.02, "position_min": 0, "position_max": 800, "unit": "rad/s"}
IDEAL = {"type": "ideal"}


def steps(actuator, sizes=None):
    return actsim.step(bench(actuator, 0), sizes=sizes).summary


def response(actuator, amplitude, frequencies):
    result = actsim.bode(bench(actuator, 0), amplitudes=amplitude, frequencies=frequencies)
    return result.gain[0], result.phase_deg[0]


def test_step_times_grow_with_size_and_include_the_delay():
    """A ramp of (A − R/ω)/R, then the lag."""
    summary = steps(SERVO | {"command_delay_s": 2, "faults": [{"type": "stuck"}]}, "0.01, -0.15, 20 deg")
    limited_s = 0.025 * (2 + math.log(0.5 * math.e) - 1)
    assert [each["t63_s"] - 2 for each in summary["steps"]] == approx([0.025, limited_s, limited_s], abs=1e-5)
    assert [each["final"] for each in summary["steps"]] == approx([0.01, -0.15, 0.15])
    assert [each["rate_limited"] for each in summary["steps"]] == [False, True, True]
    assert summary["rate_limit_onset"] == approx(3 / 40)


def test_steps_start_from_the_initial_output():
    (found,) = steps(ROTOR | {"initial_output": 500, "time_constant_down_s": 0.05}, -100)["steps"]
    assert (found["final"], found["t63_s"]) == approx((400, 0.05), rel=1e-4)


def test_default_steps_go_into_the_range():
    assert [each["final"] for each in steps(ROTOR)["steps"]] == approx([16, 80, 400, 800])
    assert [each["size"] for each in steps(ROTOR | {"initial_output": 800})["steps"]] == [-16, -80, -400, -800]


def test_a_second_order_servo_overshoots_and_meets_its_rate_limit_as_in_theory():
    servo = {"type": "second_order", "natural_frequency_rad_s": 30, "damping_ratio": 0.2, "rate_limit": 2}
    summary, slope = steps(servo, 0.01), 0.2 / math.sqrt(1 - 0.2**2)
    assert summary["steps"][0]["overshoot"] == approx(math.exp(-math.pi * slope), rel=1e-3)
    assert summary["rate_limit_onset"] == approx(2 / (30 * math.exp(-slope * math.acos(0.2))), rel=1e-3)


def test_a_pure_rate_limiter_ramps():
    summary = steps({"type": "rate_limited_lag", "time_constant_s": 0, "rate_limit": 2}, [1e-3, 50])
    assert [each["t95_s"] for each in summary["steps"]] == approx([0.95e-3 / 2, 0.95 * 25], rel=1e-4)
    assert summary["rate_limit_onset"] == 0


def test_a_step_inside_the_deadband_has_no_times():
    summary = steps(SERVO | {"deadband": 0.02}, 0.005)
    assert summary["steps"][0]["t63_s"] is None
    assert "ends where it began" in summary["warnings"][0]


def test_a_wheel_is_timed_before_it_fills():
    wheel = {"type": "reaction_wheel", "torque_limit_nm": 1, "momentum_limit_nms": 0.15, "time_constant_s": 0.01}
    assert steps(wheel, 1)["steps"][0]["t63_s"] == approx(0.01, rel=1e-3)


def test_small_sines_see_the_lag_and_the_delay():
    frequencies = np.array([5, 40, 2000])
    result = actsim.bode(bench(SERVO | {"command_delay_s": 0.05}, 0), amplitudes=1e-4, frequencies=frequencies)
    assert result.gain[0] == approx(40 / np.hypot(40, frequencies), rel=3e-4)
    assert result.phase_deg[0] == approx(-np.degrees(np.arctan(frequencies / 40) + 0.05 * frequencies), abs=0.01)
    assert result.summary["bandwidths"][0]["bandwidth_rad_s"] == approx(40, rel=1e-3)


def test_the_describing_function_of_a_rate_limiter():
    gain, phase_deg = response({"type": "rate_limited_lag", "time_constant_s": 0, "rate_limit": 1}, 1, [0.5, 3, 60])
    assert gain == approx([1, 4 / (3 * math.pi), 4 / (60 * math.pi)], rel=1e-3)
    assert phase_deg == approx(-np.degrees([0, math.acos(math.pi / 6), math.acos(math.pi / 120)]), abs=0.05)


def test_the_describing_function_of_backlash():
    ratio = 1 - 0.4
    real = (math.pi / 2 + math.asin(ratio) + ratio * math.sqrt(1 - ratio**2)) / math.pi
    expected = complex(real, -(1 - ratio**2) / math.pi)
    gain, phase_deg = response(IDEAL | {"backlash": 0.4}, 1, 7)
    assert (gain[0], phase_deg[0]) == approx((abs(expected), np.angle(expected, deg=True)), rel=1e-3)


def test_an_update_period_is_a_hold():
    frequencies = np.array([3, 50, 250])
    gain, phase_deg = response(IDEAL | {"update_period_s": 0.02}, 1, frequencies)
    assert gain == approx(np.sinc(frequencies * 0.01 / math.pi), rel=3e-3)
    assert phase_deg == approx(-np.degrees(frequencies * 0.01), abs=0.2)


def test_one_high_frequency_is_unwrapped():
    """Three lags and a zero in the right half-plane pass −180° and −270°."""
    drive = {"type": "transfer_function", "command_min": -9, "command_max": 9, "force_limit_n": 99}
    drive |= {"command_to_force": {"numerator": [-100, 1000], "denominator": [1, 30, 300, 1000]}}
    assert response(drive, 1, 100)[1] == approx([-4 * math.degrees(math.atan(10))], abs=0.05)


def test_a_sharp_resonance_is_run_until_it_settles():
    gain, phase_deg = response({"type": "second_order", "natural_frequency_rad_s": 30, "damping_ratio": 0.01}, 1, 30)
    assert (gain[0], phase_deg[0]) == approx((50, -90), rel=1e-3)


def test_a_one_sided_range_is_shaken_about_its_middle_or_its_trim():
    assert response(ROTOR, 100, 50)[0] == approx([math.sqrt(0.5)], rel=1e-4)
    summary = actsim.bode(CONFIGS / "hopper.yaml", "engine", "0.1 kN", "1 Hz").summary
    assert summary["mean_command"] == approx(120 * 9.81)
    assert summary["points"][0]["gain"] == approx(1 / math.hypot(1, 0.05 * math.tau), rel=1e-4)


def test_an_output_that_never_moves_has_no_phase():
    (point,) = actsim.bode(bench(SERVO | {"deadband": 0.02}, 0), amplitudes=0.005, frequencies=10).summary["points"]
    assert (point["gain"], point["phase_deg"]) == (0, None)


@pytest.mark.parametrize(
    ("analyse", "arguments", "message"),
    [
        (actsim.step, (), "Name one with --actuator. Choose from engine, gimbal"),
        (actsim.step, ("gimbel",), "Did you mean gimbal"),
        (actsim.step, ("gimbal", "0.1,0"), "a step of 0"),
        (actsim.step, ("gimbal", "1 N"), "--sizes"),
        (actsim.step, ("gimbal", []), "found 0 numbers"),
        (actsim.bode, ("gimbal", -1), "above 0"),
        (actsim.bode, ("gimbal", 1, math.nan), "finite"),
    ],
)
def test_bad_input(analyse, arguments, message):
    with pytest.raises(actsim.InputError, match=message):
        analyse(CONFIGS / "hopper.yaml", *arguments)


@pytest.mark.parametrize(
    ("command", "shown", "drawn"), [("step", "32.7 ms", "Time (s)"), ("bode", "40 rad/s", "Phase")]
)
def test_the_commands_print_and_draw(command, shown, drawn, tmp_path):
    config = json.dumps(bench(SERVO, 0) | {"name": "[b]$x^{$"})
    done = actsim_command(command, "-", "--plot", tmp_path / "plot.svg", stdin=config)
    assert (done.returncode, done.stderr) == (0, "")
    assert shown in done.stdout
    assert drawn in (tmp_path / "plot.svg").read_text()


def test_a_limit_on_falling_alone_sets_in_downwards():
    lag = {"type": "rate_limited_lag", "time_constant_s": 0.05, "rate_limit_down": 0.2}
    assert steps(lag)["rate_limit_onset"] == approx(-0.01)


def test_an_undamped_servo_has_no_times():
    summary = steps({"type": "second_order", "natural_frequency_rad_s": 30, "damping_ratio": 0}, 1)
    assert summary["steps"][0]["t63_s"] is None
    assert "does not settle" in summary["warnings"][0]


def test_steps_start_at_rest_or_say_that_they_do_not():
    motor = actsim.load(CONFIGS / "cart-dc-motor.yaml").to_dict()["actuators"]["motor"] | {"initial_current_a": 1}
    lag_s = motor["inductance_h"] / motor["resistance_ohm"]
    assert steps(motor, 0.1)["steps"][0]["t63_s"] - motor["command_delay_s"] == approx(lag_s, rel=1e-3)
    own = {"type": "equations", "derivatives": {"y": "command - y"}, "initial_state": {"y": 3}}
    assert "does not start at rest" in steps(own, 1)["warnings"][0]
