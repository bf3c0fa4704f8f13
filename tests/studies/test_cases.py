"""Which cases a sweep has, and what its summary says of them."""

import math

import numpy as np
import pytest
from scipy import stats

import actsim
from actsim.studies.population import Population

RATE, SPEED, DELAY = (f"actuators.servo.{key}" for key in ("rate_limit", "bandwidth_rad_s", "command_delay_s"))


def cases_of(config, vary=None, cases=None, sample=None, n=None, seed=None):
    population = Population(actsim.load(config), vary or {}, cases, sample or {}, n, seed)
    return population.block(0, population.count)


def test_the_last_axis_changes_fastest(servo):
    cases = cases_of(servo, {RATE: "0.1:0.5:5", DELAY: "0,9ms"}, {SPEED: [10, "1 Hz"]})
    assert list(cases) == [SPEED, RATE, DELAY]
    assert cases[SPEED].tolist() == [10] * 10 + [math.tau] * 10
    assert cases[RATE].tolist() == [0.1, 0.1, 0.2, 0.2, 0.3, 0.3, 0.4, 0.4, 0.5, 0.5] * 2
    assert cases[DELAY].tolist() == [0, 0.009] * 10


@pytest.mark.parametrize(
    ("law", "reference"),
    [
        ("uniform(1, 3)", stats.uniform(1, 2)),
        ("normal(180 deg/s, 18 deg/s)", stats.norm(math.pi, math.pi / 10)),
        ("log-uniform(0.1, 100)", stats.loguniform(0.1, 100)),
    ],
)
def test_samples_follow_their_distribution(servo, law, reference):
    cases = cases_of(servo, sample={RATE: law, SPEED: "uniform(1,2)"}, n=20_000)
    assert stats.kstest(cases[RATE], reference.cdf).pvalue > 0.01
    assert abs(stats.spearmanr(cases[RATE], cases[SPEED]).statistic) < 0.03


def test_a_choice_is_even(servo):
    drawn = cases_of(servo, sample={RATE: "choice(1, null, 3)"}, n=9000)[RATE].tolist()
    assert stats.chisquare([drawn.count(each) for each in (1, "null", 3)]).pvalue > 0.01


def test_a_path_keeps_its_values_for_a_seed(servo):
    alone = cases_of(servo, sample={RATE: "uniform(1,3)"}, n=5, seed=1)[RATE]
    together = cases_of(servo, sample={SPEED: "uniform(1,3)", RATE: "uniform(1,3)"}, n=9, seed=1)[RATE]
    assert alone.tolist() == together[:5].tolist()
    assert not set(alone) & set(cases_of(servo, sample={RATE: "uniform(1,3)"}, n=5, seed=2)[RATE])


@pytest.mark.parametrize("path", [DELAY, "sensors.servo.measured.delay_s"])
def test_sampled_delays_snap_to_the_step_of_their_case(servo, path):
    cases = cases_of(servo, {"simulation.dt_s": [0.001, 0.003]}, sample={path: "uniform(0.0004,9.3ms)"}, n=200)
    assert set(cases[path][:200]) == {steps / 1000 for steps in range(10)}
    assert set(cases[path][200:]) == {0, 0.003, 0.006, 0.009}


def test_an_interpolated_delay_does_not_snap(servo):
    servo["actuators"]["servo"]["interpolate_delay"] = True
    assert len(set(cases_of(servo, sample={DELAY: "uniform(0,0.002)"}, n=50)[DELAY])) == 50


@pytest.mark.parametrize(
    ("study", "told"),
    [
        ({}, "nothing is varied"),
        ({"vary": {"actuators.servo.rate_limt": [1]}}, "Did you mean rate_limit"),
        ({"vary": {"actuators.srvo.rate_limit": [1]}}, "Did you mean servo"),
        ({"vary": {"simulaton.dt_s": [1]}}, "Did you mean simulation"),
        ({"vary": {"commands.srvo": [1]}}, "Did you mean servo"),
        ({"vary": {"actuators.servo.faults.3.at_s": [1]}}, "out of range"),
        ({"vary": {f"{RATE}.x": [1]}}, "no keys"),
        ({"cases": [{RATE: 1}, {"actuators.servo.biass": 1}]}, "Did you mean bias"),
        ({"vary": {SPEED: [1], "actuators.servo.time_constant_s": [1]}}, "the same thing"),
        ({"vary": {RATE: [1]}, "sample": {RATE: "uniform(1,2)"}}, "twice"),
        ({"vary": {RATE: [1], "actuators.servo": ["{type: ideal}"]}}, "would overwrite"),
        ({"vary": {RATE: "1:2"}}, "start:stop:count"),
        ({"vary": {RATE: "1:2:0.1"}}, "whole count"),
        ({"vary": {RATE: "1:2:1"}}, "not a step"),
        ({"vary": {RATE: "1,,2"}}, "missing"),
        ({"vary": {RATE: "1kg:2kg:3"}}, "does not fit"),
        ({"vary": {RATE: "uniform(1,2)"}}, "--sample"),
        ({"vary": {RATE: "1:2:100000", SPEED: "1:2:1e9"}}, "too many cases"),
        ({"vary": {RATE: [1]}, "metrics": ["actuators.servo.timing.t63"]}, "t63_s"),
        ({"vary": {RATE: [1]}, "shard": "3/2"}, "I/N"),
        ({"vary": {RATE: [1]}, "jobs": 0}, "at least 1"),
        ({"vary": {RATE: [1]}, "seed": 1}, "there are none"),
        ({"sample": {RATE: "unifrom(1,2)"}}, "Did you mean uniform"),
        ({"sample": {RATE: "uniform(2,1)"}}, "wrong way round"),
        ({"sample": {RATE: "normal(2,-1)"}}, "negative"),
        ({"sample": {RATE: "loguniform(0,1)"}}, "above zero"),
        ({"sample": {RATE: "uniform(1)"}}, "two numbers"),
        ({"sample": {RATE: "uniform(1,2)"}, "n": 0}, "at least 1"),
        ({"cases": {RATE: [1, 2], SPEED: [1]}}, "differ in length"),
    ],
)
def test_bad_input_is_refused(servo, study, told):
    with pytest.raises(actsim.InputError, match=told):
        actsim.sweep(servo, **study)


def test_a_misspelt_parameter_of_the_users_own_is_refused(unstable):
    with pytest.raises(actsim.InputError, match="no such entry"):
        actsim.sweep(unstable, {"vehicle.parameters.b": [1, 2]})


def test_bad_values_alone_are_still_rows(servo):
    result = actsim.sweep(servo, {RATE: "-1,fast,nan"})
    assert list(result["status"]) == ["invalid"] * 3
    assert "3 of 3 cases are invalid" in result.summary["warnings"][0]


def test_the_summary_of_a_known_population(servo):
    result = actsim.sweep(servo, sample={RATE: "uniform(2,3)", SPEED: "uniform(20,40)"}, n=3000)
    summary, speeds = result.summary, result[SPEED]
    bounds = stats.binomtest(summary["passed_cases"], 3000).proportion_ci()
    assert [summary["pass_probability_low"], summary["pass_probability_high"]] == pytest.approx(list(bounds))
    assert bounds.low < 0.75 < bounds.high
    np.testing.assert_allclose(result["margin"], 1 - 25 / speeds, atol=2e-3)
    assert [case["case"] for case in summary["worst_cases"]] == np.argsort(speeds)[:5].tolist()
    assert summary["failed_requirements"] == {"actuators.servo.timing.t63_s": 3000 - summary["passed_cases"]}
    assert [(each["path"], round(each["share"], 1)) for each in summary["influences"]] == [(SPEED, 1), (RATE, 0)]


@pytest.mark.parametrize(("law", "passed"), [("uniform(30,40)", 59), ("uniform(10,20)", 0)])
def test_the_bounds_when_every_case_agrees(servo, law, passed):
    summary = actsim.sweep(servo, sample={SPEED: law}, n=59).summary
    bounds = stats.binomtest(passed, 59).proportion_ci()
    assert [summary["pass_probability_low"], summary["pass_probability_high"]] == pytest.approx(list(bounds))


def test_a_requirement_on_a_stretch_has_its_own_column(servo):
    servo["requirements"] = {"signals.servo.measured.max": {"max": 1, "until_s": 0.0255}}
    result = actsim.sweep(servo, {SPEED: [40, 80]})
    np.testing.assert_allclose(result["requirements.0.value"], 0.01 * (1 - np.exp([-1, -2])), rtol=1e-6)
