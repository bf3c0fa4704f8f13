"""The values that cases give to paths. A cell is a number, or else the text that `--set` would be given."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from actsim.config.reading import parse_value
from actsim.errors import InputError, shown
from actsim.modelling.tape import Floats

Cell = float | str
Column = NDArray[Any]
"""Of floats if every cell is a number, else of objects."""
Columns = dict[str, Column]
Indices = NDArray[np.int64]
BLANK = ""
"""Leaves the config's value as it is."""
_LARGEST_EXACT_WHOLE = 2**53


def cell_of(value: Any) -> Cell:
    """From text as it was typed, or from a Python value."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, str):
        text = value.strip()
        number = None if not text or text[0] in "[{\"'" else parse_value(text)
        return _number_or(number, text)
    try:
        return _number_or(value, json.dumps(value, default=lambda each: each.tolist()))
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"found {shown(value)}, which a config cannot hold. Give a number, text or a list.") from None


def _number_or(value: Any, text: str) -> Cell:
    is_exact = (type(value) is int and abs(value) <= _LARGEST_EXACT_WHOLE) or type(value) is float
    return float(value) + 0.0 if is_exact and math.isfinite(value) else text


def is_wording(cell: Cell) -> bool:
    """Text that is more than a number with a unit."""
    return isinstance(cell, str) and not cell.lstrip("+-.")[:1].isdigit()


def column_of(cells: Iterable[Cell]) -> Column:
    listed = list(cells)
    return np.array(listed, dtype=np.float64 if all(isinstance(each, float) for each in listed) else object)


def numbers_of(column: Column) -> Floats:
    """NaN where a cell is text."""
    if column.dtype != object:
        return np.asarray(column, dtype=np.float64)
    return np.array([math.nan if isinstance(each, str) else each for each in column], dtype=np.float64)


def plain(cell: Cell) -> int | float | str:
    """A whole number loses its point."""
    if isinstance(cell, str):
        return cell
    return int(cell) if float(cell).is_integer() and abs(cell) <= _LARGEST_EXACT_WHOLE else float(cell)


def overrides_of(case: Mapping[str, Cell]) -> dict[str, Any]:
    return {
        path: parse_value(cell) if isinstance(cell, str) else plain(cell)
        for path, cell in case.items()
        if cell != BLANK
    }


def case_at(columns: Columns, index: int) -> dict[str, Cell]:
    return {path: column[index] for path, column in columns.items()}


def take(columns: Columns, rows: Any) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def joined(blocks: list[Columns]) -> Columns:
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
