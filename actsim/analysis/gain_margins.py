"""The factors on one loop's gain between which the whole is stable."""

import math

import numpy as np

from actsim.analysis.loop_gain import Edge, LoopGain
from actsim.analysis.network import Network
from actsim.analysis.spectrum import Spectrum, is_stable

_JUST_BEYOND = 1.002


def stable_range(gain: LoopGain) -> dict[str, Edge]:
    """For a stable loop: the edge on each side that has one."""
    edges = gain.edges()
    sides = {
        "up": [each for each in edges if each.factor > 1],
        "down": [each for each in edges[::-1] if each.factor <= 1],
    }
    return {side: _exact(gain, found[0]) for side, found in sides.items() if found}


def stabilising_edge(gain: LoopGain) -> dict[str, Edge]:
    """For an unstable loop: the nearest edge beyond which it is stable. The loop is on the wrong side of that."""
    for rough in sorted(gain.edges(), key=lambda each: abs(math.log(each.factor))):
        edge = _exact(gain, rough)
        if is_stable(_scaled(gain, edge.factor * _JUST_BEYOND ** (1 if edge.factor > 1 else -1))):
            return {"down" if edge.factor > 1 else "up": edge}
    return {}


def _scaled(gain: LoopGain, factor: float) -> Network:
    return gain.spectrum.network.scaled(("sent", gain.name), factor)


def _exact(gain: LoopGain, edge: Edge) -> Edge:
    """Under a hold elsewhere in the loop, L leaves the gain of the aliases as it is. A real factor changes it too."""
    if gain.spectrum.break_of(gain.name)[1] == gain.spectrum.period_rows:
        return edge
    return _by_secant(gain, edge) or _by_bisection(gain, edge)


def _by_secant(gain: LoopGain, edge: Edge) -> Edge | None:
    """Finds the factor at which the scaled loop has its own edge at 1."""
    near = gain.angles[np.abs(gain.frequency_rad_s - edge.frequency_rad_s) < 0.25 * edge.frequency_rad_s]
    near = near if len(near) > 1 else gain.angles[:2]
    last, last_miss, factor = 1.0, edge.factor - 1, edge.factor
    for _ in range(6):
        spectrum = Spectrum(_scaled(gain, factor))
        found = LoopGain(spectrum, gain.name, near, spectrum.loop_gains([gain.name], 1j * near)[:, 0]).edges()
        if not found:
            return None
        nearest = min(found, key=lambda each: abs(each.frequency_rad_s - edge.frequency_rad_s))
        miss = factor * (nearest.factor - 1)
        if abs(miss) < 2e-4 * factor:
            return Edge(factor + miss, nearest.frequency_rad_s)
        last, last_miss, factor = factor, miss, factor - miss * (factor - last) / (miss - last_miss or 1.0)
        if factor <= 0 or (factor > 1) != (edge.factor > 1):
            return None
    return None


def _by_bisection(gain: LoopGain, edge: Edge) -> Edge:
    """Slow but sure: on the verdict itself."""
    verdict, inner, outer = is_stable(gain.spectrum.network), 1.0, edge.factor
    for _ in range(6):
        if is_stable(_scaled(gain, outer)) != verdict:
            break
        inner, outer = outer, outer * (1.5 if edge.factor > 1 else 1 / 1.5)
    else:
        return edge
    while abs(outer / inner - 1) > 4e-4:
        middle = math.sqrt(inner * outer)
        inner, outer = (middle, outer) if is_stable(_scaled(gain, middle)) == verdict else (inner, middle)
    return edge._replace(factor=math.sqrt(inner * outer))
