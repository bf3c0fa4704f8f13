"""The small sampled loop that a drive law closes around its own actuator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from actsim.modelling import linalg
from actsim.modelling.tape import Floats

_MOST_DELAY_ROWS = 100


def inner_loop_poles(a: Floats, b: Floats, gain: Floats, dt_s: float, delay_s: float) -> NDArray[Any]:
    """The discrete poles of x' = a·x + b·u under u = −gain·x, sampled and delayed."""
    rows = round(delay_s / dt_s)
    if rows > _MOST_DELAY_ROWS:
        dt_s, rows = delay_s / _MOST_DELAY_ROWS, _MOST_DELAY_ROWS
    (phi,), (gamma,) = linalg.hold_discretise(a[None], b[None], np.array([dt_s]))
    order = len(a)
    closed = np.eye(order + rows, k=-1)
    closed[:order, :order] = phi if rows else phi - gamma @ gain
    if rows:
        closed[:order, -1:] = gamma
        closed[order, :order] = -gain
    return np.linalg.eigvals(closed) if np.isfinite(closed).all() else np.array([np.inf])
