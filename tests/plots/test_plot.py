import pytest
from support import CONFIGS, bench, step

import actsim

SERVO = {"type": "rate_limited_lag", "time_constant_s": 0.05, "rate_limit": 2}
BENCH = bench(SERVO, step(0.5), dt_s=0.01, requirements={"signals.servo.measured.final": {"min": 0.4}})
LOOP = {
    "vehicle": {"type": "linear", "inputs": ["servo"], "outputs": ["y"], "numerator": [1], "denominator": [1, 0]},
    "actuators": {"servo": {"type": "ideal"}},
    "controller": {"type": "pid", "loops": {"hold": {"measure": "y", "output": "servo", "kp": 2}}},
    "simulation": {"dt_s": 0.01, "duration_s": 1},
}
LOG = CONFIGS / "gimbal-bench-synthetic.csv"
RATE = "actuators.servo.rate_limit"


@pytest.mark.parametrize(
    ("make", "across"),
    [
        (lambda: actsim.step(BENCH, sizes=[0.1]), "time (s)"),
        (lambda: actsim.bode(BENCH, amplitudes=[0.01], frequencies=[5, 50]), "frequency (rad/s)"),
        (lambda: actsim.margins(LOOP), "frequency (rad/s)"),
        (lambda: actsim.sweep(BENCH, {RATE: [0.2, 1]}), f"{RATE} (rad/s)"),
        (lambda: actsim.size(BENCH, RATE, (0.1, 2)), f"{RATE} (rad/s)"),
        (lambda: actsim.replay(BENCH, LOG), "time (s)"),
        (lambda: actsim.fit(LOG, model="rate_limited_lag"), "time (s)"),
    ],
    ids=["step", "bode", "margins", "sweep", "size", "replay", "fit"],
)
def test_every_kind_of_result_gets_its_own_plot(make, across):
    assert across in [axes.get_xlabel().lower() for axes in actsim.plot(make()).axes]


def test_only_results_can_be_plotted():
    with pytest.raises(actsim.InputError, match="cannot plot a dict"):
        actsim.plot({"status": "completed"})
