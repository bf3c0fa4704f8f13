from typing import Annotated, Any

import typer

from actsim.cli.options import JsonOption, SetOption, overrides_from
from actsim.cli.output import EXIT_BAD_INPUT, print_error, print_json, print_warnings
from actsim.errors import InputError, dotted, printable


def validate(
    configs: Annotated[list[str], typer.Argument(metavar="CONFIG...", help="YAML or JSON configs, or - for stdin.")],
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Are these files right? Lists every problem in every file, and simulates nothing.

    \b
    Example:
      actsim validate configs/*.yaml
    """
    from actsim.results import result

    overrides = overrides_from(settings)
    reports: list[dict[str, Any]] = []
    for config in configs:
        report: dict[str, Any] = {"file": config, "valid": True, "problems": [], "warnings": []}
        reports.append(report)
        try:
            report["warnings"] = result.validate(config, overrides)
        except InputError as error:
            print_error(error)
            report |= {
                "valid": False,
                "problems": [vars(each) | {"path": dotted(each.path)} for each in error.problems],
            }
        print_warnings(f"{config}: {warning}" for warning in report["warnings"])
        if report["valid"] and not as_json:
            print(printable(f"{config}: valid"))
    is_valid = all(report["valid"] for report in reports)
    if as_json:
        print_json({"valid": is_valid, "files": reports})
    raise typer.Exit(0 if is_valid else EXIT_BAD_INPUT)
