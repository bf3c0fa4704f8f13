"""An actuator's gain and phase, with a curve for each amplitude."""

import math
from typing import TYPE_CHECKING

import numpy as np

from actsim.analysis.bode import FrequencyResponses
from actsim.plots.canvas import colour, label, new_figure, plain
from actsim.plots.step import MOST_NAMED, nested_line
from actsim.results.explanation import quantity

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw(result: FrequencyResponses) -> "Figure":
    summary = result.summary
    figure, grid = new_figure(2, title=f"{summary['name']}: {summary['actuator']} under sines", sharex=True)
    gain_axes, phase_axes = grid[:, 0]
    order = np.argsort(result.frequency_rad_s)
    frequencies = result.frequency_rad_s[order]
    for index, each in enumerate(summary["bandwidths"]):
        name, bandwidth = quantity(each["amplitude"], summary["command_unit"]), each["bandwidth_rad_s"]
        name += f"\nbandwidth {quantity(bandwidth, 'rad/s', 3)}" if bandwidth else ""
        gain_db = [20 * math.log10(gain) if gain > 0 else math.nan for gain in result.gain[index, order]]
        style = nested_line(index, len(result.amplitudes)) | {"marker": "o", "markersize": 3.5}
        gain_axes.plot(frequencies, gain_db, label=plain(name) if index < MOST_NAMED else None, **style)
        phase_axes.plot(frequencies, result.phase_deg[index, order], **style)
        if bandwidth and frequencies[0] <= bandwidth <= frequencies[-1]:
            gain_axes.axvline(bandwidth, color=colour(index), linewidth=0.8, linestyle=":")
    per_command = (
        "" if summary["unit"] == summary["command_unit"] else f" of {summary['unit']}/{summary['command_unit']}"
    )
    gain_axes.set_ylabel(label("Gain", f"dB{per_command}"))
    phase_axes.set(xscale="log", xlabel=label("Frequency", "rad/s"), ylabel=label("Phase", "deg"))
    figure.legend(title="Amplitude", fontsize=9, frameon=False, loc="outside right center", labelspacing=0.9)
    return figure
