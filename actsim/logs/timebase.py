"""A time column as seconds from its first row."""

import math

import numpy as np

from actsim.errors import InputError, shown
from actsim.logs.clock import clock_seconds
from actsim.logs.headers import words_in
from actsim.logs.table import Column, Floats
from actsim.units import conversion_factor

_ASK_FOR_UNIT = "Give its unit with --time-unit (time_unit in a config): s, ms or us."
_LONGEST_BARE_STEP_S = 0.5
_LONG_UNITS = {"minutes": "min", "mins": "min", "hours": "h", "hr": "h"}
_EPOCH_RANGE_S = (1.2e9, 2.5e9)
_SPREADSHEET_DAYS = (36_000, 55_000)


def seconds_of(column: Column, time_unit: str | None, notes: list[str]) -> Floats:
    """Never decreasing, and NaN where a row has no time."""
    seconds = clock_seconds(column)
    if seconds is None:
        seconds = _counted_seconds(column, time_unit, notes)
    rows = np.flatnonzero(~np.isnan(seconds))
    backwards = np.flatnonzero(np.diff(seconds[rows]) < 0)
    if backwards.size:
        before, row = rows[backwards[0] : backwards[0] + 2]
        cells = column.cells()
        raise column.refusal(
            f"time runs backwards, from {shown(cells[before])} to {shown(cells[row])}. "
            "Keep one run in a file, in the order of time.",
            int(row),
        )
    return seconds


def _counted_seconds(column: Column, time_unit: str | None, notes: list[str]) -> Floats:
    ticks = column.values[~np.isnan(column.values)]
    if not ticks.size:
        raise column.refusal(
            f"found {shown(column.cells()[0])}, which is not a time. Write numbers or stamps such as "
            "2025-01-31 14:05:09.250, or give the sample period with --dt (dt_s in a config).",
            0,
        )
    if ticks.size > 1 and ticks.min() == ticks.max():
        raise column.refusal("the time never changes. Give the sample period with --dt (dt_s in a config) instead.")
    unit = time_unit or column.unit or _evident_unit(column, ticks, notes)
    tick_s = conversion_factor(unit, "s")
    if tick_s is None:
        message = f"{shown(unit)} is not a unit of time. {_ASK_FOR_UNIT}"
        raise InputError(message) if time_unit else column.refusal(message)
    if time_unit and column.unit and conversion_factor(column.unit, "s") != tick_s:
        notes.append(f"Read the time in {time_unit} as asked, though the log says {shown(column.unit)}.")
    elapsed = column.values - ticks[0]
    if abs(ticks[0]) > 1:
        # An offset leaves rounding noise behind: 7060.76 - 7060.74 is not quite 0.02.
        elapsed = np.round(elapsed, -math.ceil(math.log10(2 * math.ulp(np.abs(ticks).max()))))
    # Dividing makes 9 ms the very float that 0.009 is.
    seconds: Floats = elapsed / round(1 / tick_s) if tick_s in (1e-3, 1e-6, 1e-9) else elapsed * tick_s
    if np.isinf(seconds).any():
        raise column.refusal("its times are too large. Check that this is the time column.")
    return seconds


def _evident_unit(column: Column, ticks: Floats, notes: list[str]) -> str:
    """The unit of a bare column, where only one makes sense for a bench log."""
    for word in words_in(column.name.rpartition(".")[2]):
        unit = _LONG_UNITS.get(word, word)
        if conversion_factor(unit, "s"):
            notes.append(f"Read {shown(column.name)} in {unit}, going by its name.")
            return unit
    steps = np.abs(np.diff(ticks))
    if not steps.size:
        return "s"
    step = float(np.median(steps[steps > 0]))
    for unit, per_second in (("s", 1.0), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)):
        is_epoch = _EPOCH_RANGE_S[0] < ticks[0] / per_second < _EPOCH_RANGE_S[1]
        if is_epoch and step / per_second < _LONGEST_BARE_STEP_S:
            notes.append(f"Read {shown(column.name)} as Unix time in {unit}.")
            return unit
    may_be_days = _SPREADSHEET_DAYS[0] < ticks[0] < _SPREADSHEET_DAYS[1] and step < 2e-5
    if step >= _LONGEST_BARE_STEP_S or may_be_days:
        raise column.refusal(f"it has no unit, and its steps of {step:.6g} need not be seconds. {_ASK_FOR_UNIT}")
    notes.append(f"Read {shown(column.name)} in seconds: it has no unit, and steps of {step:.6g}.")
    return "s"
