"""What every plot shares: the figure, its text, its colours and its file."""

import io
import os
import textwrap
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from actsim.errors import InputError, printable
from actsim.files import check_file, write_whole

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE, SKY, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
BLACK, GREY = "#222222", "#8a8a8a"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED, BLACK, GREY)
PASSED, FAILED = BLUE, RED

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_DOTS_PER_INCH = 130
_TITLE_CHARACTERS_PER_INCH = 10
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def plain(text: str, most_characters: int = 200) -> str:
    """Text that Matplotlib shows as it is. Every name from a config or a log goes through this or `label`."""
    text = printable(text)
    if len(text) > most_characters:
        text = text[: most_characters - 1] + "…"
    # A legend leaves out a label that begins with an underscore.
    return " " * text.startswith("_") + text.replace("$", r"\$")


def label(name: str, unit: str | None) -> str:
    """An axis label. A ratio has the unit "1"; None means that only the user knows it."""
    return plain(name, 60) if unit in (None, "", "1", name) else f"{plain(name, 60)} ({plain(str(unit), 30)})"


def new_figure(
    rows: int,
    columns: int = 1,
    *,
    title: str = "",
    sharex: bool | Literal["all", "col", "row"] = False,
    panel_inches: tuple[float, float] | None = None,
) -> tuple["Figure", NDArray[Any]]:
    """A figure and its 2-D array of axes. The title is made plain here. `panel_inches` is (width, height)."""
    width, height = panel_inches or (8.0 if columns == 1 else 5.2, 4.2 if rows == 1 else 2.7)
    figure = titled_figure(width * columns, height * rows, title)
    grid = figure.subplots(rows, columns, sharex=sharex, squeeze=False)
    for axes in grid.flat:
        style(axes)
    return figure, grid


def titled_figure(width_inches: float, height_inches: float, title: str) -> "Figure":
    """A figure with no axes yet. It grows to make room for its title."""
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    most_characters = int(width_inches * _TITLE_CHARACTERS_PER_INCH)
    lines = [part for line in title.splitlines()[:3] for part in textwrap.wrap(line, most_characters, max_lines=3)]
    size = (width_inches, height_inches + 0.4 + 0.2 * len(lines))
    figure = Figure(size, dpi=_DOTS_PER_INCH, layout=ConstrainedLayoutEngine(w_pad=0.1))
    if lines:
        figure.suptitle("\n".join(plain(line, most_characters) for line in lines), fontsize=11)
    return figure


def style(axes: "Axes") -> None:
    axes.set_prop_cycle(color=COLOURS)
    axes.grid(color="#e4e4e4", linewidth=0.7)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    # An offset such as "+1e2" in a corner is easily missed.
    axes.ticklabel_format(useOffset=False)


def thinned(x: ArrayLike, y: ArrayLike, stretches: int = 2000) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A long series as its ends and the lowest and highest point of each stretch, so that it keeps every peak."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if len(y) <= 2 * stretches:
        return x, y
    kept = extreme_rows(y[:, None], -(-len(y) // stretches))
    return x[kept], y[kept]


def extreme_rows(table: NDArray[np.float64], stretch_rows: int) -> NDArray[np.intp]:
    """The last row, and of each stretch its first row and those on which a column is lowest or highest."""
    stretch_rows = min(stretch_rows, len(table))
    padded = np.pad(table.T, ((0, 0), (0, -len(table) % stretch_rows)), mode="edge")
    blocks = padded.reshape(table.shape[1], -1, stretch_rows)
    is_missing = ~np.isfinite(blocks)
    starts = np.arange(blocks.shape[1]) * stretch_rows
    lowest = starts + np.where(is_missing, np.inf, blocks).argmin(axis=2)
    highest = starts + np.where(is_missing, -np.inf, blocks).argmax(axis=2)
    return np.unique(np.concatenate([[len(table) - 1], starts, lowest.ravel(), highest.ravel()]))


def check_plot_file(path: str | os.PathLike[str]) -> None:
    """Raises `InputError` now, before any work is done, if a plot could not be saved there."""
    check_plot_suffix(path)
    check_file(path)


def check_plot_suffix(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"cannot tell which kind of picture {path} should be. End its name in .png, .svg or .pdf.")


def picture_bytes(figure: "Figure", kind: str) -> bytes:
    """The figure as "png", "svg" or "pdf". The same figure gives the same bytes."""
    from matplotlib import rc_context

    stream = io.BytesIO()
    with warnings.catch_warnings(), rc_context({"svg.hashsalt": "actsim"}):
        # A letter that the font lacks shows as a box, which says enough.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(stream, format=kind, metadata=_UNDATED.get(kind))
    return stream.getvalue()


def save_figure(figure: "Figure", path: str | os.PathLike[str]) -> None:
    check_plot_file(path)
    write_whole(path, picture_bytes(figure, Path(path).suffix.lower()[1:]))
