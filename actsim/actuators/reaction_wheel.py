from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import casadi as ca

from actsim.actuators.base import Drive, Switch, Units, approach
from actsim.actuators.force_lag import PlainLag
from actsim.modelling.limits import Bounds, Limits, WithinStep
from actsim.modelling.spec import number
from actsim.modelling.symbols import Expr, State, all_of, any_of, clip, select
from actsim.modelling.tape import require


class ReactionWheel(PlainLag):
    """τ·T' = u − T and h' = T. At the momentum limit it gives no torque in the direction that filled it."""

    type: Literal["reaction_wheel"] = "reaction_wheel"
    torque_limit_nm: float = number("N*m", "The largest torque.", above=0)
    momentum_limit_nms: float = number("N*m*s", "The most momentum that it stores.", above=0)
    initial_momentum_nms: float = number("N*m*s", "The momentum h at the start.", 0.0)

    extra_limits: ClassVar[tuple[str, ...]] = ("momentum",)
    integrates_its_output: ClassVar[bool] = True

    @classmethod
    def units_in(cls, keys: Mapping[str, Any]) -> Units:
        return Units("N*m", "N*m")

    def check(self) -> None:
        is_inside = ca.fabs(self.initial_momentum_nms) <= self.momentum_limit_nms
        require(is_inside, "initial_momentum_nms", "this is beyond momentum_limit_nms. Give a value within it.")

    def extra_units(self) -> dict[str, str | None]:
        return {"momentum_nms": "N*m*s"}

    def extra_signals(self, state: State, drive: Drive) -> dict[str, Expr]:
        return {"momentum_nms": state["momentum"]}

    def command_bounds(self) -> Bounds:
        return -self.torque_limit_nm, self.torque_limit_nm

    def state_at(self, output: Expr) -> State:
        return self.confine(super().state_at(output) | {"momentum": self.initial_momentum_nms})

    def rates(self, state: State, drive: Drive, limits: Limits) -> State:
        return super().rates(state, drive, limits) | {"momentum": self.output(state, drive, limits)}

    def output(self, state: State, drive: Drive, limits: Limits) -> Expr:
        torque = super().output(state, drive, limits) * drive.strength
        below, above = all_of(state["full"] < 0, torque < 0), all_of(state["full"] > 0, torque > 0)
        limits.note("momentum", below, above)
        return limits.effect(torque, select(any_of(below, above), 0.0, torque))

    def switches(self, state: State, drive: Drive) -> list[Switch]:
        """Where it fills up, and where a full one starts to empty."""
        torque = super().output(state, drive, WithinStep()) * drive.strength
        growth = super().rates(state, drive, WithinStep()).get("output", 0.0) * drive.strength
        switches = [(state["full"] * torque, -state["full"] * growth)] if self.lags else []
        for sign in (-1, 1):
            gap = self.momentum_limit_nms - sign * state["momentum"]
            switches.append(approach(gap, sign * torque, sign * growth))
        return switches

    def confine(self, state: State) -> State:
        """`full` is fixed for a substep, so that the torque does not jump between its stages."""
        limit = self.momentum_limit_nms
        momentum = clip(state["momentum"], -limit, limit)
        return state | {"momentum": momentum, "full": select(ca.fabs(momentum) >= limit, ca.sign(momentum), 0.0)}
