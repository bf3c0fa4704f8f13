"""From a wanted force and moment to rotor speeds and tilts, through the pseudo-inverse of the vehicle's own matrix."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import casadi as ca

from actsim.controllers.autopilot.tuning import given_or, least, narrower_side
from actsim.controllers.base import Model
from actsim.modelling import linalg
from actsim.modelling.rotations import Vector
from actsim.modelling.symbols import Expr, State, clip, column, entries, matrix, select
from actsim.modelling.tape import decide, derive
from actsim.vehicles.multirotor import Multirotor

FORWARD, RIGHT, DOWN, ROLL, PITCH, YAW = range(6)
_WIDEST_TILT_RAD = 1.0
_OVERREACH = 1e-6
"""Of the hover thrust. A rotor that is moved to its limit is asked for this much more, so that it counts as clipped."""
_FORGETTING_S = 2.0


class Part(NamedTuple):
    """The vertical or the lateral part of a rotor's thrust: how far and how fast it can move from hover."""

    room_n: Expr
    rate_n_s: Expr


def inverse_for(columns: Iterable[Vector], axes: Iterable[int]) -> tuple[Expr, bool]:
    """The parts per unit of each of the six axes, and whether the given ones can be driven independently."""
    rows = list(axes)
    effects = matrix(columns).T[rows, :]
    inverse = ca.SX(effects.shape[1], 6)
    inverse[:, rows] = derive(linalg.pinv, [effects], effects.shape[::-1])
    rank = ca.trace(effects @ inverse[:, rows])
    # Rounding in sin(π) must not pass for a lever.
    return inverse, decide(ca.logic_and(rank > len(rows) - 0.5, ca.mmax(ca.fabs(inverse)) < 1e6))


class Mixer:
    """The parts are every rotor's vertical one, then the lateral ones of those that tilt."""

    def __init__(self, vehicle: Multirotor, model: Model) -> None:
        self.vehicle, self.model = vehicle, model
        self.rotors, self.tilts = vehicle.groups()["rotor"], vehicle.groups()["tilt"]
        self.tilting = [index for index, rotor in enumerate(vehicle.rotors) if rotor.tilts]
        self.columns = [vertical for vertical, _ in vehicle.mixing] + [vehicle.mixing[each][1] for each in self.tilting]
        self.inverse, self.pushes_sideways = inverse_for(self.columns, range(6)) if self.tilts else (None, False)
        self.steers = self.pushes_sideways
        if not self.pushes_sideways:
            self.inverse, self.steers = inverse_for(self.columns, range(DOWN, 6))
        self.weight_n = vehicle.mass_kg * vehicle.gravity_m_s2
        self.hover_n = entries(self.inverse[: len(self.rotors), DOWN] * -self.weight_n)
        self.ranges_n = [self._range_n(name) for name in self.rotors]

    def _range_n(self, name: str) -> tuple[Expr, Expr]:
        low, high = self.model.actuators[name].output_bounds()
        coefficient = self.vehicle.thrust_coefficient
        return coefficient * ca.fmax(given_or(low, 0.0), 0.0) ** 2, coefficient * given_or(high, math.inf) ** 2

    def spare_share(self) -> Expr:
        """How much more than its weight it can lift, as a share of that."""
        return least(*(high / hover for (_, high), hover in zip(self.ranges_n, self.hover_n, strict=True))) - 1

    def _parts(self) -> list[Part]:
        parts = []
        for name, (low, high), hover in zip(self.rotors, self.ranges_n, self.hover_n, strict=True):
            slope_n_s = 2 * ca.sqrt(self.vehicle.thrust_coefficient * hover)
            room_n = ca.fmax(least(hover - low, high - hover), 0.05 * hover)
            parts.append(Part(room_n, slope_n_s * narrower_side(self.model.actuators[name].rate_bounds())))
        for name, index in zip(self.tilts, self.tilting, strict=True):
            servo, hover = self.model.actuators[name], self.hover_n[index]
            travel_rad = ca.fmax(least(narrower_side(servo.output_bounds()), _WIDEST_TILT_RAD), 0.05)
            parts.append(Part(hover * travel_rad, hover * narrower_side(servo.rate_bounds())))
        return parts

    def reach(self, axis: int) -> tuple[Expr, Expr]:
        """The largest force or moment along an axis, and how fast it can change."""
        shares = [ca.fabs(each) for each in entries(self.inverse[:, axis])]
        pairs = list(zip(self._parts(), shares, strict=True))
        return least(*(part.room_n / share for part, share in pairs)), least(
            *(part.rate_n_s / share for part, share in pairs)
        )

    def memory(self) -> State:
        is_redundant = not self.tilts and len(self.rotors) > 4
        return {f"{name} shift": 0.0 for name in self.rotors if is_redundant}

    def requests(self, wrench: Vector, outputs: Mapping[str, Expr], memory: State) -> tuple[dict[str, Expr], State]:
        """The requests, and the memory for the next row."""
        parts = entries(self.inverse @ column(wrench))
        thrusts_n, tilts, kept = self._tilted(parts, wrench, outputs) if self.tilts else self._fixed(parts, memory)
        speeds = {name: self._speed_rad_s(name, each) for name, each in zip(self.rotors, thrusts_n, strict=True)}
        return speeds | tilts, kept

    def _speed_rad_s(self, name: str, thrust_n: Expr) -> Expr:
        """A rotor cannot pull. Only one with a stop is asked to, so that its clipping shows."""
        low = self.model.actuators[name].output_bounds()[0]
        speed = ca.sqrt(ca.fabs(thrust_n) * (1 / self.vehicle.thrust_coefficient))
        return select(thrust_n > 0, speed, -speed if low is not None and decide(low >= 0) else 0.0)

    def _fixed(self, thrusts_n: list[Expr], memory: State) -> tuple[list[Expr], dict[str, Expr], State]:
        """At a limit, spare rotors take over. Then yaw is given up, and then lift: roll and pitch come last."""
        kept: State = {}
        if names := list(self.memory()):
            shifts = column(memory[name] for name in names)
            thrusts_n = entries(column(thrusts_n) + shifts)
            excess = column(clip(each, *bounds) - each for each, bounds in zip(thrusts_n, self.ranges_n, strict=True))
            harmless = excess - self.inverse @ (matrix(self.columns).T @ excess)
            kept = dict(zip(names, entries(shifts * ca.exp(-self.model.dt_s / _FORGETTING_S) + harmless), strict=True))
        return self._slid(self._slid(thrusts_n, YAW), DOWN), {}, kept

    def _slid(self, thrusts_n: list[Expr], axis: int) -> list[Expr]:
        """The smallest change along one axis that fits the limits; where none does, the one that shares the excess."""
        shares = entries(self.inverse[:, axis])
        lowest, highest = -math.inf, math.inf
        for thrust, share, (low, high), hover in zip(thrusts_n, shares, self.ranges_n, self.hover_n, strict=True):
            low, high = low - _OVERREACH * hover, ca.fmin(high, 1e3 * hover) + _OVERREACH * hover
            per_n = 1 / select(share == 0, 1e-12, share)
            lowest = ca.fmax(lowest, (select(share < 0, high, low) - thrust) * per_n)
            highest = ca.fmin(highest, (select(share < 0, low, high) - thrust) * per_n)
        change = select(lowest > highest, (lowest + highest) / 2, clip(0.0, lowest, highest))
        return [thrust + share * change for thrust, share in zip(thrusts_n, shares, strict=True)]

    def _tilted(
        self, parts: list[Expr], wrench: Vector, outputs: Mapping[str, Expr]
    ) -> tuple[list[Expr], dict[str, Expr], State]:
        """A rotor gives only the share of its wanted thrust that lies along its present axis.

        So one that flips over at the singularity idles until it points the right way.
        """
        thrusts_n, tilts = parts[: len(self.rotors)], {}
        for name, index, lateral in zip(self.tilts, self.tilting, parts[len(self.rotors) :], strict=True):
            cosine, sine, vertical = ca.cos(outputs[name]), ca.sin(outputs[name]), parts[index]
            along, across = vertical * cosine + lateral * sine, lateral * cosine - vertical * sine
            thrusts_n[index], tilts[name] = along, outputs[name] + ca.atan2(across, along)
        return [clip(each, 0.0, None) for each in thrusts_n], tilts, {}
