from pathlib import Path
from typing import Annotated

import typer

from actsim.errors import printable


def report(
    source: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of `run -o`, or the file of `sweep -o`.", readable=False)
    ],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="By default DIR/report.html, or the sweep's name + .html."),
    ] = None,
) -> None:
    """Write one HTML page, which works offline, for a saved run or sweep, and print its path.

    \b
    Example:
      actsim run hopper.yaml -o hop && actsim report hop
    """
    from actsim.reports.report import report as write_report

    print(printable(str(write_report(source, output))))
