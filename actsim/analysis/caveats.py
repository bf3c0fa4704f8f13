"""What a linearisation leaves out, and when its operating point is in doubt."""

from collections.abc import Iterator

import numpy as np

from actsim.analysis.small_signal import SmallSignal
from actsim.config.config import scenario_of
from actsim.loop.plant import VEHICLE
from actsim.modelling.symbols import clip

_LIMIT_KEYS = (
    "rate_limit",
    "rate_limit_down",
    "position_limit",
    "position_min",
    "position_max",
    "command_min",
    "command_max",
    "max_force_n",
    "force_limit_n",
    "voltage_limit_v",
    "current_limit_a",
    "torque_limit_nm",
    "momentum_limit_nms",
)
SMALL_EFFECTS = ("pwm", "resolution", "deadband", "error_deadband", "minimum_on", "backlash")


def left_out(loop: SmallSignal) -> list[str]:
    """The keys of the config whose effect a linear model cannot have."""
    scenario, found = scenario_of(loop.traced.config), []
    for name, actuator in scenario.actuators.items():
        keys = [key for key in _LIMIT_KEYS if getattr(actuator, key, None) is not None]
        keys += [key for key in SMALL_EFFECTS if getattr(actuator, key, None)]
        found += [f"actuators.{name}.{key}" for key in keys]
        for index, fault in enumerate(loop.traced.plant.actuators[name].faults):
            found += [] if loop.point.number(fault.is_active(loop.clock)) else [f"actuators.{name}.faults.{index}"]
    for name, sensor in scenario.sensors.items():
        found += [f"sensors.{name}.{key}" for key in ("noise_std", "bias", "resolution") if getattr(sensor, key)]
    found += ["vehicle.gimbal_limit_rad"] if getattr(scenario.vehicle, "gimbal_limit_rad", None) else []
    for name, each in getattr(scenario.controller, "loops", {}).items():
        limits = [key for key in ("output_min", "output_max") if getattr(each, key) is not None]
        found += [f"controller.loops.{name}.{key}" for key in limits]
    if loop.is_at_trim:
        found += [f"disturbances.{name}" for name, each in scenario.disturbances.items() if not each.reads_signals]
    return found


def warnings_of(loop: SmallSignal) -> list[str]:
    with loop.traced.tracing():
        own = [*_beyond_limits(loop), *(_off_trim(loop) if loop.is_at_trim else ())]
    return [*loop.traced.warnings(), *own]


def _beyond_limits(loop: SmallSignal) -> Iterator[str]:
    for name, actuator in loop.traced.plant.actuators.items():
        command = loop.plant.commands[name] if loop.is_at_trim else loop.demands.get(name, loop.plant.commands[name])
        output = loop.plant.instant.outputs[name] - actuator.bias
        pairs = ((command, actuator.command_bounds()), (output, actuator.output_bounds()))
        for (value, bounds), unit in zip(pairs, actuator.units, strict=True):
            wanted, allowed = loop.point.numbers([value, clip(value, *bounds)])
            if abs(wanted - allowed) > 1e-6 * (1 + abs(allowed)):
                yield (
                    f"{name} needs {wanted:.4g} {unit} here, beyond its limit of {allowed:.4g}. "
                    "The linear model takes it to be free to move, which it is not."
                )
                break


def _off_trim(loop: SmallSignal) -> Iterator[str]:
    plant, point = loop.plant, loop.point
    sizes = np.abs(np.hstack(plant.slopes)) @ np.abs(point.numbers([*plant.variables, *plant.commands.values()]))
    for (owner, name), rate, size in zip(plant.keys, point.numbers(plant.rates), sizes, strict=True):
        if abs(rate) > 1e-3 * size + 1e-6:
            state = name if owner == VEHICLE else f"{owner}.{name}"
            yield f"the trim is no equilibrium: {state} changes by {rate:.3g} a second. Use --at to follow the run."
            return
    for name, demand in loop.demands.items():
        given, needed = point.numbers([demand, plant.commands[name]])
        if abs(needed) > 1e-6 and abs(given - needed) > 0.02 * abs(needed):
            yield (
                f"at the trim, {name} is commanded {given:.4g} and needs {needed:.4g}, so the loop would rest "
                "elsewhere. Add the difference under commands, or use --at."
            )
            return
