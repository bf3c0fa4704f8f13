"""Synthetic bench logs of a gimbal servo. Run as a script, it prints configs/gimbal-bench-synthetic.csv.

The servo is integrated here in small Euler steps, without actsim, so a fit of its log is an independent check.
"""

import math
import random

BANDWIDTH_RAD_S, RATE_LIMIT_RAD_S, DELAY_S, NOISE_RAD = 40.0, 3.0, 0.02, 0.001
PERIOD_S, HOLD_S = 0.004, 0.4
LEVELS_RAD = (0, 0.02, 0, -0.05, 0.1, -0.15, 0.15, 0.11, -0.03, 0, 0.14, -0.1, -0.08, 0.06, -0.14, 0.12, 0.08, 0)
_SUBSTEPS = 200


def log_text(repeats=1):
    noise, step_s, angle_rad = random.Random(1), PERIOD_S / _SUBSTEPS, 0.0
    commands_rad = [level for level in LEVELS_RAD * repeats for _ in range(round(HOLD_S / PERIOD_S))]
    lines = [
        f"# Synthetic, not measured: a gimbal servo of {BANDWIDTH_RAD_S:g} rad/s bandwidth, {RATE_LIMIT_RAD_S:g} rad/s "
        f"rate limit and {DELAY_S:g} s delay, with {NOISE_RAD:g} rad of noise.",
        "# Made by benchmarks/synthetic_log.py.",
        "time (s),commanded angle (deg),measured angle (deg)",
    ]
    for row, command_rad in enumerate(commands_rad):
        measured_rad = angle_rad + noise.gauss(0, NOISE_RAD)
        lines.append(f"{row * PERIOD_S:.3f},{math.degrees(command_rad):.3f},{math.degrees(measured_rad):.3f}")
        target_rad = commands_rad[max(row - round(DELAY_S / PERIOD_S), 0)]
        for _ in range(_SUBSTEPS):
            wanted_rad_s = BANDWIDTH_RAD_S * (target_rad - angle_rad)
            angle_rad += step_s * max(-RATE_LIMIT_RAD_S, min(RATE_LIMIT_RAD_S, wanted_rad_s))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(log_text(), end="")
