"""The two views of whatever flies: a close-up of its attitude, and its whole path."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from actsim.animation import shapes
from actsim.animation.shapes import BODY, FAINT, TARGET, Camera, Frames, Label, Shape, View, circle, path
from actsim.modelling.tape import Floats

_CLOSE_UP_PX = 320
_ICON_SIZE_PX = 17
_AZIMUTH_RAD, _ELEVATION_RAD = math.radians(20), math.radians(26)
_RIGHT = np.array([math.cos(_AZIMUTH_RAD), math.sin(_AZIMUTH_RAD), 0.0])
_AWAY = np.array([-math.sin(_AZIMUTH_RAD), math.cos(_AZIMUTH_RAD), 0.0])
_SCREEN_UP = math.sin(_ELEVATION_RAD) * _AWAY + math.cos(_ELEVATION_RAD) * np.array([0.0, 0.0, 1.0])
_LEAST_EXTENT_M = 1.0


def seen(east_north_up: ArrayLike) -> Floats:
    """Points as a distant viewer sees them from the south-south-east, and a little from above."""
    return np.asarray(east_north_up @ np.column_stack([_RIGHT, _SCREEN_UP]))


def turned(frames: Frames, vectors: ArrayLike) -> Floats:
    """Vectors in body axes, fixed or for each frame, along the world's axes."""
    from scipy.spatial.transform import Rotation

    attitudes = Rotation.from_euler("ZYX", frames.vectors("yaw_rad", "pitch_rad", "roll_rad"))
    return np.asarray(attitudes.apply(vectors))


def views_in_plane(body: list[Shape], places_m: Floats, targets_m: Floats | None, has_ground: bool) -> list[View]:
    """`body` is about its centre of mass, and reaches about 1 from it."""
    low, high = _box(places_m, targets_m, has_ground)
    camera = Camera.around(np.array([low, high]), shapes.WIDTH_PX - _CLOSE_UP_PX)
    half_width_m = camera.width_px / camera.pixels_per_m
    ground = [Shape(path((low[0] - half_width_m, 0), (high[0] + half_width_m, 0)), FAINT, 3)] * has_ground
    return [_close_up(body), camera.view([*ground, *_journey(camera, body, places_m, targets_m, has_ground)])]


def views_in_space(body: list[Shape], places_m: Floats, targets_m: Floats | None, has_ground: bool) -> list[View]:
    """`body` is as it is `seen`; places and targets are east, north and up."""
    low, high = _box(places_m, targets_m, has_ground)
    half_m, middle = 0.55 * max(*(high - low)[:2], 0.6 * (high - low)[2]), (low + high) / 2
    centre = np.array([*middle[:2], 0.0 if has_ground else low[2]])
    east, north = np.diag([half_m, half_m, 0.0])[:2]
    floor = [
        seen(path(centre + share * one - other, centre + share * one + other))
        for one, other in ((east, north), (north, east))
        for share in np.linspace(-1, 1, 5)
    ]
    flat_places, flat_targets = seen(places_m), None if targets_m is None else seen(targets_m)
    in_view = [*(line[0] for line in floor), flat_places, flat_places if flat_targets is None else flat_targets]
    camera = Camera.around(np.concatenate(in_view), shapes.WIDTH_PX - _CLOSE_UP_PX)
    below = places_m * (1, 1, 0) + centre * (0, 0, 1)
    guides = [Shape(line, FAINT, 1) for line in (*floor, seen(path(places_m, below)))]
    journey = _journey(camera, body, flat_places, flat_targets, has_ground)
    labels = {"east": seen(centre + 1.12 * east - 0.1 * north), "north": seen(centre + 1.12 * north - 0.5 * east)}
    return [_close_up(body), camera.view([*guides, *journey], labels)]


def _box(places_m: Floats, targets_m: Floats | None, has_ground: bool) -> tuple[Floats, Floats]:
    points = places_m if targets_m is None else np.concatenate([places_m, targets_m])
    low, high = points.min(axis=0), points.max(axis=0)
    if has_ground:
        low[-1] = 0.0
    padding_m = np.maximum(_LEAST_EXTENT_M - (high - low), 0.0) / 2
    return low - padding_m, high + padding_m


def _journey(camera: Camera, body: list[Shape], places: Floats, targets: Floats | None, stands: bool) -> list[Shape]:
    """The vehicle is not to scale here. One that can stand is drawn with its foot at its place."""
    size_m = _ICON_SIZE_PX / camera.pixels_per_m
    centres = places[:, None] + (0.0, size_m * stands)
    icon = [replace(part, points=centres + size_m * part.points, width_px=part.width_px / 3) for part in body]
    marker = [] if targets is None else [Shape(circle(targets, size_m / 2.5), TARGET, 2)]
    return [Shape(places[None], FAINT, 1), Shape(places[None], BODY, 1.5, is_trail=True), *marker, *icon]


def _close_up(body: list[Shape]) -> View:
    points = np.concatenate([part.points.reshape(-1, 2) for part in body])
    camera = Camera.around(np.concatenate([points, points * (-1, 1), [(0, -1), (0, 1)]]), _CLOSE_UP_PX, margin_px=24)
    vertical = Shape(path((0, -1), (0, 1)), FAINT, 1)
    border = Shape(path((_CLOSE_UP_PX - 1, 36), (_CLOSE_UP_PX - 1, shapes.HEIGHT_PX)), FAINT, 1)
    label = Label("attitude", 14, shapes.HEIGHT_PX - 12)
    return View(_CLOSE_UP_PX, [*camera.placed([vertical, *body]), border], [label])
