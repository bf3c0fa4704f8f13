"""Which column is the time, the command and the measurement."""

from collections.abc import Mapping

from actsim.errors import shown
from actsim.logs.headers import split_header, words_in
from actsim.logs.source import refusal
from actsim.logs.table import Column, Table, listed
from actsim.units import conversion_factor

_TIME = {"time", "timestamp", "timestamps", "stamp", "datetime", "elapsed", "zeit", "temps", "tiempo", "tempo"}
_TIME_ALONE = {"t", "ts", "tout", "uptime", "clock", "epoch"}
_COUNTER = {"index", "idx", "sample", "row", "n", "i", "k", "id", "column", "unnamed"}
_COMMAND = {"cmd", "command", "commanded", "setpoint", "sp", "ref", "reference", "target", "demand", "desired", "des"}
_COMMAND |= {"goal", "set", "soll", "sollwert"}
_DRIVE = {"u", "input", "duty", "pwm", "throttle", "esc"}
_MEASURED = {
    "measured",
    "meas",
    "measurement",
    "actual",
    "output",
    "out",
    "y",
    "response",
    "feedback",
    "ist",
    "istwert",
}
_VELOCITY = {"velocity", "vel", "speed", "omega", "rpm"}
_QUANTITY = _VELOCITY | {"pos", "position", "angle", "theta", "deflection", "thrust", "force", "torque", "encoder"}
_HOW_TO_NAME = {
    "time": "--time (time in a config), or give the sample period with --dt (dt_s)",
    "value": "the key `column`",
}


def choose_columns(table: Table, wanted: Mapping[str, str | None]) -> dict[str, Column]:
    """A column for each role, all of one length."""
    chosen = {role: table.column(name) for role, name in wanted.items() if name is not None}
    # The roles with the most telling names go first, and narrow the choice for the rest.
    order = {"time": 0, "command": 1, "velocity": 2}
    for role in sorted((role for role in wanted if role not in chosen), key=lambda role: order.get(role, 3)):
        chosen[role] = _pick(table, role, list(chosen.values()))
    if len({column.row_count for column in chosen.values()}) > 1:
        lengths = ", ".join(f"{shown(column.name)} has {column.row_count}" for column in chosen.values())
        raise refusal(table.file, f"the columns differ in length: {lengths}. Choose columns that share their samples.")
    return {role: chosen[role] for role in wanted}


def _pick(table: Table, role: str, taken: list[Column]) -> Column:
    free = [
        name
        for name, column in table.columns.items()
        if column not in taken and all(column.row_count == each.row_count for each in taken) and column.has_digits()
    ]
    found = next(filter(None, _candidates(role, free)), [])
    if len(found) == 1:
        return table.column(found[0])
    cause = f"the {role} column could be any of {listed(found)}" if found else f"no name shows the {role} column"
    fix = _HOW_TO_NAME.get(role, f"--{role}")
    raise refusal(table.file, f"{cause}. Name it with {fix}. The columns are {listed(table.columns)}.")


def _candidates(role: str, names: list[str]) -> list[list[str]]:
    """The names that suit a role, in tiers from the most telling."""
    words = {name: set(words_in(split_header(name)[0])) for name in names}
    times = [name for name in names if _is_time(name)]
    if role == "time":
        whole = [name for name in times if _last_words(name) <= _TIME | _TIME_ALONE]
        return [
            whole,
            [name for name in times if name in whole or not words[name] & {"idle", "loop", "delta", "cycle"}],
        ]
    others = [name for name in names if name not in times]
    if role == "command":
        return [[name for name in others if words[name] & vocabulary] for vocabulary in (_COMMAND, _DRIVE)]
    responses = [name for name in others if not words[name] & _COMMAND]
    if role == "velocity":
        return [[name for name in responses if words[name] & _VELOCITY]]
    # A counter is known by being first, too: a file without a header has only `column1`, `column2`...
    rest = [name for name in others if not words[name] <= _COUNTER or (name != "column1" and "column" in words[name])]
    if role == "measured":
        exact = [name for name in responses if words[name] and words[name] <= _MEASURED]
        return [
            exact,
            [name for name in responses if words[name] & (_MEASURED | _QUANTITY)],
            rest[:1] * (len(rest) == 1),
        ]
    return [[name for name in others if words[name] == {role}], rest or others]


def _last_words(name: str) -> set[str]:
    return set(words_in(split_header(name)[0].rpartition(".")[2]))


def _is_time(name: str) -> bool:
    words = _last_words(name)
    bare, unit = split_header(name)
    is_only_a_unit = bare == name and unit is not None and conversion_factor(unit, "s") is not None
    return bool(words & _TIME) or (bool(words) and words <= _TIME_ALONE) or is_only_a_unit
