import sys
from typing import Annotated

import typer

from actsim.cli.options import JsonOption
from actsim.cli.output import console, print_json, table


def init(
    name: Annotated[str | None, typer.Argument(metavar="[EXAMPLE]", help="Leave it out to list them.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the examples, or print one to start from.

    \b
    Example:
      actsim init hopper > hopper.yaml
    """
    from actsim.config.examples import example, examples

    if name is not None:
        sys.stdout.buffer.write(example(name).encode())
    elif as_json:
        print_json(examples())
    else:
        console().print(table(["Example", "What it shows"], examples().items(), text_columns=2))
