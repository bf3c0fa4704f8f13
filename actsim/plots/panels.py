"""Draws panels of signals against time, in columns, with one key for them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from actsim.modelling.tape import Floats
from actsim.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Role = Literal["asked", "actual", "sensed"]

_STYLES: dict[str, dict[str, Any]] = {
    "asked": {"color": canvas.ORANGE, "linewidth": 1.9, "zorder": 2.2},
    "actual": {"color": canvas.BLUE, "linewidth": 1.2, "zorder": 2.4},
    "sensed": {"color": "#b4b4b4", "linewidth": 0.8, "zorder": 2.1},
    "limit": {"color": canvas.BLACK, "linewidth": 0.9, "linestyle": (0, (5, 3)), "zorder": 2.0},
    "required": {"color": canvas.GREEN, "linewidth": 1.3, "linestyle": (0, (1, 1.5)), "zorder": 2.3},
}
# The outline keeps a single clipped row visible.
_SHADE: dict[str, Any] = {"facecolor": "#f8d9d3", "edgecolor": "#f8d9d3", "linewidth": 0.8, "zorder": 0.4}
_GROUP_COLOURS = (canvas.BLUE, canvas.GREEN, canvas.PURPLE, canvas.SKY, canvas.RED, canvas.BLACK)
_FARTHEST_SPANS = 4.0
"""A limit or a demand that would shrink the actual signal by more than this is told in words."""
_FINEST_SHARE = 1 / 4000


class Trace(NamedTuple):
    column: str
    role: Role
    is_held: bool = False


class Bound(NamedTuple):
    value: float
    kind: Literal["limit", "required"] = "limit"
    from_s: float | None = None
    until_s: float | None = None


@dataclass(frozen=True)
class Panel:
    title: str
    quantity: str
    unit: str | None
    traces: list[Trace]
    bounds: list[Bound] = field(default_factory=list)
    shaded_by: str | None = None


def stretches(time_s: Floats, flags: Floats) -> Floats:
    """The (start, end) of each run of flagged rows. Gaps too narrow to see are closed."""
    edges = np.flatnonzero(np.diff(flags > 0, prepend=False, append=False))
    if not len(edges):
        return np.empty((0, 2))
    starts_s, ends_s = time_s[edges[::2]], time_s[np.minimum(edges[1::2], len(time_s) - 1)]
    is_apart = starts_s[1:] - ends_s[:-1] > _FINEST_SHARE * time_s[-1]
    return np.column_stack([starts_s[np.r_[True, is_apart]], ends_s[np.r_[is_apart, True]]])


def draw_panels(
    layout: Sequence[Sequence[Panel]], columns: Mapping[str, Floats], events_s: Mapping[str, float], title: str
) -> "Figure":
    """`layout` holds the panels of each column, from the top."""
    most_rows = max(map(len, layout))
    height_inches = max(3.6, most_rows * (1.9 if most_rows <= 4 else 1.55))
    figure = canvas.titled_figure(max(8.0, 5.0 * len(layout)), height_inches, title)
    for cell, panels in zip(figure.add_gridspec(1, len(layout)), layout, strict=True):  # type: ignore[call-overload]
        stack = cell.subgridspec(len(panels), 1).subplots(sharex=True, squeeze=False)[:, 0]
        for axes, panel in zip(stack, panels, strict=True):
            _draw_panel(axes, panel, columns)
            _mark_events(axes, events_s, is_named=axes is stack[0])
        stack[-1].set_xlabel(canvas.label("time", "s"), fontsize=9)
        figure.align_ylabels(stack)
    _add_key(figure, [panel for panels in layout for panel in panels], columns)
    return figure


def _draw_panel(axes: "Axes", panel: Panel, columns: Mapping[str, Floats]) -> None:
    canvas.style(axes)
    time_s = columns["time_s"]
    end_s = float(time_s[-1]) if len(time_s) else 0.0
    _draw_traces(axes, panel, columns)
    for bound in panel.bounds:
        span_s = [bound.from_s or 0.0, bound.until_s or end_s or 1.0]
        axes.plot(span_s, [bound.value] * 2, label=f"_{bound.kind}", **_STYLES[bound.kind])
    if panel.shaded_by:
        spans = [(start, end - start) for start, end in stretches(time_s, columns[panel.shaded_by])]
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), **_SHADE)
    axes.set_xlim(0, end_s or 1.0)
    axes.set_title(canvas.plain(panel.title, 64), loc="left", fontsize=9.5, pad=4)
    bare_unit = canvas.plain("" if panel.unit in (None, "1") else str(panel.unit), 30)
    axes.set_ylabel(canvas.label(panel.quantity, panel.unit) if panel.quantity else bare_unit, fontsize=9)
    axes.ticklabel_format(axis="y", scilimits=(-4, 6))
    _scale(axes, panel, columns)


def _draw_traces(axes: "Axes", panel: Panel, columns: Mapping[str, Floats]) -> None:
    actual = [trace for trace in panel.traces if trace.role == "actual"]
    for trace in panel.traces:
        style = _STYLES[trace.role] | {"drawstyle": "steps-post" if trace.is_held else "default"}
        if trace in actual:
            style["color"] = _GROUP_COLOURS[actual.index(trace) % len(_GROUP_COLOURS)]
        x, y = canvas.thinned(columns["time_s"], columns[trace.column])
        axes.plot(x, y, label=canvas.plain(trace.column, 40), marker="o" * (len(x) == 1), **style)
    if 1 < len(actual) <= len(_GROUP_COLOURS):
        lines = [line for line, trace in zip(axes.lines, panel.traces, strict=True) if trace in actual]
        axes.legend(handles=lines, fontsize=8, loc="best", framealpha=0.85)


def _extent(values: Sequence[Floats]) -> tuple[float, float]:
    joined = np.concatenate([np.empty(0), *values])
    finite = joined[np.isfinite(joined)]
    return (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)


def _scale(axes: "Axes", panel: Panel, columns: Mapping[str, Floats]) -> None:
    """The actual signal always fits. What lies far beyond it is left off the scale, and its size is written down."""
    low, high = _extent([columns[trace.column] for trace in panel.traces if trace.role != "asked"])
    asked = _extent([np.array([low, high]), *(columns[each.column] for each in panel.traces if each.role == "asked")])
    is_saturated = any(low - (high - low) <= each.value <= high + (high - low) for each in panel.bounds)
    reach = _FARTHEST_SPANS * (high - low) if is_saturated and high > low else math.inf
    far_asked = [value for value in asked if not low - reach <= value <= high + reach]
    low, high = (
        low - (high - low) / 2 if asked[0] in far_asked else asked[0],
        high + (high - low) / 2 if asked[1] in far_asked else asked[1],
    )
    reach = _FARTHEST_SPANS * (high - low) if high > low else math.inf
    far_bounds = [each for each in panel.bounds if not low - reach <= each.value <= high + reach]
    low, high = _extent([np.array([low, high, *(each.value for each in panel.bounds if each not in far_bounds)])])
    # Rounding noise is not worth a scale of its own.
    margin = 0.08 * (high - low) if high - low > 1e-9 * max(abs(low), abs(high), 1e-3) else max(abs(high) / 10, 0.1)
    axes.set_ylim(low - margin, high + margin)
    groups = {"asked up to": far_asked} | {
        kind: [each.value for each in far_bounds if each.kind == kind] for kind in ("limit", "required")
    }
    if notes := [f"{words} {_listed(values)}" for words, values in groups.items() if values]:
        _note(axes, f"off scale: {'; '.join(notes)}")


def _listed(values: Sequence[float]) -> str:
    distinct = sorted(set(values))
    if len(distinct) == 2 and distinct[0] == -distinct[1]:
        return f"±{distinct[1]:.4g}"
    return ", ".join(f"{value:.4g}" for value in distinct)


def _note(axes: "Axes", words: str) -> None:
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
    axes.text(0.995, 0.99, words, transform=axes.transAxes, ha="right", va="top", fontsize=8, color="#555555", bbox=box)


def _mark_events(axes: "Axes", events_s: Mapping[str, float], is_named: bool) -> None:
    for name, time_s in events_s.items():
        axes.axvline(time_s, color=canvas.GREY, linewidth=0.7, zorder=1.5)
        if is_named:
            is_late = time_s > axes.get_xlim()[1] / 2
            axes.annotate(
                name,
                (time_s, 0.5),
                (-2 if is_late else 3, 0),
                xycoords=axes.get_xaxis_transform(),
                textcoords="offset points",
                ha="right" if is_late else "left",
                va="center",
                rotation=90,
                fontsize=8,
                color="#555555",
            )


def _add_key(figure: "Figure", panels: Sequence[Panel], columns: Mapping[str, Floats]) -> None:
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    used = {trace.role for panel in panels for trace in panel.traces}
    kinds = {bound.kind for panel in panels for bound in panel.bounds}
    handles: list[Any] = [
        Line2D([], [], label=name, **style) for name, style in _STYLES.items() if name in used | kinds
    ]
    if any(panel.shaded_by and columns[panel.shaded_by].any() for panel in panels):
        handles.append(Patch(label="clipped", **_SHADE))
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False, fontsize=9)
