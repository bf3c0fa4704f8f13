from typing import Annotated

import typer

from actsim.cli import fit_options as log_flags
from actsim.cli.options import ConfigArgument, JsonOption, PlotOption, SetOption, overrides_from
from actsim.cli.output import EXIT_FAILED, print_json, print_warnings


def replay(
    config: ConfigArgument,
    log: log_flags.LogArgument,
    actuator: Annotated[str | None, typer.Option(metavar="NAME", help="Which one, if there are several.")] = None,
    min_fit: Annotated[float | None, typer.Option(metavar="PERCENT", help="Exit 1 below this fit.")] = None,
    max_rmse: Annotated[float | None, typer.Option(metavar="VALUE", help="Exit 1 above this RMS error.")] = None,
    settings: SetOption = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
    time: log_flags.Time = None,
    command: log_flags.Command = None,
    measured: log_flags.Measured = None,
    velocity: log_flags.Velocity = None,
    dt_s: log_flags.Period = None,
    time_unit: log_flags.TimeUnit = None,
    from_s: log_flags.From = None,
    until_s: log_flags.Until = None,
    command_scale: log_flags.CommandScale = 1.0,
    measured_scale: log_flags.MeasuredScale = 1.0,
    velocity_scale: log_flags.VelocityScale = 1.0,
    command_unit: log_flags.CommandUnit = None,
    measured_unit: log_flags.MeasuredUnit = None,
    velocity_unit: log_flags.VelocityUnit = None,
) -> None:
    """How well does this model match this log?

    \b
    Example:
      actsim replay servo.yaml bench.csv --min-fit 90 --plot replay.png
    """
    options = log_flags.log_options_in(locals())
    from actsim.identify.replay import replay as replay_log
    from actsim.plots.canvas import check_plot_file, save_figure

    if plot:
        check_plot_file(plot)
    result = replay_log(
        config, log, overrides_from(settings), actuator=actuator, min_fit_percent=min_fit, max_rmse=max_rmse, **options
    )
    if plot:
        from actsim.plots.fit import draw

        save_figure(draw(result), plot)
    if as_json:
        print_json(result.summary)
    else:
        from actsim.cli.fit_view import show_replay

        show_replay(result.summary)
    print_warnings(result.summary["warnings"])
    raise typer.Exit(0 if result.passed else EXIT_FAILED)
