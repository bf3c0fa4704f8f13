"""An actuator's step responses: as they are, and each scaled to its own size."""

from typing import TYPE_CHECKING, Any

import numpy as np

from actsim.analysis.step import StepResponses
from actsim.plots.canvas import GREY, colour, label, new_figure, plain
from actsim.results.explanation import quantity

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_NAMED = 8


def nested_line(index: int, count: int) -> dict[str, Any]:
    """Small amplitudes often give the very same curve. Each is thinner than the last, so that all of them show."""
    return {"color": colour(index), "linewidth": 1.3 + min(1.4, 4 / count) * (count - 1 - index)}


def draw(result: StepResponses) -> "Figure":
    summary = result.summary
    figure, grid = new_figure(2, title=f"{summary['name']}: steps of {summary['actuator']}", sharex=True)
    actual, scaled = grid[:, 0]
    start = summary["initial_output"]
    for index, (figures, time_s, output) in enumerate(zip(summary["steps"], result.time_s, result.output, strict=True)):
        name = quantity(figures["size"], summary["command_unit"]) + (
            ", rate limited" if figures["rate_limited"] else ""
        )
        style = nested_line(index, len(result.sizes))
        actual.plot(time_s, output, **style, label=plain(name) if index < MOST_NAMED else None)
        if figures["t63_s"] is not None:
            scaled.plot(time_s, 100 * (output - start) / (figures["final"] - start), **style)
    for level in (100 * (1 - np.exp(-1)), 95):
        scaled.axhline(level, color=GREY, linewidth=0.8, linestyle=":")
        scaled.text(1, level, f"{level:.0f}%", transform=scaled.get_yaxis_transform(), ha="right", va="top", color=GREY)
    settling_s = [each["settling_s"] for each in summary["steps"]]
    scaled.set_xlim(0, 1.5 * max(settling_s) if all(settling_s) else None)
    actual.set_ylabel(label("Output", summary["unit"]))
    scaled.set(xlabel=label("Time", "s"), ylabel=label("Share of the change", "%"))
    figure.legend(title="Step", fontsize=9, frameon=False, loc="outside right center")
    return figure
