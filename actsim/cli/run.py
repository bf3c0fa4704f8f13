import json
from pathlib import Path
from typing import Annotated

import typer

from actsim.cli.options import ConfigArgument, ForceOption, JsonOption, SetOption, overrides_from
from actsim.cli.output import EXIT_FAILED, print_json, print_warnings, progress_bar
from actsim.errors import printable


def run(
    config: ConfigArgument,
    settings: SetOption = None,
    as_json: JsonOption = False,
    get: Annotated[str | None, typer.Option(metavar="PATH", help="Print one bare value of the summary.")] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="DIR", help="Write the summary, trajectory and config.")
    ] = None,
    force: ForceOption = False,
) -> None:
    """Does the loop work with this actuator? How much did it clip, and how late was it?

    \b
    Example:
      actsim run hopper.yaml --set "actuators.gimbal.rate_limit=60 deg/s" -o hop
    """
    from actsim.results import folder, result

    if output:
        folder.check_destination(output, force)
    with progress_bar("Simulating") as progress:
        outcome = result.run(config, overrides_from(settings), progress=progress)
    value = None if get is None else outcome.get(get)
    if output:
        with progress_bar("Writing") as progress:
            outcome.save(output, force=force, progress=progress)
    print_warnings(outcome.summary["warnings"])
    if get is not None:
        print(printable(value) if isinstance(value, str) and not as_json else json.dumps(value))
    elif as_json:
        print_json(outcome.summary)
    else:
        from actsim.cli.run_view import show_run

        show_run(outcome.summary)
    raise typer.Exit(0 if outcome.passed else EXIT_FAILED)
