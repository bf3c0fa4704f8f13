"""The first harmonic of an actuator's response to a sine, from simulation to a periodic state."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from actsim.analysis.bench import Bench, responses
from actsim.analysis.spectrum import Complexes
from actsim.errors import InputError
from actsim.modelling.tape import Floats

_FIRST_PERIODS = 6
_MOST_ROWS = 8_000_000
_MOST_PERIODS_TO_SETTLE, _MOST_ROWS_TO_SETTLE = 1500, 4_000_000
_STEPS_UNDER_UPDATES, _TOLERANCE_UNDER_UPDATES = 96, 3e-3
"""An actuator with an update period does not see the steps, and its response beats with that period for ever."""
_ROUNDING = 1e-11


class Harmonics:
    """The command is centre + amplitude·cos(ωt), in at least `steps` steps a period.

    A run has settled once its last two thirds agree to within `tolerance`. Until then it is made longer.
    """

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        sine = {"type": "sine", "amplitude": 1.0, "frequency_rad_s": 1.0, "phase_rad": math.pi / 2}
        self._runner = bench.runner(sine | {"offset": bench.holding})

    def __call__(
        self, amplitude: ArrayLike, frequency_rad_s: ArrayLike, steps: int, tolerance: float
    ) -> tuple[Complexes, NDArray[np.bool_]]:
        """Output over command, without the delay; and whether each has settled.

        Holding the command over a step adds a lag in proportion to the step. Runs at two steps cancel it.
        """
        amplitudes, frequencies = np.broadcast_arrays(np.asarray(amplitude, float), np.asarray(frequency_rad_s, float))
        shape, amplitudes, frequencies = amplitudes.shape, amplitudes.ravel(), frequencies.ravel()
        dt_s, update_s = math.tau / frequencies / steps, self.bench.update_period_s
        if update_s:
            dt_s = update_s / np.ceil(update_s * frequencies * min(steps, _STEPS_UNDER_UPDATES) / math.tau)
            tolerance = max(tolerance, _TOLERANCE_UNDER_UPDATES)
        ratios, is_settled = self._settled(
            np.tile(amplitudes, 2), np.tile(frequencies, 2), np.concatenate([dt_s, dt_s / 2]), tolerance
        )
        coarse, fine = ratios.reshape(2, *shape)
        with np.errstate(all="ignore"):
            step = fine / coarse
        return np.where(np.abs(step - 1) < 0.2, fine * step, fine), np.logical_and(*is_settled.reshape(2, *shape))

    def _settled(
        self, amplitudes: Floats, frequencies: Floats, dt_s: Floats, tolerance: float
    ) -> tuple[Complexes, NDArray[np.bool_]]:
        period_s = math.tau / frequencies
        duration_s = _FIRST_PERIODS * period_s * np.maximum(np.ceil(2 * self.bench.update_period_s / period_s), 1)
        if (duration_s / dt_s).max() > _MOST_ROWS:
            raise InputError(
                f"{frequencies[(duration_s / dt_s).argmax()]:.3g} rad/s is too far from the update rate of "
                f"{self.bench.name} to simulate. Ask for a frequency nearer to it, or set update_period_s to 0."
            )
        ratios, is_settled = np.zeros(len(dt_s), np.complex128), np.zeros(len(dt_s), np.bool_)
        left = np.arange(len(dt_s))
        while len(left):
            sines = {"amplitude": amplitudes[left], "frequency_rad_s": frequencies[left]}
            cases = self.bench.cases(self._runner, dt_s[left], duration_s[left], **sines)
            for case, rows in zip(left, responses(self._runner, cases, (duration_s / dt_s)[left]), strict=True):
                has_diverged = len(rows) < duration_s[case] / dt_s[case] - 1
                earlier, later = (math.nan, math.nan) if has_diverged else _last_thirds(rows, frequencies[case])
                ratios[case], is_settled[case] = (
                    later / amplitudes[case],
                    abs(later - earlier) <= tolerance * abs(later),
                )
            duration_s[left] *= 3
            can_go_on = (duration_s <= _MOST_PERIODS_TO_SETTLE * period_s) & (duration_s <= _MOST_ROWS_TO_SETTLE * dt_s)
            left = np.flatnonzero(~is_settled & np.isfinite(ratios) & can_go_on)
        return ratios, is_settled


def _last_thirds(rows: Floats, frequency_rad_s: float) -> tuple[complex, complex]:
    """The complex amplitude in each. A Hann window keeps a drifting mean and the beat with an update rate out."""
    count = (len(rows) - 1) // 3
    time_s, output = rows[-2 * count :].T.reshape(2, 2, count)
    window = (1 - np.cos(math.tau * np.arange(count) / count)) / count
    moves = output - (output @ window)[:, None]
    found = 2 * (moves * np.exp(-1j * frequency_rad_s * time_s)) @ window
    found[np.abs(found) <= _ROUNDING * np.abs(output).max()] = 0
    return found[0], found[1]
