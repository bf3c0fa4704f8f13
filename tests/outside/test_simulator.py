import math

import numpy as np
import pytest
from support import CONFIGS, bench

import actsim

PWM_SERVO = {
    "type": "rate_limited_lag",
    "time_constant_s": 0.1,
    "position_limit": 0.5,
    "pwm": {"min_us": 1000, "max_us": 2000},
}


@pytest.mark.parametrize("name", ["cart-identified-drive", "hobby-servo", "hopper"])
def test_a_run_s_demands_reproduce_it_exactly(name):
    result = actsim.run(CONFIGS / f"{name}.yaml")
    trajectory, simulator = result.trajectory, actsim.Simulator(CONFIGS / f"{name}.yaml")
    rows = []
    for demands in np.column_stack([trajectory[f"{each}.demand"] for each in simulator.names])[:-1]:
        rows.append(simulator.step(demands, steps=0).signals)
        last = simulator.step()
    for column in simulator.units:
        np.testing.assert_array_equal([row[column] for row in rows], trajectory[column][:-1], err_msg=column)
    assert (last.done, last.status, last.time_s) == (True, result.status, result.summary["final_time_s"])


def test_the_config_drives_an_actuator_until_it_is_taken_over():
    file = CONFIGS / "cart-force-lag.yaml"
    simulator = actsim.Simulator(file)
    assert simulator.step(steps=100).signals["cart_position_m"] == actsim.run(file).trajectory["cart_position_m"][100]
    ended = simulator.step({"motor": 12}, steps=10**9)
    assert ended.status == "rail_violation"
    assert 0.4 < ended.signals["cart_position_m"] < 0.42
    with pytest.raises(actsim.InputError, match="Reset"):
        simulator.step()
    assert simulator.reset().status == "running"
    assert simulator.step(steps=10**9).status == "caught"


def test_commands_latch_in_any_scale():
    simulator = actsim.Simulator(bench(PWM_SERVO, 0, 0.01) | {"commands": {}})
    assert simulator.actuator["pwm"].size == simulator.actuator["normalized"].size == 0
    for commands, scale in (([0.25], None), ([1750], "pwm"), ({"servo": 0.5}, "normalized")):
        simulator.reset()
        early = simulator.step(commands, 4, scale=scale)
        block = simulator.step(steps=6).actuator
        assert (block["names"], block["units"], block["pwm"][0], block["normalized"][0]) == (
            ["servo"],
            ["rad"],
            1750,
            0.5,
        )
        assert block["measured"][0] == pytest.approx(0.25 * (1 - 1 / math.e))
        assert early.time_s == 0.04


@pytest.mark.parametrize(
    ("commands", "steps"),
    [
        ([math.nan], 1),
        ([1e300], 1),
        ([True], 1),
        (["1"], 1),
        ([1.0, 2.0], 1),
        (0.3, 1),
        ({"sevro": 1}, 1),
        ([0.3], -1),
        ([0.3], 1.5),
    ],
)
def test_a_bad_command_changes_nothing(commands, steps):
    simulator = actsim.Simulator(bench(PWM_SERVO, 0, 0.01))
    simulator.step([0.1])
    with pytest.raises(actsim.InputError):
        simulator.step(commands, steps)
    after = simulator.step()
    assert (after.time_s, after.signals["servo.demand"]) == (0.02, 0.1)
