import numpy as np
import pytest
from fleet import HOPPER_3D, bare
from scipy import stats

import actsim


def watched(sensor, duration_s=1, **sections):
    """x = 2 + t, and a controller that echoes its reading."""
    return {
        "vehicle": {"type": "equations", "inputs": ["u"], "derivatives": {"x": "1", "y": "1"}},
        "actuators": {"u": {"type": "ideal"}},
        "controller": {"type": "equations", "commands": {"u": "x"}},
        "sensors": {"x": sensor},
        "initial": {"x": 2},
        "simulation": {"dt_s": 0.01, "duration_s": duration_s},
    } | sections


@pytest.mark.parametrize(
    ("sensor", "reading_on"),
    [
        ({"bias": 0.3}, lambda row: 2.3 + row / 100),
        ({"resolution": 0.07}, lambda row: 0.07 * np.round((2 + row / 100) / 0.07)),
        ({"period_s": 0.05}, lambda row: 2 + row // 5 * 0.05),
        ({"period_s": 0.025}, lambda row: 2 + np.ceil(row // 2.5 * 2.5) / 100),
        ({"delay_s": 0.07}, lambda row: 2 + np.maximum(row - 7, 0) / 100),
        ({"delay_s": 0.025, "interpolate_delay": True}, lambda row: 2 + np.maximum(row - 2.5, 0) / 100),
        (
            {"bias": 0.3, "resolution": 0.07, "period_s": 0.05, "delay_s": 0.02},
            lambda row: 0.07 * np.round((2.3 + np.maximum(row - 2, 0) // 5 * 0.05) / 0.07),
        ),
    ],
)
def test_the_controller_gets_the_reading_and_the_signal_stays_true(sensor, reading_on):
    trajectory = actsim.run(watched(sensor)).trajectory
    assert trajectory["u.demand"] == pytest.approx(reading_on(np.arange(101)))
    assert np.array_equal(trajectory["sensor.x"], trajectory["u.demand"])
    assert trajectory["x"] == pytest.approx(2 + trajectory["time_s"])


def test_noise_is_white_gaussian_and_unmoved_by_another_sensor():
    config = watched({"noise_std": 0.5}, 200)
    alone, beside = actsim.run(config).trajectory, actsim.run(config, {"sensors.y.noise_std": 0.5}).trajectory
    noise = alone["sensor.x"] - alone["x"]
    assert stats.kstest(noise, "norm", (0, 0.5)).pvalue > 0.01
    assert abs(np.corrcoef(noise[1:], noise[:-1])[0, 1]) < 0.03
    assert np.array_equal(beside["sensor.x"], alone["sensor.x"])
    assert abs(np.corrcoef(noise, beside["sensor.y"] - beside["y"])[0, 1]) < 0.03


def test_noise_does_not_depend_on_the_batch_or_the_thread():
    config, metric, seeds = watched({"noise_std": 0.5}), "signals.u.demand.final", list(range(11))
    alone = [actsim.run(config, {"simulation.seed": seed}).get(metric) for seed in seeds]
    assert len(set(alone)) == len(seeds)
    for jobs in (1, 2):
        assert (
            actsim.sweep(config, {"simulation.seed": seeds}, metrics=[metric], jobs=jobs).rows[metric].tolist() == alone
        )


def test_a_model_based_controller_believes_its_sensors():
    sensors = {"north_m": {"bias": 0.5}, "pitch_rad": {"bias": 0.01}}
    config = bare(HOPPER_3D, 0.005, 20, controller={"type": "autopilot"}, sensors=sensors, initial={"altitude_m": 20})
    result = actsim.run(config)
    assert result.get("signals.north_m.final") == pytest.approx(-0.5, abs=2e-3)
    assert result.get("signals.sensor.pitch_rad.final") == pytest.approx(0.01, abs=2e-4)


def test_a_sensor_that_nothing_reads_gives_a_warning():
    assert "does not read" in actsim.validate(watched({}, sensors={"y": {"bias": 1}}))[0]


@pytest.mark.parametrize(
    ("sensors", "words"),
    [
        ({"x": {"delay_s": 0.025}}, r"Use 0\.02 or 0\.03"),
        ({"x": {"noise_std": -1}}, "at least 0"),
        ({"z": {}}, "sensors.z"),
    ],
)
def test_bad_input_is_named(sensors, words):
    with pytest.raises(actsim.InputError, match=words):
        actsim.validate(watched({}, sensors=sensors))
