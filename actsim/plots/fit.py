"""A log beside its model: the output, the error and the command. A static curve is drawn against its input."""

from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from actsim.identify.replay import Replay, Trace
from actsim.identify.result import Fit
from actsim.plots.canvas import BLUE, GREY, ORANGE, label, new_figure, thinned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DOTS = 5000


def draw(result: Fit | Replay) -> "Figure":
    summary, log = result.summary, result.summary["log"]
    traces = {"fit": result.trace}
    if isinstance(result, Fit) and result.validation:
        traces["validation"] = result.validation
    is_static = "coefficients" in summary
    model = "static curve" if is_static else summary.get("actuator_name") or summary["actuator"]["type"]
    title = f"{PurePath(log['file']).name} against {model}"
    figure, grid = new_figure(2 if is_static else 3, len(traces), title=title, sharex="col", panel_inches=(7.0, 2.4))
    names = {role: label(role, unit) for role, unit in log["units"].items()}
    for panels, (kind, trace) in zip(grid.T, traces.items(), strict=True):
        (_draw_curve if is_static else _draw_response)(panels, trace, names)
        percent = trace.scores()["fit_percent"]
        panels[0].set_title(kind if percent is None else f"{kind} {percent:.1f}%", fontsize=10)
        panels[0].set_ylabel(names["measured"])
        panels[0].legend(fontsize=9)
        panels[1].axhline(0, color=GREY, linewidth=0.8)
        panels[1].set_ylabel(label("log less model", log["units"]["measured"]))
    return figure


def _draw_response(panels: Any, trace: Trace, names: dict[str, str]) -> None:
    output, error, command = panels
    output.plot(*thinned(trace.time_s, trace.measured), color=GREY, linewidth=3.0, alpha=0.7, label="log")
    output.plot(*thinned(trace.time_s, trace.simulated), color=BLUE, linewidth=1.1, label="model")
    error.plot(*thinned(trace.time_s, trace.measured - trace.simulated), color=BLUE, linewidth=0.7)
    command.plot(*thinned(trace.time_s, trace.command), color=ORANGE, linewidth=1.1, drawstyle="steps-post")
    command.set(xlabel=label("time", "s"), ylabel=names["command"])


def _draw_curve(panels: Any, trace: Trace, names: dict[str, str]) -> None:
    output, error = panels
    dots = trace.rows(slice(None, None, -(-len(trace.command) // _MOST_DOTS)))
    rising = np.argsort(dots.command)
    output.plot(dots.command, dots.measured, ".", color=GREY, markersize=4, label="log")
    output.plot(dots.command[rising], dots.simulated[rising], color=BLUE, label="model")
    error.plot(dots.command, dots.measured - dots.simulated, ".", color=BLUE, markersize=4)
    error.set_xlabel(names["command"])
