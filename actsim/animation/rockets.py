"""Both rockets: a body, a nozzle that swings with the gimbal, and a flame as long as the thrust is large."""

import numpy as np

from actsim.animation.flight import seen, turned, views_in_plane, views_in_space
from actsim.animation.shapes import BODY, EFFORT, FAINT, Flags, Frames, Shape, View, path
from actsim.modelling.tape import Floats
from actsim.vehicles.planar_rocket import PlanarRocket
from actsim.vehicles.rocket import GIMBALS, Rocket

# Along the body and across it, for one side.
_OUTLINE = ((1.0, 0.0), (0.85, 0.08), (0.62, 0.12), (-0.5, 0.12), (-0.85, 0.27), (-0.8, 0.12))
_NOZZLE = ((0.0, 0.045), (-0.2, 0.1))
_HINGE = -0.8


def planar_directions(frames: Frames) -> tuple[Floats, Floats]:
    """Those of the nose and of the thrust, as x and up."""
    pitch_rad = frames.columns["pitch_rad"]
    nose, thrust = (
        np.column_stack([-np.sin(angle), np.cos(angle)])
        for angle in (pitch_rad, pitch_rad + frames.columns["gimbal.measured"])
    )
    return nose, thrust


def directions(frames: Frames) -> tuple[Floats, Floats]:
    """Those of the nose and of the thrust, as east, north and up."""
    from scipy.spatial.transform import Rotation

    hinge_rad = frames.vectors(*(f"{name}.measured" for name in GIMBALS))
    thrust = Rotation.from_rotvec(np.pad(hinge_rad, ((0, 0), (1, 0)))).apply([1.0, 0.0, 0.0])
    return turned(frames, [1.0, 0.0, 0.0])[:, [1, 2, 0]], turned(frames, thrust)[:, [1, 2, 0]]


def planar_views(vehicle: PlanarRocket, frames: Frames) -> list[View]:
    body = _body(*planar_directions(frames), frames, frames.clipped["gimbal"])
    place = ("x_m", "altitude_m")
    return views_in_plane(body, frames.vectors(*place), frames.targets(*place), vehicle.ground)


def views(vehicle: Rocket, frames: Frames) -> list[View]:
    nose, thrust = map(seen, directions(frames))
    body = _body(nose, thrust, frames, frames.clipped[GIMBALS[0]] | frames.clipped[GIMBALS[1]])
    place = ("east_m", "north_m", "altitude_m")
    return views_in_space(body, frames.vectors(*place), frames.targets(*place), vehicle.ground)


def _revolved(origin: Floats, axis: Floats, profile: tuple[tuple[float, float], ...]) -> Floats:
    """A round body is as wide from every side, however much its axis is foreshortened."""
    across = axis[:, ::-1] * (1, -1) / np.maximum(np.linalg.norm(axis, axis=1, keepdims=True), 1e-9)
    sides = [*profile, *((along, -radius) for along, radius in reversed(profile))]
    return path(*(origin + along * axis + radius * across for along, radius in sides))


def _body(nose: Floats, thrust: Floats, frames: Frames, is_gimbal_clipped: Flags) -> list[Shape]:
    thrust_n = frames.vectors("thrust_n")
    hinge, flame = _HINGE * nose, thrust * thrust_n / (thrust_n.max() or 1.0)
    plume = _revolved(hinge - 0.2 * thrust, flame, ((0.0, 0.07), (-0.2, 0.09), (-0.85, 0.0)))
    return [
        Shape(path(hinge, 1.9 * -nose), FAINT, 1),
        Shape(plume, EFFORT, is_filled=True, is_clipped=frames.clipped["engine"]),
        Shape(_revolved(hinge, thrust, _NOZZLE), is_filled=True, is_clipped=is_gimbal_clipped),
        Shape(_revolved(0 * nose, nose, _OUTLINE), BODY, is_filled=True),
    ]
