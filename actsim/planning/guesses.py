"""First guesses. The optimiser finds the optimum nearest to each, and keeps the uprights at which it ends."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from actsim.modelling.tape import Floats
from actsim.planning.dynamics import Dynamics
from actsim.planning.motion import Motion

_FREQUENCIES = (1.0, 0.8, 1.2, 0.9, 0.65, 1.1, 0.5, 1.5)
"""Of a growing oscillation, against the chain's own."""


class Guess(NamedTuple):
    turns: tuple[int, ...]
    """Each link ends at 2π times this."""
    frequency: float | None = None
    """Of an oscillation that grows until the links go over the top; None for a steady turn."""


def seeded(seeds: Sequence[int], dynamics: Dynamics) -> list[Guess]:
    return [Guess((seed,) * dynamics.links) for seed in dict.fromkeys(seeds)]


def further(dynamics: Dynamics) -> list[Guess]:
    """Towards the uprights on either side of the start, in turn. In the last, the outer link goes the other way."""
    below = np.floor(dynamics.start[dynamics.angles] / math.tau).astype(int)
    ways = [([index % 2] * dynamics.links, frequency) for index, frequency in enumerate(_FREQUENCIES)]
    if dynamics.links > 1:
        ways += [([*sides[1:], 1 - sides[0]], frequency) for sides, frequency in ways[:4]]
    return [Guess(tuple((below + sides).tolist()), frequency) for sides, frequency in ways]


def motion_of(guess: Guess, start: Floats, times_s: Floats, dynamics: Dynamics) -> Motion:
    share = np.linspace(0, 1, len(times_s))[:, None]
    first, last = start[dynamics.angles], math.tau * np.array(guess.turns)
    if guess.frequency is None:
        angles = first + (last - first) * share
    else:
        # A pendulum slows as its swing grows, and creeps over the last stretch.
        left_rad = guess.frequency * dynamics.swing_rad_s * (times_s[-1] - times_s[0]) * (1 - share)
        angles = first + (last - first) * share * np.cos(left_rad - 1.5 * np.tanh(left_rad / 1.5))
    states = np.tile(dynamics.rest, (len(times_s), 1))
    states[:, dynamics.angles] = angles
    states[:, dynamics.omegas] = np.gradient(angles, times_s, axis=0)
    states[0], states[-1, dynamics.omegas] = start, 0
    return Motion(times_s, states, np.full(len(times_s), dynamics.rest_command))
