"""Chooses what the plot of a run shows of its vehicle and of each actuator."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from actsim.actuators.base import Actuator
from actsim.actuators.reaction_wheel import ReactionWheel
from actsim.modelling.limits import Bounds
from actsim.modelling.tape import Tape, value_of
from actsim.plots.panels import Bound, Panel, Trace
from actsim.plots.recording import Recording
from actsim.results.explanation import percent
from actsim.vehicles.cart_pendulum import CartPendulum

_MAIN_SIGNALS = {
    "planar_rocket": ["altitude_m", "x_m", "pitch_rad"],
    "rocket": ["altitude_m", "north_m", "east_m", "tilt_rad"],
    "multirotor": ["north_m", "east_m", "down_m", "roll_rad", "pitch_rad", "yaw_rad"],
}
_LEAST_POSE_SPAN = 2e-3
"""In metres or radians. On a scale of its own, a nanometre would look like motion."""
_MOST_OWN_SIGNALS = 6
_MOST_LINKS_APART = 3


def vehicle_panels(recording: Recording) -> list[Panel]:
    """The vehicle's main signals, then whatever else has a reference, a sensor or a requirement."""
    scenario, vehicle = recording.scenario, recording.scenario.body
    signals = list(vehicle.signal_units())
    main = _MAIN_SIGNALS.get(getattr(vehicle, "type", ""), signals[:_MOST_OWN_SIGNALS])
    grouped = []
    if isinstance(vehicle, CartPendulum):
        main, angles = signals[:1], vehicle.angle_names()
        if len(angles) <= _MOST_LINKS_APART:
            main += angles
        else:
            grouped = [Panel("link angles", "", "rad", [Trace(name, "actual") for name in angles])]
    judged = [name for name in signals if _required(recording, name)]
    cone = ["gimbal_tilt_rad"] if _cone_rad(recording) else []
    names = dict.fromkeys([*main, *cone, *scenario.reference, *scenario.sensors, *judged])
    return [*(_signal_panel(recording, name) for name in names), *grouped, *_disturbance_panels(recording)]


def _unit(recording: Recording, column: str) -> str | None:
    unit: str | None = recording.summary["signals"][column]["unit"]
    return unit


def _signal_panel(recording: Recording, name: str) -> Panel:
    vehicle = recording.scenario.vehicle
    traces = [Trace(f"reference.{name}", "asked")]
    traces += [Trace(f"plan.{name}", "asked")] * (name in recording.scenario.body.signal_units())
    traces += [Trace(f"sensor.{name}", "sensed", True), Trace(name, "actual")]
    present = [trace for trace in traces if trace.column in recording.columns]
    bounds = _required(recording, name)
    if isinstance(vehicle, CartPendulum) and name == "cart_position_m":
        bounds += [Bound(side * vehicle.rail.half_travel_m) for side in (-1, 1)]
    if name == "gimbal_tilt_rad" and (cone_rad := _cone_rad(recording)):
        bounds.append(Bound(cone_rad))
    least_span = _LEAST_POSE_SPAN if name in _MAIN_SIGNALS.get(getattr(vehicle, "type", ""), ()) else 0.0
    return Panel(name, "", _unit(recording, name), present, bounds, least_span=least_span)


def _cone_rad(recording: Recording) -> float | None:
    return getattr(recording.scenario.vehicle, "gimbal_limit_rad", None)


def _disturbance_panels(recording: Recording) -> Iterator[Panel]:
    """Those of one known unit share a panel."""
    groups: dict[str, list[str]] = {}
    for column in (f"disturbance.{name}" for name in recording.scenario.disturbances):
        groups.setdefault(_unit(recording, column) or column, []).append(column)
    for columns in groups.values():
        title = columns[0] if len(columns) == 1 else "disturbances"
        yield Panel(title, "", _unit(recording, columns[0]), [Trace(column, "actual") for column in columns])


def _required(recording: Recording, column: str) -> list[Bound]:
    """The levels that requirements keep a column within."""
    bounds = []
    for each in recording.summary["requirements"]:
        levels = {
            f"signals.{column}.max": [each["max"]],
            f"signals.{column}.min": [each["min"]],
            f"signals.{column}.peak": [] if each["max"] is None else [-each["max"], each["max"]],
        }.get(each["path"], [])
        bounds += [Bound(level, "required", each["from_s"], each["until_s"]) for level in levels if level is not None]
    return bounds


class _Limits(NamedTuple):
    command: list[Bound]
    output: list[Bound]
    rate: list[Bound]


def _limits(actuator: Actuator) -> _Limits:
    def levels(bounds: Bounds, shift: float = 0.0) -> list[Bound]:
        return [Bound(value_of(each) + shift) for each in bounds if each is not None]

    with Tape().recording() as tape:
        traced = tape.lift(actuator)
        output = levels(traced.output_bounds(), actuator.bias)
        return _Limits(levels(traced.command_bounds()), output, levels(traced.rate_bounds()))


def actuator_panels(recording: Recording, name: str, is_detailed: bool) -> list[Panel]:
    """Its output; its command, where that is another quantity; and in detail, its rate and momentum."""
    actuator = recording.scenario.actuators[name]
    limits, units = _limits(actuator), actuator.units

    def panel(title: str, quantity: str, traces: list[Trace], bounds: list[Bound]) -> Panel:
        column = traces[-1].column
        all_bounds = bounds + _required(recording, column)
        return Panel(title, quantity, _unit(recording, column), traces, all_bounds, f"{name}.clipped")

    is_mapped = units.command != units.output or getattr(actuator, "command_map", None) is not None
    request, demand = Trace(f"{name}.request", "asked", True), Trace(f"{name}.demand", "asked", True)
    # A request is recorded within the limits, so the demand is shown instead wherever it means the same.
    shows_request = request.column in recording.columns and (is_mapped or not actuator.drive_law_takes_any_request)
    asked = [request] if shows_request else [] if is_mapped else [demand]
    title = _headline(name, actuator, recording.summary["actuators"][name]["clipping"])
    panels = [panel(title, "output", [*asked, Trace(f"{name}.measured", "actual")], limits.output)]
    has_own_limits = [each.value + actuator.bias for each in limits.command] != [each.value for each in limits.output]
    if not asked or (is_detailed and (shows_request or (has_own_limits and limits.command))):
        panels.append(
            panel(f"{name} command", "command", [demand, Trace(f"{name}.command", "actual", True)], limits.command)
        )
    if is_detailed and limits.rate:
        panels.append(panel(f"{name} rate", "rate", [Trace(f"{name}.rate", "actual")], limits.rate))
    if is_detailed and isinstance(actuator, ReactionWheel):
        bounds = [Bound(side * actuator.momentum_limit_nms) for side in (-1, 1)]
        panels.append(panel(f"{name} momentum", "momentum", [Trace(f"{name}.momentum_nms", "actual")], bounds))
    return panels


def _headline(name: str, actuator: Actuator, clipping: dict[str, Any]) -> str:
    clips = ", ".join(f"{limit} {percent(share)}" for limit, share in clipping.items() if share and limit != "any")
    told = [f"{fault.type} at {fault.at_s:g} s" for fault in actuator.faults[:2]] + [f"clipped: {clips}"] * bool(clips)
    return f"{name} ({'; '.join(told)})" if told else name
