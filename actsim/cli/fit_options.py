"""The options with which `fit` and `replay` read a log."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text)


LogArgument = Annotated[str, typer.Argument(metavar="LOG", help="A CSV, TSV, JSON or MAT log, or - for stdin.")]
Time = Annotated[str | None, _option("--time", "COLUMN", "The time. Columns with plain names are found unaided.")]
Command = Annotated[str | None, _option("--command", "COLUMN", "What the actuator was told.")]
Measured = Annotated[str | None, _option("--measured", "COLUMN", "What it did.")]
Velocity = Annotated[str | None, _option("--velocity", "COLUMN", "The speed of its load, for a speed term.")]
Period = Annotated[str | None, _option("--dt", "SECONDS", "The sample period of a log without time.")]
TimeUnit = Annotated[str | None, _option("--time-unit", "UNIT", "s, ms, us or ns, where the log does not say.")]
From = Annotated[str | None, _option("--from", "SECONDS", "Use the log from this long after its first row.")]
Until = Annotated[str | None, _option("--until", "SECONDS", "Use the log until this long after its first row.")]
CommandScale = Annotated[float, _option("--command-scale", "FACTOR", "Multiply the command.")]
MeasuredScale = Annotated[float, _option("--measured-scale", "FACTOR", "Multiply the measurement.")]
VelocityScale = Annotated[float, _option("--velocity-scale", "FACTOR", "Multiply the speed.")]
CommandUnit = Annotated[str | None, _option("--command-unit", "UNIT", "What the command is in, after any scale.")]
MeasuredUnit = Annotated[str | None, _option("--measured-unit", "UNIT", "The same for the measurement: deg, say.")]
VelocityUnit = Annotated[str | None, _option("--velocity-unit", "UNIT", "The same for the speed.")]

_TIME_FLAGS = {"dt_s": "--dt", "from_s": "--from", "until_s": "--until"}


def seconds(flag: str, text: str | None) -> float | None:
    """A time may carry its unit, as in a config."""
    from actsim.errors import InputError
    from actsim.units import parse_quantity

    try:
        return None if text is None else parse_quantity(text, "s")
    except ValueError as error:
        raise InputError(f"{flag}: {error}") from None


def log_options_in(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Picks a command's arguments that say how to read the log. They bear the names of the Python API."""
    from dataclasses import fields

    from actsim.identify.recording import LogOptions

    options = {field.name: arguments[field.name] for field in fields(LogOptions)}
    return options | {name: seconds(flag, options[name]) for name, flag in _TIME_FLAGS.items()}
