from collections.abc import Mapping
from typing import ClassVar, Literal

import casadi as ca

from actsim.modelling.spec import number
from actsim.modelling.symbols import Expr, State, reciprocal, wrap_angle
from actsim.modelling.timeline import Clock
from actsim.vehicles.base import Loads, UnitsByName
from actsim.vehicles.launcher import ALTITUDE, CLIMB, MASS, Launcher

_POSE: UnitsByName = {
    "x_m": "m",
    ALTITUDE: "m",
    "horizontal_speed_m_s": "m/s",
    CLIMB: "m/s",
    "pitch_rad": "rad",
    "pitch_rate_rad_s": "rad/s",
}


class PlanarRocket(Launcher):
    """m·x'' = −T·sin(θ + δ), m·z'' = T·cos(θ + δ) − m·g, J·θ'' = −ℓ·T·sin δ + J·a²·θ and m' = −T/(Isp·g0)."""

    type: Literal["planar_rocket"] = "planar_rocket"
    inertia_kg_m2: float = number("kg*m^2", "The pitch inertia J, which stays constant.", above=0)

    speed_names: ClassVar[tuple[str, ...]] = ("horizontal_speed_m_s", CLIMB)
    spin_names: ClassVar[tuple[str, ...]] = ("pitch_rate_rad_s",)

    def input_units(self) -> UnitsByName:
        return {"engine": "N", "gimbal": "rad"}

    def disturbance_units(self) -> UnitsByName:
        return {"force_x_n": "N", "force_up_n": "N", "pitch_moment_nm": "N*m"}

    def signal_units(self) -> UnitsByName:
        return _POSE | self.engine_units()

    def initial_names(self) -> list[str]:
        return [*_POSE, MASS]

    def angle_names(self) -> list[str]:
        return ["pitch_rad"]

    def pitch_inertia_kg_m2(self) -> Expr:
        return self.inertia_kg_m2

    def pose(self, initial: Mapping[str, Expr]) -> State:
        return {name: initial.get(name, 0.0) for name in _POSE}

    def coordinates(self, state: State) -> State:
        return self.pose(state)

    def tilt_rad(self, state: State) -> Expr:
        return ca.fabs(wrap_angle(state["pitch_rad"]))

    def signals(self, state: State, loads: Loads, targets: Mapping[str, Expr]) -> dict[str, Expr]:
        return self.pose(state) | self.engine_signals(state, loads)

    def load_speeds(self, state: State, clock: Clock) -> dict[str, Expr]:
        pitch = state["pitch_rad"]
        return {"engine": state[CLIMB] * ca.cos(pitch) - state["horizontal_speed_m_s"] * ca.sin(pitch)}

    def flight_rates(self, state: State, loads: Loads, thrust_n: Expr) -> State:
        pitch, gimbal, per_kg = state["pitch_rad"], loads.inputs["gimbal"], 1 / state[MASS]
        moment_nm = loads.extra("pitch_moment_nm") - self.gimbal_arm_m * thrust_n * ca.sin(gimbal)
        return {
            "x_m": state["horizontal_speed_m_s"],
            ALTITUDE: state[CLIMB],
            "horizontal_speed_m_s": (loads.extra("force_x_n") - thrust_n * ca.sin(pitch + gimbal)) * per_kg,
            CLIMB: (loads.extra("force_up_n") + thrust_n * ca.cos(pitch + gimbal)) * per_kg - self.gravity_m_s2,
            "pitch_rad": state["pitch_rate_rad_s"],
            "pitch_rate_rad_s": moment_nm * reciprocal(self.inertia_kg_m2) + self.divergence_rate_per_s**2 * pitch,
        }
