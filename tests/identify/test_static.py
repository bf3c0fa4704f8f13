"""Static curves from synthetic logs."""

import math

import numpy as np
import pytest

import actsim


def test_a_thrust_coefficient_in_si_units_from_a_table_without_time(tmp_path):
    speed_rpm = np.linspace(2000, 20000, 19)
    thrust_n = 2e-6 * (speed_rpm * math.tau / 60) ** 2 + np.random.default_rng(0).normal(0, 0.02, 19)
    log = tmp_path / "synthetic.csv"
    np.savetxt(
        log, np.c_[speed_rpm, thrust_n / 0.00980665], delimiter=",", header="speed (rpm),thrust (gf)", comments=""
    )
    summary = actsim.fit_static(log, command="speed", measured="thrust").summary
    assert summary["coefficients"] == pytest.approx([2e-6, 0, 0], rel=0.005, abs=0)
    low, high = summary["intervals"]["thrust_coefficient"]
    assert 1.98e-6 < low < 2e-6 < high < 2.02e-6


def test_transients_are_left_out_and_the_config_follows_the_curve(synthetic):
    result = actsim.fit_static(synthetic.log(curve=(1.5, 2, 0.1), lags_s=(0.02, 0.02)))
    assert result.summary["coefficients"] == pytest.approx([1.5, 2, 0.1], rel=0.02)
    assert result.summary["log"]["dropped_rows"] == {"not yet steady": 360}
    final = actsim.run(result.config).get("signals.actuator.measured.final")
    assert final == pytest.approx(1.5 * 0.3**2 + 2 * 0.3 + 0.1, rel=0.01)


def test_a_given_degree_is_least_squares_and_blank_rows_are_not_invented(synthetic):
    x, y = np.random.default_rng(0).normal(size=(2, 720))
    log = synthetic.save(x, np.where(x > 1, np.nan, y))
    result = actsim.fit_static(log, degree=3)
    assert result.summary["coefficients"] == pytest.approx(np.polyfit(x[x <= 1], y[x <= 1], 3), rel=1e-6)
    assert not result.passed
