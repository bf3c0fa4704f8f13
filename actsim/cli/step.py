from typing import Annotated

import typer

from actsim.cli.analysis_options import ActuatorOption, present
from actsim.cli.options import ConfigArgument, JsonOption, PlotOption, SetOption, overrides_from


def step(
    config: ConfigArgument,
    actuator: ActuatorOption = None,
    sizes: Annotated[
        str | None, typer.Option(metavar="A,B", help="Steps of the command. By default they span its range.")
    ] = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
    plot: PlotOption = None,
) -> None:
    """How fast does one actuator answer a step, at each size?

    \b
    Example:
      actsim step hopper.yaml --actuator gimbal --sizes "0.5 deg,3 deg,8 deg"
    """
    from actsim.analysis.step import step as analyse

    present("step", lambda: analyse(config, actuator, sizes, overrides=overrides_from(settings)), as_json, plot)
