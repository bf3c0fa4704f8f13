"""Every type, with seeded parameters and commands, keeps its limits and gives the same response at any step."""

import numpy as np
import pytest
from support import bench, held

import actsim
from actsim.actuators import ACTUATORS

COARSE_S, FINE_S, DURATION_S = 0.02, 0.00125, 1.2
DOUBLE_INTEGRATOR = {
    "type": "linear",
    "inputs": ["servo"],
    "outputs": ["area", "volume"],
    "A": [[0, 0], [1, 0]],
    "B": [[1], [0]],
    "C": [[1, 0], [0, 1]],
}


def draw_actuator(kind, random):
    """An actuator whose commands and output are of size 1, and whose output stays within ±1."""

    def log_uniform(low, high):
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    lag_s, frequency, damping = log_uniform(5e-4, 0.3), log_uniform(5, 400), log_uniform(0.1, 2)
    servo = {
        "rate_limit": log_uniform(1, 300),
        "rate_limit_down": log_uniform(1, 300),
        "position_min": -0.6,
        "position_max": 1,
    }
    linear = {"command_min": -1.5, "command_max": 2, "force_limit_n": 1}
    second = {"natural_frequency_rad_s": frequency, "damping_ratio": damping}
    motor = dict.fromkeys(
        ("torque_constant_nm_a", "back_emf_constant_vs_rad", "gear_ratio", "wheel_radius_m", "efficiency"), 1
    )
    ratio = {"numerator": [0.2, -frequency, frequency**2], "denominator": [1, 2 * damping * frequency, frequency**2]}
    keys = {
        "rate_limited_lag": servo | {"time_constant_s": lag_s, "time_constant_down_s": log_uniform(5e-4, 0.3)},
        "rate_limited_lag, no lag": servo | {"time_constant_s": 0, "error_deadband": 0.05},
        "second_order": servo | second,
        "second_order, error deadband": servo | second | {"error_deadband": 0.05},
        "force_lag": {"max_force_n": 1, "time_constant_s": lag_s},
        "dc": motor | {"resistance_ohm": 1, "inductance_h": lag_s, "voltage_limit_v": 1.5, "current_limit_a": 1},
        "identified_first_order": linear | {"gain_n_per_command": -1.2, "time_constant_s": lag_s},
        "transfer_function": linear | {"command_to_force": ratio},
        "state_space": linear | {"A": [[-1 / lag_s, 3], [-3, -5]], "B_command": [1 / lag_s, 1], "C_force": [1, 1]},
        "reaction_wheel": {
            "torque_limit_nm": 1,
            "momentum_limit_nms": log_uniform(0.03, 0.2),
            "time_constant_s": lag_s,
        },
        "ideal": {"command_min": -1, "command_max": 1},
        "equations": {"parameters": {"lag": lag_s}, "derivatives": {"y": "(tanh(command) - y) / lag"}},
    }
    return {"type": kind.partition(",")[0], **keys[kind], "command_delay_s": COARSE_S * int(random.integers(1, 4))}


KINDS = [*ACTUATORS, "rate_limited_lag, no lag", "second_order, error deadband"]


def draw_commands(random):
    rows = np.sort(random.choice(round(DURATION_S / COARSE_S), size=20, replace=False))
    return held(
        np.round(rows * COARSE_S, 9).tolist(), (random.normal(size=20) * random.choice([0.1, 1, 3], 20)).tolist()
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("setting", ["bench", "vehicle", "vehicle and backlash"])
def test_limits_hold_and_the_step_does_not_matter(kind, setting):
    for seed in range(4):
        random = np.random.default_rng([seed, KINDS.index(kind)])
        actuator, commands = draw_actuator(kind, random), draw_commands(random)
        actuator |= {"backlash": 0.1} if "backlash" in setting else {}
        sections = {"vehicle": DOUBLE_INTEGRATOR} if "vehicle" in setting else {}
        coarse, fine = (
            actsim.run(bench(actuator, commands, dt_s, DURATION_S, **sections)).trajectory
            for dt_s in (COARSE_S, FINE_S)
        )
        output = fine["servo.measured"]
        assert actuator.get("position_min", -1) <= output.min() <= output.max() <= 1
        if "rate_limit" in actuator:
            for rates in (np.diff(output) / FINE_S, fine["servo.rate"]):
                assert -actuator["rate_limit_down"] * (1 + 1e-9) <= rates.min()
                assert rates.max() <= actuator["rate_limit"] * (1 + 1e-9)
        if "servo.momentum_nms" in fine:
            assert np.abs(fine["servo.momentum_nms"]).max() <= actuator["momentum_limit_nms"]
        for column in ("servo.measured", *(("area", "volume") if sections else ())):
            error = np.abs(coarse[column] - fine[column][::16]).max()
            assert error <= 1e-4 * np.abs(fine[column]).max(), (seed, column, actuator)
