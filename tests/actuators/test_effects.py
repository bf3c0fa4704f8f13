"""The chain of effects that every type shares."""

import numpy as np
import pytest
from support import at_times, bench, held, step

import actsim

IDEAL = {"type": "ideal"}
LIMITER = {"type": "rate_limited_lag", "time_constant_s": 0, "rate_limit": 1, "position_limit": 0.3}
RAMP = {"type": "ramp", "initial": -1, "rate": 2}
INTEGRATOR = {"type": "linear", "inputs": ["servo"], "outputs": ["area"], "numerator": [1], "denominator": [1, 0]}


def test_resolution_then_deadband_then_minimum_on_then_bounds_then_bias():
    effects = {"resolution": 0.0625, "deadband": 0.2, "minimum_on": 0.3, "command_max": 0.7, "bias": 0.01}
    trajectory = actsim.run(bench(IDEAL | effects, RAMP, 0.01)).trajectory
    rounded = np.round(trajectory["servo.demand"] / 0.0625) * 0.0625
    dead = np.sign(rounded) * np.maximum(np.abs(rounded) - 0.1, 0)
    expected = np.minimum(np.where((dead > 0) & (dead < 0.3), 0.3, dead), 0.7) + 0.01
    np.testing.assert_allclose(trajectory["servo.measured"], expected, atol=1e-15)


def test_pwm_is_whole_microseconds_and_the_echo_says_so():
    servo = IDEAL | {"command_min": -0.5, "command_max": 0.3, "pwm": {"min_us": 1100, "max_us": 1903}}
    result = actsim.run(bench(servo, RAMP, 0.01))
    trajectory = result.trajectory
    pulses_us = np.round(1100 + 803 * (np.clip(trajectory["servo.demand"], -0.5, 0.3) + 0.5) / 0.8)
    np.testing.assert_array_equal(trajectory["servo.pwm"], pulses_us)
    np.testing.assert_allclose(trajectory["servo.normalized"], (pulses_us - 1100) / 803 * 2 - 1, atol=1e-14)
    np.testing.assert_allclose(trajectory["servo.measured"], (pulses_us - 1100) / 803 * 0.8 - 0.5, atol=1e-14)
    assert result.get("actuators.servo.clipping.command") == 60 / 101
    assert [result.units[f"servo.{name}"] for name in ("pwm", "normalized", "measured")] == ["us", "1", "rad"]


def test_a_normalised_command_reaches_its_bound_without_clipping():
    result = actsim.run(
        bench(IDEAL | {"command_min": 0.1, "command_max": 0.7}, {"type": "step", "value": 1, "as": "normalized"})
    )
    assert (result.get("signals.servo.measured.final"), result.get("actuators.servo.clipping.any")) == (0.7, 0)


def test_an_update_period_and_a_dropout_latch_the_command_and_its_echo():
    servo = IDEAL | {"update_period_s": 0.03, "faults": [{"type": "dropout", "at_s": 0.3, "duration_s": 0.1}]}
    result = actsim.run(bench(servo, {"type": "ramp", "rate": 1}, 0.01))
    for column in ("servo.measured", "servo.command"):
        assert at_times(result, column, [0.02, 0.03, 0.29, 0.3, 0.41, 0.42]) == pytest.approx(
            [0, 0.03, 0.27, 0.27, 0.27, 0.42]
        )


@pytest.mark.parametrize("delay_s", [0.29, 0.07, 0.57])
def test_a_delay_is_exact_whatever_the_floating_point_quotient(delay_s):
    result = actsim.run(bench(IDEAL | {"command_delay_s": delay_s, "initial_output": 0.4}, step(1), 0.01))
    assert at_times(result, "servo.measured", [0, delay_s - 0.01, delay_s]).tolist() == [0.4, 0.4, 1]
    assert result.get("actuators.servo.timing.t63_s") == pytest.approx(delay_s)


@pytest.mark.parametrize("delay_s", [0, 0.004, 0.02, 0.0337])
def test_a_delay_between_steps_splits_the_step(delay_s):
    servo = IDEAL | {"command_delay_s": delay_s, "interpolate_delay": True}
    result = actsim.run(bench(servo, step(1), 0.01, vehicle=INTEGRATOR))
    assert result.get("signals.area.final") == pytest.approx(1 - delay_s, abs=1e-12)


def test_backlash_is_taken_up_at_each_reversal():
    result = actsim.run(bench(LIMITER | {"backlash": 0.1}, held([0, 0.5], [0.3, -0.3]), 0.01, 1.5))
    times_s = [0.04, 0.1, 0.4, 0.55, 0.7, 1.4]
    assert at_times(result, "servo.measured", times_s) == pytest.approx([0, 0.05, 0.25, 0.25, 0.15, -0.25])
    assert at_times(result, "servo.rate", times_s) == pytest.approx([0, 1, 0, 0, -1, 0])


def test_a_servo_stops_at_the_edge_of_its_error_deadband():
    servo = {"type": "rate_limited_lag", "time_constant_s": 0.02, "error_deadband": 0.1}
    result = actsim.run(bench(servo, held([0, 0.3, 0.6], [1, 0.91, 0.5]), 0.01))
    assert at_times(result, "servo.measured", [0.02, 0.3, 0.6, 1]) == pytest.approx([1 - 1 / np.e, 0.95, 0.95, 0.55])


def test_a_jam_between_rows_freezes_the_output_where_it_was():
    result = actsim.run(bench(LIMITER | {"faults": [{"type": "stuck", "at_s": 0.123, "until_s": 0.555}]}, 0.3, 0.05))
    assert at_times(result, "servo.measured", [0.15, 0.55, 0.6]) == pytest.approx([0.123, 0.123, 0.168])


def test_a_jam_freezes_an_actuator_that_has_no_state():
    result = actsim.run(bench(IDEAL | {"faults": [{"type": "stuck", "at_s": 0.5, "until_s": 0.8}]}, RAMP, 0.1))
    assert at_times(result, "servo.measured", [0.4, 0.5, 0.7, 0.8]) == pytest.approx([-0.2, -0.2, -0.2, 0.6])


@pytest.mark.parametrize("lag_s", [0, 0.2])
@pytest.mark.parametrize("gain", [1, -2])
def test_a_hardover_runs_to_its_stop_at_the_rate_limit_and_recovers(lag_s, gain):
    fault = {"type": "hardover", "to": "min", "at_s": 0.1, "until_s": 0.6}
    servo = LIMITER | {"time_constant_s": lag_s, "command_map": [gain, 0], "faults": [fault]}
    result = actsim.run(bench(servo, 0, 0.01))
    assert at_times(result, "servo.measured", [0.1, 0.35, 0.4, 0.6, 0.65]) == pytest.approx(
        [0, -0.25, -0.3, -0.3, -0.25]
    )


def test_a_weak_fault_scales_the_output_for_exactly_its_time():
    servo = IDEAL | {"faults": [{"type": "weak", "factor": 0.25, "at_s": 0.13, "until_s": 0.57}]}
    assert actsim.run(bench(servo, 1, 0.1, vehicle=INTEGRATOR)).get("signals.area.final") == pytest.approx(
        1 - 0.75 * 0.44
    )


def test_effects_that_are_not_configured_leave_the_kernel_as_it_is(empty_cache):
    from actsim.engine.native import machine_code

    machine_code.cache_clear()
    actsim.run(bench(IDEAL, 1))
    actsim.run(bench(IDEAL | {"backlash": 0, "deadband": 0, "bias": 0, "faults": []}, 2))
    assert machine_code.cache_info().currsize == 1
    actsim.run(bench(IDEAL | {"backlash": 0.1}, 1))
    assert machine_code.cache_info().currsize == 2


def test_a_weak_wheel_stores_only_the_momentum_that_it_gives():
    wheel = {"type": "reaction_wheel", "torque_limit_nm": 1, "momentum_limit_nms": 9}
    result = actsim.run(bench(wheel | {"faults": [{"type": "weak", "factor": 0.5}]}, 3))
    assert [result.get(f"signals.servo.{name}.final") for name in ("measured", "momentum_nms")] == pytest.approx(
        [0.5, 0.5]
    )
