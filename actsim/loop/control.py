"""The controller's side of a row: what it sees, and the demands that it makes."""

from collections.abc import Mapping

import casadi as ca

from actsim.actuators.base import Feedback
from actsim.controllers.base import Action, Target, View
from actsim.engine.program import Program
from actsim.loop.plant import VEHICLE, Instant, PlantState
from actsim.loop.traced import Traced
from actsim.modelling.limits import Limits, WithinStep
from actsim.modelling.symbols import Expr
from actsim.modelling.timeline import Clock
from actsim.signals import Source


def targets_at(
    traced: Traced, sources: Mapping[str, Source], clock: Clock, signals: Mapping[str, Expr]
) -> dict[str, Target]:
    """The references and their derivatives in time, over the vehicle's setpoints."""
    targets = {name: Target(value) for name, value in traced.plant.vehicle.setpoints(traced.scenario.initial).items()}
    time_s = ca.SX.sym("t")
    for name, source in sources.items():
        value = ca.SX(source.value(clock.with_time(time_s), signals))
        rate = ca.jacobian(value, time_s)
        traced_in_time = [value, ca.densify(rate), ca.densify(ca.jacobian(rate, time_s))]
        targets[name] = Target(*ca.substitute(traced_in_time, [time_s], [ca.SX(clock.time_s)]))
    return targets


def believed_state(
    traced: Traced, true: Instant, signals: Mapping[str, Expr], readings: Mapping[str, Expr]
) -> PlantState:
    """The state of the controller's model. It sees an actuator's own state, where the two are of one kind."""
    model = traced.model_plant
    of_vehicle = {name: reading for name, reading in readings.items() if name in model.vehicle.signal_units()}
    state = {VEHICLE: model.vehicle.as_sensed(true.state[VEHICLE], signals, of_vehicle)}
    for name, device in traced.plant.devices.items():
        own, known = device.inner(true.state[name]), model.actuators[name]
        is_alike = type(known) is type(device.actuator) and own.keys() == model.start[name].keys()
        state[name] = own if is_alike else known.state_at(true.outputs[name])
    return state


def view_of(
    traced: Traced, instant: Instant, signals: Mapping[str, Expr], targets: Mapping[str, Target], program: Program
) -> View:
    """`instant` is the plant, or the controller's model of it, just before the new commands act."""
    clock = instant.loads.clock
    feedback = {}
    for name, device in instant.plant.devices.items():
        state, drive = device.inner(instant.state[name]), instant.drives[name]
        feedback[name] = Feedback(state, device.actuator.output(state, drive, WithinStep()), drive.speed, clock.time_s)
    return View(clock, program.row == 0, signals, instant.state[VEHICLE], feedback, targets, program)


def demands_of(
    traced: Traced, action: Action, view: View, limits: Mapping[str, Limits]
) -> tuple[dict[str, Expr], dict[str, Expr]]:
    """The controller's commands, and its requests within what each actuator could give."""
    commands, requests = dict(action.commands), {}
    for name, request in action.requests.items():
        known = traced.model_plant.actuators[name]
        bounding = traced.plant.actuators[name] if known.drive_law_takes_any_request else known
        requests[name] = limits[name].clip("request", request, *bounding.output_bounds())
        if name not in commands:
            wanted = request if known.drive_law_takes_any_request else requests[name]
            commands[name] = known.command_for(wanted, view.actuators[name])
    return commands, requests
