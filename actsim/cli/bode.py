from typing import Annotated

import typer

from actsim.cli.analysis_options import ActuatorOption, present
from actsim.cli.options import ConfigArgument, JsonOption, PlotOption, SetOption, overrides_from


def bode(
    config: ConfigArgument,
    actuator: ActuatorOption = None,
    amplitudes: Annotated[
        str | None, typer.Option(metavar="A,B", help="Of the command. By default they span its range.")
    ] = None,
    frequencies: Annotated[
        str | None, typer.Option(metavar="W1,W2", help="In rad/s, or with Hz. By default, around its bandwidth.")
    ] = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
    plot: PlotOption = None,
) -> None:
    """What gain and phase does one actuator have, at each amplitude?

    \b
    Example:
      actsim bode hopper.yaml --actuator gimbal --amplitudes 0.01,0.15 --plot gimbal.png
    """
    from actsim.analysis.bode import bode as analyse

    overrides = overrides_from(settings)
    present("bode", lambda: analyse(config, actuator, amplitudes, frequencies, overrides=overrides), as_json, plot)
