"""Flat shapes that move from frame to frame, and the camera that puts them in a view."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from actsim.modelling.tape import Floats

Flags = NDArray[np.bool_]

WIDTH_PX, HEIGHT_PX, TEXT_PX = 800, 400, 14
INK, FAINT, BODY, EFFORT, TARGET, CLIPPED = "#222222", "#c8c8c8", "#0072b2", "#56b4e9", "#e69f00", "#d55e00"
_FARTHEST_PX = 10_000
"""Drawing a line costs time even where it is out of view."""


class Frames(NamedTuple):
    """The trajectory's columns at each frame, and whether each actuator clipped before the next."""

    columns: Mapping[str, Floats]
    clipped: Mapping[str, Flags]

    def vectors(self, *names: str) -> Floats:
        return np.column_stack([self.columns[name] for name in names])

    def targets(self, *names: str) -> Floats | None:
        """The references of some signals, if any has one. The others stand for themselves."""
        columns = [f"reference.{name}" if f"reference.{name}" in self.columns else name for name in names]
        return None if columns == list(names) else self.vectors(*columns)

    def effort(self, *actuators: str) -> Floats:
        """Outputs as (frame, actuator), as shares of the largest of them in the run."""
        outputs = self.vectors(*(f"{name}.measured" for name in actuators))
        return outputs / (np.abs(outputs).max() or 1.0)


@dataclass(frozen=True)
class Shape:
    points: Floats
    """(frame, point, x and y). A shape that stands still has one frame."""
    colour: str = INK
    width_px: float = 2.0
    is_filled: bool = False
    is_trail: bool = False
    """It has a point for each frame, and is drawn up to the present one."""
    is_clipped: Flags | None = None
    """On these frames it takes the colour `CLIPPED`."""


class Label(NamedTuple):
    text: str
    x_px: float
    y_px: float


@dataclass(frozen=True)
class View:
    """A strip of the picture. Its shapes and labels are in its own pixels, with y downwards."""

    width_px: int
    shapes: list[Shape]
    labels: list[Label] = field(default_factory=list)


def path(*points: ArrayLike) -> Floats:
    """Points, each fixed or given for every frame, as (frame, point, coordinate)."""
    return np.stack(np.broadcast_arrays(*(np.atleast_2d(np.asarray(each, dtype=float)) for each in points)), axis=1)


def ring(centre: ArrayLike, first_radius: ArrayLike, second_radius: ArrayLike, corners: int = 14) -> Floats:
    angles = np.linspace(0, math.tau, corners + 1)
    first, second = np.asarray(first_radius), np.asarray(second_radius)
    return path(*(centre + math.cos(angle) * first + math.sin(angle) * second for angle in angles))


def circle(centre: ArrayLike, radius: float) -> Floats:
    return ring(centre, (radius, 0.0), (0.0, radius))


@dataclass(frozen=True)
class Camera:
    """Takes a plane with y upwards to the pixels of a view."""

    width_px: int
    centre: Floats
    pixels_per_m: float

    @classmethod
    def around(cls, points: Floats, width_px: int, margin_px: int = 46) -> "Camera":
        low, high = points.reshape(-1, 2).min(axis=0), points.reshape(-1, 2).max(axis=0)
        room_px = np.array([width_px, HEIGHT_PX - 2 * TEXT_PX]) - 2 * margin_px
        return cls(width_px, (low + high) / 2, float((room_px / np.maximum(high - low, 1e-9)).min()))

    def pixels(self, points: ArrayLike) -> Floats:
        offsets = (np.asarray(points) - self.centre) * self.pixels_per_m * (1, -1)
        return np.asarray(np.clip(offsets, -_FARTHEST_PX, _FARTHEST_PX) + np.array([self.width_px, HEIGHT_PX]) / 2)

    def placed(self, shapes: list[Shape]) -> list[Shape]:
        return [replace(shape, points=self.pixels(shape.points)) for shape in shapes]

    def view(self, shapes: list[Shape], labels: Mapping[str, Floats] | None = None) -> View:
        """The shapes, with a bar that shows the scale."""
        longest_m = 110 / self.pixels_per_m
        decade_m = 10.0 ** math.floor(math.log10(longest_m))
        bar_m = max(factor * decade_m for factor in (1, 2, 5) if factor * decade_m <= longest_m * (1 + 1e-9))
        left_px, right_px, y_px = 14, 14 + bar_m * self.pixels_per_m, HEIGHT_PX - 12
        bar = Shape(path((left_px, y_px - 5), (left_px, y_px), (right_px, y_px), (right_px, y_px - 5)), width_px=1)
        texts = [Label(text, *self.pixels(place)) for text, place in (labels or {}).items()]
        return View(self.width_px, [*self.placed(shapes), bar], [*texts, Label(f"{bar_m:g} m", right_px + 6, y_px)])
