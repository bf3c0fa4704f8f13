"""A replay is a run on the log's own clock."""

import numpy as np
import pytest
from support import bench, held

import actsim

SERVO = {"type": "rate_limited_lag", "time_constant_s": 0.04, "command_delay_s": 0.0125, "interpolate_delay": True}
ACTUATORS = {
    "servo with every effect": SERVO
    | {"rate_limit": 2, "position_limit": 0.25, "pwm": {"min_us": 1000, "max_us": 2000}, "update_period_s": 0.035}
    | {"deadband": 0.01, "backlash": 0.02, "bias": 0.01}
    | {"faults": [{"type": "dropout", "at_s": 0.8, "until_s": 1}, {"type": "stuck", "at_s": 2.152, "until_s": 2.3}]},
    "feedthrough": {
        "type": "transfer_function",
        "command_to_force": {"numerator": [0.002, 0.1, 2], "denominator": [0.001, 0.03, 1]},
        "command_min": -1,
        "command_max": 0.25,
        "force_limit_n": 1,
        "command_delay_s": 0.015,
    },
    "equations": {"type": "equations", "derivatives": {"x": "30 * tanh(3 * (command - x))"}},
}


@pytest.mark.parametrize("actuator", ACTUATORS.values(), ids=ACTUATORS)
def test_a_replay_matches_a_run(synthetic, actuator):
    config = bench(actuator, held(synthetic.time_s, synthetic.steps()), synthetic.period_s, synthetic.time_s[-1])
    ran = actsim.run(config).trajectory["servo.measured"]
    replayed = actsim.replay(config, synthetic.save(synthetic.steps(), ran, header="t,cmd,pos"))
    np.testing.assert_allclose(replayed.trace.simulated, ran, atol=5e-5)


def test_irregular_times_and_the_start_follow_the_closed_form(synthetic):
    time_s = np.append(0, np.cumsum(np.random.default_rng(0).uniform(0.0001, 0.02, 50)))
    exact = 0.3 - 0.2 * np.exp(-np.maximum(time_s - 0.0125, 0) / 0.04)
    replayed = actsim.replay(bench(SERVO, 0), synthetic.save(0.3 + 0 * time_s, exact, time_s=time_s))
    np.testing.assert_allclose(replayed.trace.simulated, exact, atol=1e-10)


def test_an_offset_shows_and_a_threshold_judges(synthetic):
    output = synthetic.servo(synthetic.steps()) + 0.05
    log = synthetic.save(synthetic.steps(), output)
    summary = actsim.replay(bench(SERVO, 0), log, min_fit_percent=90).summary
    assert [summary[name] for name in ("bias", "rmse", "max_error")] == pytest.approx([0.05] * 3, rel=0.03)
    assert summary["fit_percent"] == pytest.approx(100 * (1 - 0.05 / output.std()), abs=0.5)
    assert not summary["passed"] and "above the model" in summary["warnings"][0]
    assert actsim.replay(bench(SERVO, 0), log, max_rmse=0.06).passed
    assert not actsim.replay(bench(SERVO, 0), log, max_rmse=0.04).passed


def test_degrees_and_pulse_widths_are_converted_and_newtons_refused(synthetic):
    command, config = (
        synthetic.steps(),
        bench(SERVO | {"position_limit": 0.5, "pwm": {"min_us": 1000, "max_us": 2000}}, 0),
    )
    log = synthetic.save(1500 + 1000 * command, np.degrees(synthetic.servo(command)), header="t,pwm (µs),pos (deg)")
    assert actsim.replay(config, log).summary["fit_percent"] > 99.9
    with pytest.raises(actsim.InputError, match="is in N, but the model takes rad"):
        actsim.replay(config, log, measured_unit="N")


def test_one_of_several_actuators_must_be_named(synthetic):
    config = {"actuators": {"left": SERVO, "right": SERVO}, "simulation": {"dt_s": 0.01, "duration_s": 1}}
    with pytest.raises(actsim.InputError, match="--actuator: left, right"):
        actsim.replay(config, synthetic.log())
    assert actsim.replay(config, synthetic.log(), actuator="right").summary["fit_percent"] > 98
