"""Levenberg-Marquardt within bounds, for residuals that come cheaply in batches.

SciPy's solver asks for one point at a time. Here a trial point and its finite differences share one pass of the SIMD
lanes, so a whole iteration costs about one simulation.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from actsim.modelling.tape import Floats

_DIFFERENCE = 1e-5
_LONGEST_MOVE = 2.0
_MOST_REFUSALS = 6


class Solution(NamedTuple):
    point: Floats
    residuals: Floats
    slopes: Floats
    """Of the residuals, as (parameter, sample)."""
    cost: float
    """The sum of squares; infinite if the model could not be simulated."""


def linearised(residuals_at: Callable[[Floats], Floats], point: Floats) -> Solution:
    found = residuals_at(np.vstack([point, point + _DIFFERENCE * np.eye(len(point))]))
    slopes = found[1:]
    slopes -= found[0]
    slopes *= 1 / _DIFFERENCE
    slopes[~np.isfinite(slopes.sum(axis=1))] = 0
    cost = float(found[0] @ found[0])
    return Solution(point, found[0], slopes, cost if np.isfinite(cost) else np.inf)


def minimise(
    residuals_at: Callable[[Floats], Floats], start: Floats, bounds: Floats, tolerance: float, most_steps: int
) -> Solution:
    """`residuals_at` maps (case, parameter) to (case, sample). It stops once a step promises less than `tolerance`."""
    best, damping, refusals = linearised(residuals_at, start), 1e-4, 0
    for _ in range(most_steps):
        if not 0 < best.cost < np.inf or refusals > _MOST_REFUSALS:
            break
        curvature, gradient = best.slopes @ best.slopes.T, best.slopes @ best.residuals
        move = _move(best.point, bounds, curvature, gradient, damping)
        if -(2 * gradient + curvature @ move) @ move < tolerance * best.cost:
            break
        trial = linearised(residuals_at, np.clip(best.point + move, *bounds))
        if trial.cost < best.cost:
            has_stalled = refusals and best.cost - trial.cost < tolerance * best.cost
            best, damping, refusals = trial, damping / 8, 0
            if has_stalled:
                break
        else:
            damping, refusals = max(damping * 10, 1e-3), refusals + 1
    return best


def _move(point: Floats, bounds: Floats, curvature: Floats, gradient: Floats, damping: float) -> Floats:
    """A parameter that presses on its bound, or that changes nothing, stays where it is."""
    sizes = np.diag(curvature)
    presses = ((point <= bounds[0]) & (gradient > 0)) | ((point >= bounds[1]) & (gradient < 0))
    free = np.flatnonzero(~presses & (sizes > 1e-16 * sizes.max()))
    system = curvature[np.ix_(free, free)] + np.diag(sizes[free] * max(damping, 1e-10))
    move = np.zeros(len(point))
    move[free] = np.linalg.solve(system, -gradient[free])
    # A barely felt parameter asks for a huge move. It alone is held back, and the others are solved again.
    wild = np.flatnonzero(abs(move[free]) > _LONGEST_MOVE * np.maximum(1, abs(point[free]) / 4))
    if wild.size:
        system[wild, wild] *= abs(move[free][wild]) / _LONGEST_MOVE
        move[free] = np.linalg.solve(system, -gradient[free])
    return move
