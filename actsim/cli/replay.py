from typing import Annotated, Any

import typer

from actsim.cli.fit_options import LogArgument, with_log_options
from actsim.cli.options import ConfigArgument, JsonOption, PlotOption, SetOption, overrides_from
from actsim.cli.output import EXIT_FAILED, print_json, print_warnings


@with_log_options
def replay(
    config: ConfigArgument,
    log: LogArgument,
    actuator: Annotated[str | None, typer.Option(metavar="NAME", help="Which one, if there are several.")] = None,
    min_fit: Annotated[float | None, typer.Option(metavar="PERCENT", help="Exit 1 below this fit.")] = None,
    max_rmse: Annotated[float | None, typer.Option(metavar="VALUE", help="Exit 1 above this RMS error.")] = None,
    settings: SetOption = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
    **log_options: Any,
) -> None:
    """How well does this model match this log?

    \b
    Example:
      actsim replay servo.yaml bench.csv --min-fit 90 --plot replay.png
    """
    from actsim.identify.replay import replay as replay_log
    from actsim.plots.canvas import check_plot_file, save_figure

    if plot:
        check_plot_file(plot)
    options: dict[str, Any] = log_options | {"actuator": actuator, "min_fit_percent": min_fit, "max_rmse": max_rmse}
    result = replay_log(config, log, overrides_from(settings), **options)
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
