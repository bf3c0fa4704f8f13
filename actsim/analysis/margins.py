"""`actsim.margins`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from actsim.analysis.arguments import read_time_s
from actsim.analysis.caveats import left_out, warnings_of
from actsim.analysis.limit_cycle import cycles_of
from actsim.analysis.linearization import NO_DERIVATIVE
from actsim.analysis.loop_gain import Edge, LoopGain, is_stable, loop_gains
from actsim.analysis.network import Network
from actsim.analysis.small_signal import SmallSignal
from actsim.analysis.spectrum import Complexes, Spectrum, common_period_rows, neutral_growth
from actsim.config.config import scenario_of
from actsim.config.loader import ConfigSource, load
from actsim.errors import InputError
from actsim.loop.plant import VEHICLE
from actsim.modelling.tape import Floats
from actsim.planning import prepare

_FIGURES = (
    "gain_margin_up",
    "gain_margin_up_rad_s",
    "gain_margin_down",
    "gain_margin_down_rad_s",
    "phase_margin_deg",
    "crossover_rad_s",
    "delay_margin_s",
    "limit_cycle",
    "threshold_cycle",
)


@dataclass(frozen=True, eq=False, repr=False)
class Margins:
    """What `actsim.margins` returns. `summary` holds what `--json` prints."""

    summary: dict[str, Any]
    frequency_rad_s: dict[str, Floats]
    loop_gain: dict[str, Complexes]
    """L at those frequencies, for each actuator through which feedback passes."""

    @property
    def stable(self) -> bool:
        return bool(self.summary["stable"])

    def __repr__(self) -> str:
        return f"<actsim.Margins {self.summary['name']!r}: {'stable' if self.stable else 'unstable'}>"


def margins(
    config: ConfigSource, *, at_s: float | str | None = None, overrides: Mapping[str, Any] | None = None
) -> Margins:
    """The margins of the loop broken at each actuator, about its trim or about where its run is at `at_s`."""
    time_s, loaded = read_time_s(at_s), load(config, overrides)
    if scenario_of(loaded).controller is None:
        raise InputError("this config has no controller, so no loop. Add one, or study an actuator with actsim bode.")
    loop = SmallSignal(prepare(loaded), time_s)
    parts, names = loop.network.parts(), loop.traced.scenario.driven()
    if not all(np.isfinite(part.terms["gain"]).all() for part in parts):
        raise InputError(NO_DERIVATIVE)
    unstable = [part for part in parts if not is_stable(part)]
    gains = {
        gain.name: gain
        for part in parts
        if (inside := [name for name in names if ("sent", name) in part.keys])
        for gain in loop_gains(part, inside)
    }
    summary = {
        "schema_version": 1,
        "name": loaded.name,
        "at_s": loop.operating.time_s,
        "stable": not unstable,
        "loops": {name: _figures(loop, name, gains.get(name), unstable) for name in names},
        "unregulated": _unregulated(loop, parts),
        "left_out": left_out(loop),
        "warnings": [*warnings_of(loop), *_doubts(parts, unstable, [name for name in names if name not in gains])],
    }
    frequencies = {name: gains[name].frequency_rad_s for name in names if name in gains}
    return Margins(summary, frequencies, {name: gains[name].values for name in frequencies})


def _figures(loop: SmallSignal, name: str, gain: LoopGain | None, unstable: list[Network]) -> dict[str, Any]:
    figures: dict[str, Any] = {"stable": not unstable, **dict.fromkeys(_FIGURES)}
    figures["command_unit"] = loop.traced.plant.actuators[name].units.command
    if unstable:
        figures["delay_margin_s"] = 0.0
    if gain is None:
        return figures
    is_to_blame = [("sent", name) in part.keys for part in unstable]
    if crossovers := gain.crossovers():
        worst = min(crossovers, key=lambda each: abs(math.remainder(each.lag_rad, math.tau)))
        margin_deg = math.degrees(abs(math.remainder(worst.lag_rad, math.tau)))
        figures["crossover_rad_s"] = worst.frequency_rad_s
        if not unstable:
            figures["phase_margin_deg"] = margin_deg
            figures["delay_margin_s"] = min(each.lag_rad / each.frequency_rad_s for each in crossovers)
        elif any(is_to_blame):
            figures["phase_margin_deg"] = -margin_deg
    if not unstable:
        edges = gain.edges()
        figures |= _gain_margin("up", next((gain.exact(each) for each in edges if each.factor > 1), None))
        figures |= _gain_margin("down", next((gain.exact(each) for each in edges[::-1] if each.factor <= 1), None))
    elif all(is_to_blame) and (edge := gain.stabilising_edge()):
        figures |= _gain_margin("up" if edge.factor < 1 else "down", edge)
    return figures | cycles_of(loop, gain)


def _gain_margin(side: str, edge: Edge | None) -> dict[str, float]:
    return (
        {f"gain_margin_{side}": float(edge.factor), f"gain_margin_{side}_rad_s": edge.frequency_rad_s} if edge else {}
    )


def _is_open(part: Network) -> bool:
    return all(kind != "sent" for kind, _ in part.keys)


def _unregulated(loop: SmallSignal, parts: list[Network]) -> list[str]:
    """The vehicle's states that no loop reaches, and that do not return by themselves."""
    slowest_decay = -neutral_growth(loop.network.dt_s)
    adrift = [
        key for part in parts if _is_open(part) and Spectrum(part).unstable_modes(slowest_decay) for key in part.keys
    ]
    return [name for name in loop.plant.state[VEHICLE] if ("plant", name) in adrift]


def _doubts(parts: list[Network], unstable: list[Network], idle: list[str]) -> list[str]:
    found = []
    for part in filter(_is_open, unstable):
        states = ", ".join(name for kind, name in part.keys if (kind, name) in part.states) or "the delay prediction"
        found.append(f"an unstable mode lies outside every actuator's loop, in {states}.")
    if idle:
        found.append(
            f"no feedback passes through {', '.join(idle)} at this point, so there are no margins to give. "
            "A zero gain, a limit in the controller, a fault, or a rocket on the ground can cause that."
        )
    if any(common_period_rows(part) is None for part in parts):
        found.append(
            "the update and sample periods repeat too seldom to be followed exactly, so each counts as its mean "
            "delay. Make them multiples of each other and of dt_s."
        )
    return found
