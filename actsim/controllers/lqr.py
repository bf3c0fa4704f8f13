from typing import ClassVar, Literal

import casadi as ca
import numpy as np

from actsim.controllers.base import Action, Controller, Law, Model, View, Wiring, check_name
from actsim.modelling import linalg
from actsim.modelling.riccati import lqr_gain
from actsim.modelling.spec import key, number
from actsim.modelling.symbols import Expr, State, column, dot, entries, is_finite, wrap_angle
from actsim.modelling.tape import array_of, decide, derive, require, warn
from actsim.vehicles.base import Vehicle
from actsim.vehicles.linearise import Linearised, linearise


class Regulator(Controller):
    """The weights and the design of a linear-quadratic regulator about the vehicle's trim."""

    state_weights: dict[str, float] | None = number(
        "1",
        "By signal; those left out get none. A weight on `NAME.measured` puts that actuator's lag into the design.",
        None,
        at_least=0,
    )
    input_weights: dict[str, float] = number("1", "By actuator, on its request.", {}, above=0)
    predict_delay: bool = key("Act on the state that the waiting commands will lead to.", True)

    is_model_based: ClassVar[bool] = True

    def check_wiring(self, wiring: Wiring) -> None:
        if require(bool(wiring.vehicle.input_units()), "type", "this controller needs a vehicle. Add one."):
            weighable = [*wiring.vehicle.signal_units(), *(f"{name}.measured" for name in wiring.actuators)]
            for name in self.state_weights or {}:
                check_name(("state_weights", name), name, "signal", weighable)
            for name in self.input_weights:
                check_name(("input_weights", name), name, "actuator", [*wiring.actuators, *wiring.vehicle.groups()])

    def signal_weights(self, vehicle: Vehicle) -> dict[str, Expr]:
        return dict(vehicle.default_weights()[0] if self.state_weights is None else self.state_weights)

    def request_weights(self, vehicle: Vehicle) -> dict[str, Expr]:
        weights: dict[str, Expr] = dict.fromkeys(vehicle.input_units(), vehicle.default_weights()[1])
        for group, names in vehicle.groups().items():
            weights |= dict.fromkeys(names if group in self.input_weights else (), self.input_weights.get(group))
        return {name: self.input_weights.get(name, weight) for name, weight in weights.items()}

    def regulate(self, model: Model) -> Law:
        vehicle = model.vehicle
        plant = linearise(vehicle, model.initial, model.dt_s)
        weights, inputs = self.signal_weights(vehicle), list(vehicle.input_units())
        lags_s = {
            name: lag_s
            for name in inputs
            if f"{name}.measured" in weights and decide((lag_s := model.actuators[name].response_lag_s()) > 0)
        }
        gains = self._gains(vehicle, plant, lags_s)
        followed = [name for name in model.references if name in plant.signals]
        offsets = _equilibrium_offsets(plant, followed)

        def act(_: State, view: View) -> Action:
            moves = column(view.target(name).value - plant.signals[name] for name in followed)
            shifts = entries(offsets @ moves) if followed else [0.0] * (len(plant.coordinates) + len(inputs))
            trims = [*plant.coordinates.items(), *((name, plant.inputs[name]) for name in inputs)]
            goals = [trim + shift for (_, trim), shift in zip(trims, shifts, strict=True)]
            held = dict(zip(inputs, goals[len(plant.coordinates) :], strict=True))
            errors = []
            for (name, value), goal in zip(vehicle.coordinates(view.state).items(), goals, strict=False):
                error = value - (view.target(name).value if name in followed else goal)
                errors.append(wrap_angle(error) if name in vehicle.angle_names() else error)
            errors += [view.actuators[name].output - held[name] for name in lags_s]
            return Action(
                requests={name: held[name] - dot(entries(gains[row, :]), errors) for row, name in enumerate(inputs)}
            )

        return Law(act, predicts=self.predict_delay)

    def _gains(self, vehicle: Vehicle, plant: Linearised, lags_s: dict[str, Expr]) -> Expr:
        weights, inputs = self.signal_weights(vehicle), list(vehicle.input_units())
        order, size = plant.system.order, plant.system.order + len(lags_s)
        a, b, q = ca.SX(size, size), ca.SX(size, len(inputs)), ca.SX(size, size)
        a[:order, :order], b[:order, :] = plant.system.a, plant.system.b
        for row, name in enumerate(plant.signals):
            if name in weights:
                q[:order, :order] += weights[name] * plant.system.c[row, :].T @ plant.system.c[row, :]
        for row, (name, lag_s) in enumerate(lags_s.items(), start=order):
            index = inputs.index(name)
            a[:order, row], b[:order, index] = plant.system.b[:, index], 0
            a[row, row], b[row, index], q[row, row] = -1 / lag_s, 1 / lag_s, weights[f"{name}.measured"]
        if not require(size > 0, "type", "this vehicle has no state to regulate. Use pid or equations."):
            return ca.SX(len(inputs), 0)
        gains = derive(
            lqr_gain, [a, b, q, ca.diag(column(self.request_weights(vehicle).values()))], (len(inputs), size)
        )
        smooth = (
            "the vehicle or a weighted signal has no derivative at the trim. Weigh other signals, or move the trim."
        )
        if require(is_finite(ca.sumsqr(a) + ca.sumsqr(b) + ca.sumsqr(q)), "", smooth):
            fix = "Check that the inputs can move every unstable state there, and give those states a weight."
            require(is_finite(ca.sumsqr(gains)), "", f"no gains stabilise this vehicle about its trim. {fix}")
        drifts = np.abs(array_of(plant.drift)).ravel()
        if drifts.size and drifts.max() > 1e-5 * max(1, np.abs(array_of(plant.system.a)).max()):
            name = list(plant.coordinates)[drifts.argmax()]
            warn("", f"the trim is no equilibrium: {name} changes by {drifts.max():.3g} a second there. Check `trim`.")
        return gains


def _equilibrium_offsets(plant: Linearised, followed: list[str]) -> Expr:
    """How far the coordinates and the inputs move from their trim, per unit of each followed signal."""
    if not followed:
        return None
    a, b, c, d = plant.system
    rows = [list(plant.signals).index(name) for name in followed]
    equations = ca.blockcat(a, b, c[rows, :], d[rows, :])
    return derive(linalg.pinv, [equations], equations.shape[::-1])[:, plant.system.order :]


class Lqr(Regulator):
    """request = trim − K·(state − goal), with K from the continuous Riccati equation at the vehicle's trim."""

    type: Literal["lqr"] = "lqr"

    def design(self, model: Model) -> Law:
        return self.regulate(model)
