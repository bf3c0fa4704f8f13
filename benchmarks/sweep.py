"""Sweeps of the headline cart-pole, as whole processes that write CSV to a file, with a warm kernel cache.

- 100,000 cases over the time constant and the initial angle, on one core and on two, in turns; the best of five
  counts, since other load only ever slows a run. CPU time for each step and case
  is set against zcartpole's stepping, and against the loop below, which is written for this one model in Numba. That
  loop is timed alone, without start-up, compiling or output, and must agree with the sweep's rows.
- 1,000,000 cases on two cores, for time and peak memory. So long a run cannot slip between spells of other load as
  the best short one does, so its ratio to the mean of five short runs before it and five after is shown too.
- 20,000 cart masses, each with its own LQR design.
"""

import csv
import math
import statistics
import sys
import tempfile
from pathlib import Path

import numba
import numpy as np
from harness import SCENARIO_FILE, median_s, program, report, run_process, scenario, zcartpole_step_s
from scipy.linalg import solve_continuous_are

CONFIG = scenario()
DT_S = CONFIG["simulation"]["dt_s"]
STEPS = round(CONFIG["simulation"]["duration_s"] / DT_S)
LINK, MOTOR = CONFIG["links"][0], CONFIG["motor"]
MASS_KG = CONFIG["cart"]["mass_kg"] + LINK["tip_mass_kg"]
MOMENT_KG_M = LINK["length_m"] * LINK["tip_mass_kg"]
INERTIA_KG_M2 = LINK["length_m"] * MOMENT_KG_M
GRAVITY_M_S2 = 9.81
GAIN, SPEED_GAIN = MOTOR["gain_n_per_command"], MOTOR["velocity_gain_ns_m"]
FORCE_LIMIT_N, COMMAND_LIMIT = MOTOR["force_limit_n"], MOTOR["command_max"]
HORIZON_S, DELAY_STEPS = MOTOR["tracking_horizon_s"], round(MOTOR["command_delay_s"] / DT_S)
LAG, ANGLE, PEAK = "motor.time_constant_s", "initial.angles_rad.0", "signals.motor.measured.peak"


def lqr_gains():
    """On position, angle, speed and angular speed, with the format's default weights."""
    inverse = np.linalg.inv([[MASS_KG, MOMENT_KG_M], [MOMENT_KG_M, INERTIA_KG_M2]])
    a, b = np.eye(4, k=2), np.zeros((4, 1))
    a[2:, 1], b[2:, 0] = inverse[:, 1] * GRAVITY_M_S2 * MOMENT_KG_M, inverse[:, 0]
    return (b.T @ solve_continuous_are(a, b, np.diag([10.0, 100, 1, 10]), [[0.1]]) / 0.1)[0]


@numba.njit(inline="always")
def clip(value, limit):
    return min(max(value, -limit), limit)


@numba.njit(inline="always")
def rates(state, command, lag_rate):
    _, angle, speed, omega, lagged = state
    sine, coupling = math.sin(angle), MOMENT_KG_M * math.cos(angle)
    push = clip(GAIN * lagged + SPEED_GAIN * speed, FORCE_LIMIT_N) + MOMENT_KG_M * omega * omega * sine
    torque, scale = GRAVITY_M_S2 * MOMENT_KG_M * sine, 1 / (MASS_KG * INERTIA_KG_M2 - coupling * coupling)
    accelerations = (INERTIA_KG_M2 * push - coupling * torque) * scale, (MASS_KG * torque - coupling * push) * scale
    return speed, omega, accelerations[0], accelerations[1], (command - lagged) * lag_rate


@numba.njit(inline="always")
def moved(x, rate, h):
    return x[0] + h * rate[0], x[1] + h * rate[1], x[2] + h * rate[2], x[3] + h * rate[3], x[4] + h * rate[4]


@numba.njit(error_model="numpy")
def peak_forces_n(lags_s, angles_rad, gains):
    peaks = np.zeros(len(lags_s))
    for case in range(len(lags_s)):
        state, waiting = (0.0, angles_rad[case], 0.0, 0.0, 0.0), np.zeros(DELAY_STEPS)
        lag_rate, kept = 1 / lags_s[case], math.exp(-HORIZON_S / lags_s[case])
        command_per_n = 1 / (GAIN * (1 - kept))
        for step in range(STEPS):
            position, angle, speed, omega, lagged = state
            request = clip(
                -(gains[0] * position + gains[1] * angle + gains[2] * speed + gains[3] * omega), FORCE_LIMIT_N
            )
            acting = waiting[step % DELAY_STEPS]
            shortfall = request - GAIN * kept * lagged - SPEED_GAIN * speed
            waiting[step % DELAY_STEPS] = clip(shortfall * command_per_n, COMMAND_LIMIT)
            peaks[case] = max(peaks[case], abs(GAIN * lagged + SPEED_GAIN * speed))
            k1 = rates(state, acting, lag_rate)
            k2 = rates(moved(state, k1, DT_S / 2), acting, lag_rate)
            k3 = rates(moved(state, k2, DT_S / 2), acting, lag_rate)
            k4 = rates(moved(state, k3, DT_S), acting, lag_rate)
            state = moved(moved(state, moved(k1, k4, 1.0), DT_S / 6), moved(k2, k3, 1.0), DT_S / 3)
    return peaks


def numba_step_s(file):
    with file.open() as stream:
        rows = list(csv.DictReader(stream))
    if any(float(row["final_time_s"]) != STEPS * DT_S for row in rows):
        raise RuntimeError("a case stopped early, so the count of steps is wrong")
    lags_s, angles_rad, peaks_n = (np.array([float(row[name]) for row in rows[::101]]) for name in (LAG, ANGLE, PEAK))
    gains = lqr_gains()
    np.testing.assert_allclose(peak_forces_n(lags_s, angles_rad, gains), peaks_n, rtol=1e-4)
    return median_s(lambda: peak_forces_n(lags_s, angles_rad, gains), 3) / (len(lags_s) * STEPS)


def sweep(file, jobs, *axes):
    flags = [part for axis in axes for part in ("--vary", axis)]
    command = [program("actsim"), "sweep", SCENARIO_FILE, *flags, "--jobs", jobs, "-o", file, "--force"]
    return run_process(command, allowed_exits=(0,))


def grid(lags, angles):
    return f"{LAG}=0.02:0.1:{lags}", f"{ANGLE}=-0.2:0.2:{angles}"


def main(file):
    sweep(file, 1, *grid(2, 2))
    turns = [[sweep(file, jobs, *grid(100, 1000)) for jobs in (1, 2)] for _ in range(5)]
    one, two = map(min, zip(*turns, strict=True))
    step_s, special_s, peer_s = one.cpu_s / (100_000 * STEPS), numba_step_s(file), zcartpole_step_s()
    million = sweep(file, 2, *grid(1000, 1000))
    around = [on_two for _, on_two in turns] + [sweep(file, 2, *grid(100, 1000)) for _ in range(5)]
    mean_s = statistics.mean(usage.wall_s for usage in around)
    designed_s = sweep(file, 1, "cart.mass_kg=0.5:2:20000").cpu_s / (20_000 * STEPS)
    times = f"{one.wall_s:.1f} s and {two.wall_s:.1f} s"
    memory = f"{million.peak_memory_mb:.0f} MB and {two.peak_memory_mb:.0f} MB"
    return [
        report("zcartpole's step / a sweep's", peer_s / step_s, at_least=2000, detail=f"{step_s * 1e9:.1f} ns"),
        report("Numba loop's step / a sweep's", special_s / step_s, at_least=1, detail=f"{special_s * 1e9:.0f} ns"),
        report("time on one core / on two", one.wall_s / two.wall_s, at_least=1.7, detail=times),
        report("time of 1,000,000 cases / of 100,000", million.wall_s / two.wall_s, at_most=11),
        report("the same, against the mean run of 100,000", million.wall_s / mean_s, detail=f"{mean_s:.1f} s"),
        report("their peak memory", million.peak_memory_mb / two.peak_memory_mb, at_most=1.2, detail=memory),
        report(
            "zcartpole's step / a sweep's, one design a case", peer_s / designed_s, detail=f"{designed_s * 1e9:.1f} ns"
        ),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if all(main(Path(folder) / "rows.csv")) else 1)
