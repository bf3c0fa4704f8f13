"""A vehicle's exact Jacobians about its trim."""

from collections.abc import Mapping
from dataclasses import dataclass

import casadi as ca

from actsim.modelling.state_space import StateSpace
from actsim.modelling.symbols import Expr, State, column, entries, symbols_like
from actsim.modelling.timeline import Clock
from actsim.vehicles.base import Loads, Vehicle


@dataclass(frozen=True)
class Linearised:
    """The system runs from the inputs, through the coordinates, to the signals; the other fields are their trims."""

    system: StateSpace
    coordinates: State
    inputs: dict[str, Expr]
    signals: dict[str, Expr]
    drift: Expr
    """The coordinates' rates at the trim, which are zero if it is one."""


def linearise(vehicle: Vehicle, initial: Mapping[str, Expr], dt_s: Expr) -> Linearised:
    trim = vehicle.trim_state(initial)
    at_trim, trim_inputs = vehicle.coordinates(trim), vehicle.trim_inputs(trim)
    coordinates, inputs = symbols_like(at_trim), symbols_like(vehicle.input_units())
    x, u = column(coordinates.values()), column(inputs.values())
    loads = Loads(inputs, {}, Clock.at(0.0, dt_s))
    state = vehicle.state_at(coordinates, trim)
    rates, signals = vehicle.rates(state, loads), vehicle.signals(state, loads, {})

    free = symbols_like(rates)
    moving = column(free.values())
    coordinate_rates = ca.jtimes(column(vehicle.coordinates(state | free).values()), moving, column(rates.values()))
    x_rate = ca.substitute(coordinate_rates, moving, column(state[name] for name in rates))

    y = column(signals.values())
    point = column([*at_trim.values(), *(trim_inputs[name] for name in inputs)])
    slopes = [ca.jacobian(result, argument) for result in (x_rate, y) for argument in (x, u)]
    *matrices, drift, values = ca.substitute([*slopes, x_rate, y], [ca.vertcat(x, u)], [point])
    return Linearised(
        StateSpace(*matrices), at_trim, trim_inputs, dict(zip(signals, entries(values), strict=True)), drift
    )
