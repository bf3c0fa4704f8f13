"""The lag that each step in a log shows on its own, as a check on the fitted one.

Least squares weighs every sample alike, so one odd transient, such as a motor's start from rest, or levels that the
model misses, can set the lag while the fit still looks good.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from actsim.identify.recording import Recording
from actsim.modelling.tape import Floats

_LEAST_HELD_SAMPLES = 8
_LEAST_SIZE_IN_NOISE = 6
_LEAST_JUMP_SHARE = 0.01
_AGREEING_RATIO = 1.5
_RISEN = 1 - 1 / math.e


@dataclass(frozen=True)
class Step:
    rows: slice
    """From the jump of the command to the next one."""
    before: slice
    size: float


@dataclass(frozen=True)
class Timing:
    """The time to 63% of the step, delay included."""

    step: Step
    measured_s: float
    simulated_s: float


def steps_in(recording: Recording) -> list[Step]:
    """Jumps that stand out from the command's noise, and that are no part of a ramp or a wave."""
    changes = np.diff(recording.command)
    least = max(_LEAST_JUMP_SHARE * float(np.ptp(recording.command)), 10 * float(np.quantile(abs(changes), 0.25)))
    around = np.pad(changes, 1)
    carried_on = np.maximum(around[:-2] * np.sign(changes), around[2:] * np.sign(changes))
    jumps = (np.flatnonzero(abs(changes) > np.maximum(least, 3 * carried_on)) + 1).tolist()
    edges = [0, *jumps, len(recording.time_s)]
    return [
        Step(slice(first, end), slice(first - max((first - earlier) // 4, 1), first), float(changes[first - 1]))
        for (earlier, first), (_, end) in pairwise(pairwise(edges))
    ]


def _time_to_rise_s(time_s: Floats, output: Floats, step: Step, least_size: float) -> float | None:
    """None unless the output moves clearly, from one level to another."""
    times_s, after = time_s[step.rows], output[step.rows]
    quarter = len(after) // 4
    start, nearly, end = output[step.before].mean(), after[-2 * quarter : -quarter].mean(), after[-quarter:].mean()
    if abs(end - start) <= max(least_size, 5 * abs(end - nearly)):
        return None
    share = (after - start) / (end - start)
    row = int(np.argmax(share >= _RISEN))
    return float(np.interp(_RISEN, share[row - 1 : row + 1], times_s[row - 1 : row + 1]) - times_s[0]) if row else 0.0


def timings_of(recording: Recording, simulated: Floats) -> list[Timing]:
    """The model's response is timed in the same way as the measurement, so their ratio is free of the method's bias."""
    timings, time_s = [], recording.time_s
    for step in steps_in(recording):
        if step.rows.stop - step.rows.start >= _LEAST_HELD_SAMPLES:
            least_size = _LEAST_SIZE_IN_NOISE * recording.noise_std
            measured_s = _time_to_rise_s(time_s, recording.measured, step, least_size)
            if measured_s is not None:
                simulated_s = _time_to_rise_s(time_s, simulated, step, 0.0)
                unsettled_s = float(np.ptp(time_s[step.rows]))
                timings.append(Timing(step, measured_s, unsettled_s if simulated_s is None else simulated_s))
    return timings


def medians_s(timings: list[Timing]) -> tuple[float, float]:
    """Measured, then simulated."""
    measured_s, simulated_s = np.median([(each.measured_s, each.simulated_s) for each in timings], axis=0)
    return float(measured_s), float(simulated_s)


def disagree(recording: Recording, timings: list[Timing]) -> bool:
    if not timings:
        return False
    shorter_s, longer_s = sorted(medians_s(timings))
    return longer_s > _AGREEING_RATIO * shorter_s + recording.period_s / 4


def odd_ones(recording: Recording, timings: list[Timing]) -> list[Timing]:
    """The few steps, among many, that are far slower than the rest."""
    usual_s = medians_s(timings)[0]
    odd = [each for each in timings if each.measured_s > 3 * usual_s + recording.period_s]
    return odd if 4 * len(odd) < len(timings) else []


def transient_rows(recording: Recording, timings: list[Timing]) -> NDArray[np.intp]:
    time_s = recording.time_s
    ends = [int(np.searchsorted(time_s, time_s[each.step.rows.start] + 3 * each.measured_s)) for each in timings]
    rows = [
        np.arange(each.step.rows.start, min(end, each.step.rows.stop)) for each, end in zip(timings, ends, strict=True)
    ]
    return np.concatenate([np.zeros(0, dtype=np.intp), *rows])
