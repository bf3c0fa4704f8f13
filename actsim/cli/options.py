"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

ConfigArgument = Annotated[str, typer.Argument(metavar="CONFIG", help="A YAML or JSON config, or - for stdin.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="PATH=VALUE", help="Override a key; null removes it. Repeatable.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document instead of tables.")]
PlotOption = Annotated[Path | None, typer.Option("--plot", metavar="FILE", help="Draw it, as PNG, SVG or PDF.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]


def overrides_from(settings: list[str] | None) -> dict[str, Any]:
    """Of two settings for one path, the later counts, in its own place in the order."""
    from actsim.config.overrides import parse_override

    overrides: dict[str, Any] = {}
    for path, value in map(parse_override, settings or ()):
        overrides.pop(path, None)
        overrides[path] = value
    return overrides
