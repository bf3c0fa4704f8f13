"""Chooses a panel's vertical range. The actual signal always fits; what is left off the scale is told in words."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from actsim.modelling.tape import Floats

_FARTHEST_SPANS = 6.0
"""What lies further from the signal than this many times its range would flatten it."""
_ROUNDING_NOISE = 1e-7


class Scale(NamedTuple):
    low: float
    high: float
    left_out: str


class _Range(NamedTuple):
    low: float
    high: float

    @classmethod
    def of(cls, *series: Floats | Sequence[float]) -> "_Range":
        joined = np.concatenate([np.empty(0), *series])
        finite = joined[np.isfinite(joined)]
        return cls(float(finite.min()), float(finite.max())) if len(finite) else cls(0.0, 0.0)

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def is_flat(self) -> bool:
        return self.span <= _ROUNDING_NOISE * max(-self.low, self.high, _ROUNDING_NOISE)

    def is_near(self, value: float, spans: float = _FARTHEST_SPANS) -> bool:
        reach = math.inf if self.is_flat else spans * self.span
        return self.low - reach <= value <= self.high + reach


def scale_for(
    actual: Sequence[Floats], asked: Sequence[Floats], levels: Mapping[str, Sequence[float]], least_span: float
) -> Scale:
    """`levels` are the panel's horizontal lines, by what they are called."""
    done, wanted = _Range.of(*actual), _Range.of(*actual, *asked)
    # Only a limit explains why a signal stays far short of what was asked. Otherwise that gap is the news.
    sides = {level > done.low + done.span / 2 for level in levels["limit"] if done.is_near(level, spans=1)}
    has_floor, has_ceiling = False in sides, True in sides
    shown = _Range(
        done.low - done.span / 2 if has_floor and not done.is_near(wanted.low) else wanted.low,
        done.high + done.span / 2 if has_ceiling and not done.is_near(wanted.high) else wanted.high,
    )
    far = {"asked": [end for end, kept in zip(wanted, shown, strict=True) if end != kept]}
    far |= {name: [level for level in each if not shown.is_near(level)] for name, each in levels.items()}
    shown = _Range.of(shown, [level for each in levels.values() for level in each if shown.is_near(level)])
    left_out = "; ".join(f"{name} {_listed(values)}" for name, values in far.items() if values)
    margin = max(abs(shown.high) / 10, 0.1) if shown.is_flat else max(0.08 * shown.span, (least_span - shown.span) / 2)
    room_for_words = 0.12 * (shown.span + 2 * margin) if left_out else 0.0
    return Scale(shown.low - margin, shown.high + margin + room_for_words, left_out)


def _listed(values: Sequence[float]) -> str:
    distinct = sorted(set(values))
    if len(distinct) == 2 and distinct[0] == -distinct[1]:
        return f"±{distinct[1]:.4g}"
    return " and ".join(f"{value:.4g}" for value in distinct)
