"""What `step`, `bode` and `margins` share."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from actsim.cli.output import print_json, print_warnings

ActuatorOption = Annotated[str | None, typer.Option(metavar="NAME", help="Which actuator, if there are several.")]


def present(command: str, analyse: Callable[[], Any], as_json: bool, plot: Path | None) -> dict[str, Any]:
    """Runs an analysis, draws and prints it, and returns its summary. Only what is needed is imported."""
    from actsim.plots.canvas import check_plot_file, save_figure

    if plot:
        check_plot_file(plot)
    result = analyse()
    summary: dict[str, Any] = result.summary
    if plot:
        save_figure(import_module(f"actsim.plots.{command}").draw(result), plot)
    print_warnings(summary["warnings"])
    if as_json:
        print_json(summary)
    else:
        getattr(import_module("actsim.cli.analysis_view"), f"show_{command}")(summary)
    return summary
