"""What both rockets share: propellant, the ground, and the verdict on touchdown."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import casadi as ca

from actsim.modelling.spec import key, number
from actsim.modelling.status import Status
from actsim.modelling.symbols import Expr, State, all_of, any_of, clip, negation, reciprocal, select, total
from actsim.modelling.tape import require
from actsim.modelling.timeline import Clock
from actsim.units import STANDARD_GRAVITY_M_S2
from actsim.vehicles.base import Judgement, Loads, Row, UnitsByName, Vehicle

ALTITUDE, CLIMB, MASS = "altitude_m", "vertical_speed_m_s", "mass_kg"
LIFTOFF_HEIGHT_M = 0.01
"""Below this it has not left the pad, and settling back does not end the run."""


class Launcher(Vehicle):
    mass_kg: float = number("kg", "The mass at the start.", above=0)
    dry_mass_kg: float = number("kg", "The mass at which the thrust ends.", above=0)
    gimbal_arm_m: float = number("m", "How far the gimbal is behind the centre of mass, ℓ.", above=0)
    isp_s: float = number("s", "The specific impulse.", above=0)
    divergence_rate_per_s: float = number("1/s", "a, in the unstable aerodynamic moment J·a²·tilt.", 0.0, at_least=0)
    gravity_m_s2: float = number("m/s^2", "Gravity.", 9.81, at_least=0)
    landing_speed_m_s: float = number("m/s", "The largest speed that counts as `landed`.", 2.0, at_least=0)
    landing_tilt_rad: float = number("rad", "The largest tilt that counts as `landed`.", 0.1, at_least=0)
    ground: bool = key("Whether there is a ground at altitude 0.", True)

    event_names: ClassVar[tuple[str, ...]] = ("liftoff_s", "burnout_s", "touchdown_s")
    speed_names: ClassVar[tuple[str, ...]]
    spin_names: ClassVar[tuple[str, ...]]

    @abstractmethod
    def pose(self, initial: Mapping[str, Expr]) -> State:
        """Position, attitude and their rates, from signals."""

    @abstractmethod
    def flight_rates(self, state: State, loads: Loads, thrust_n: Expr) -> State: ...

    @abstractmethod
    def tilt_rad(self, state: State) -> Expr: ...

    @abstractmethod
    def pitch_inertia_kg_m2(self) -> Expr: ...

    def check(self) -> None:
        require(self.dry_mass_kg <= self.mass_kg, "dry_mass_kg", "this is above mass_kg, which includes it. Lower it.")

    def check_start(self, initial: Mapping[str, Expr]) -> None:
        if self.ground:
            require(initial.get(ALTITUDE, 0.0) >= 0, ALTITUDE, "this is below the ground. Give 0 or more.")
        if MASS in initial:
            require(initial[MASS] >= self.dry_mass_kg, MASS, "this is below dry_mass_kg. Give at least that.")

    def engine_units(self) -> UnitsByName:
        return {MASS: "kg", "thrust_n": "N", "propellant_flow_kg_s": "kg/s", "pitch_authority_per_s2": "1/s^2"}

    def start(self, initial: Mapping[str, Expr]) -> State:
        state = self.pose(initial) | {MASS: initial.get(MASS, self.mass_kg)}
        is_aloft = any_of(not self.ground, state[ALTITUDE] > 0, state[CLIMB] < 0)
        events_s = {
            "liftoff_s": select(any_of(is_aloft, state[CLIMB] <= 0), math.inf, 0.0),
            "burnout_s": select(state[MASS] <= self.dry_mass_kg, 0.0, math.inf),
            "touchdown_s": math.inf,
        }
        return state | events_s | {"resting": all_of(negation(is_aloft), state[CLIMB] <= 0), "has_left": is_aloft}

    def thrust_n(self, state: State, loads: Loads) -> Expr:
        """An engine cannot pull."""
        return select(state["burnout_s"] < math.inf, 0.0, clip(loads.inputs["engine"], 0.0, None))

    def _flow_kg_s(self, thrust_n: Expr) -> Expr:
        return thrust_n * reciprocal(self.isp_s * STANDARD_GRAVITY_M_S2)

    def engine_signals(self, state: State, loads: Loads) -> dict[str, Expr]:
        thrust_n = self.thrust_n(state, loads)
        authority = thrust_n * (self.gimbal_arm_m / self.pitch_inertia_kg_m2())
        return dict(
            zip(self.engine_units(), (state[MASS], thrust_n, self._flow_kg_s(thrust_n), authority), strict=True)
        )

    def rates(self, state: State, loads: Loads) -> State:
        thrust_n = self.thrust_n(state, loads)
        flight, is_over = self.flight_rates(state, loads, thrust_n), state["touchdown_s"] < math.inf
        is_held = any_of(is_over, all_of(state["resting"], flight[CLIMB] <= 0))
        rates = {name: select(is_held, 0.0, rate) for name, rate in flight.items()}
        return rates | {MASS: select(is_over, 0.0, -self._flow_kg_s(thrust_n))}

    def modes(self, state: State) -> list[Expr]:
        return [state["resting"], state["burnout_s"], state["touchdown_s"]]

    def confine(self, state: State, clock: Clock) -> State:
        burns_out = all_of(state[MASS] <= self.dry_mass_kg, state["burnout_s"] == math.inf)
        state = state | {
            MASS: clip(state[MASS], self.dry_mass_kg, None),
            "burnout_s": select(burns_out, clock.time_s, state["burnout_s"]),
        }
        if not self.ground:
            return state
        is_down = all_of(state[ALTITUDE] <= 0, state[CLIMB] <= 0)
        rests = all_of(is_down, negation(state["has_left"]))
        lands = all_of(is_down, state["has_left"], state["touchdown_s"] == math.inf)
        stilled = {name: select(rests, 0.0, state[name]) for name in (*self.speed_names, *self.spin_names)}
        on_the_ground = {
            ALTITUDE: clip(state[ALTITUDE], 0.0, None),
            "resting": rests,
            "has_left": any_of(state["has_left"], state[ALTITUDE] > LIFTOFF_HEIGHT_M),
            "liftoff_s": select(rests, math.inf, select(state["resting"], clock.time_s, state["liftoff_s"])),
            "touchdown_s": select(lands, clock.time_s, state["touchdown_s"]),
        }
        return state | stilled | on_the_ground

    def turn_rate_rad_s(self, state: State) -> Expr:
        return total(ca.fabs(state[name]) for name in self.spin_names)

    def judge(self, memory: State, row: Row) -> Judgement:
        state = row.state
        is_slow = total(state[name] ** 2 for name in self.speed_names) <= self.landing_speed_m_s**2
        is_gentle = all_of(is_slow, self.tilt_rad(state) <= self.landing_tilt_rad)
        is_over = state["touchdown_s"] < math.inf
        status = select(is_over, select(is_gentle, Status.landed.value, Status.crashed.value), Status.completed.value)
        return Judgement(status, is_over, {name: state[name] for name in self.event_names})

    def setpoints(self, initial: Mapping[str, Expr]) -> dict[str, Expr]:
        return {ALTITUDE: initial.get(ALTITUDE, 0.0)}

    def trim_state(self, initial: Mapping[str, Expr]) -> State:
        kept = {name: initial[name] for name in (ALTITUDE, MASS) if name in initial}
        return self.start(kept) | {"has_left": 1.0, "burnout_s": math.inf, "resting": 0.0}

    def trim_inputs(self, state: State) -> dict[str, Expr]:
        return super().trim_inputs(state) | {"engine": state[MASS] * self.gravity_m_s2}
