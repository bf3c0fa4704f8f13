"""Rows as lines of CSV or JSON, and back. Each row is exactly one line, so that a torn file can be mended."""

import csv
import json
import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from actsim.errors import printable
from actsim.results.csv_text import inert
from actsim.studies.cells import Cell, Column, Columns, cell_of
from actsim.studies.layout import Layout

_NEEDS_QUOTES = re.compile(r'[,;"]')


def _csv_text(text: str) -> str:
    text = inert(printable(text).replace("\n", " "))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _number_texts(numbers: list[Any], missing: str) -> list[str]:
    """The shortest that read back to the same bits. Pydantic's JSON writer finds them faster than `repr`."""
    text = to_json(numbers).decode()[1:-1] + ","
    return text.replace(".0,", ",").replace("NaN", missing).split(",")[:-1]


def _texts(column: Column, write_text: Callable[[str], str], missing: str) -> list[str]:
    cells = column.tolist()
    if column.dtype != object:
        return _number_texts(cells, missing)
    texts = {
        cell: write_text(cell) if isinstance(cell, str) else _number_texts([cell], missing)[0] for cell in set(cells)
    }
    return list(map(texts.__getitem__, cells))


class Csv:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.header = (",".join(map(_csv_text, layout.dtypes)) + "\n").encode()

    def write(self, rows: Columns) -> bytes:
        columns = [_texts(column, _csv_text, "") for column in rows.values()]
        return ("\n".join(map(",".join, zip(*columns, strict=True))) + "\n").encode()

    def read(self, lines: list[bytes]) -> Columns:
        """Raises ValueError for lines that are not as they were written."""
        try:
            columns = list(zip(*csv.reader(line.decode() for line in lines), strict=True))
        except csv.Error as error:
            raise ValueError(error) from None
        return {
            name: np.array(self._cells(name, dtype, texts), dtype=dtype)
            for (name, dtype), texts in zip(self._layout.dtypes.items(), columns, strict=True)
        }

    def _cells(self, name: str, dtype: Any, texts: tuple[str, ...]) -> list[Any]:
        if dtype is np.bool_:
            return [("false", "true").index(text) for text in texts]
        if dtype is not object:
            return [float(text) if text else math.nan for text in texts]
        return list(map(_mixed_cell if name in self._layout.mixed else _without_guard, texts))


@lru_cache(maxsize=1024)
def _without_guard(text: str) -> str:
    return text[1:] if text and inert(text[1:]) == text else text


def _mixed_cell(text: str) -> Cell:
    return cell_of(_without_guard(text))


class JsonLines:
    header = b""

    def __init__(self, layout: Layout) -> None:
        self._dtypes = layout.dtypes
        self._line = "{" + ",".join(json.dumps(name).replace("%", "%%") + ":%s" for name in layout.dtypes) + "}\n"

    def write(self, rows: Columns) -> bytes:
        columns = [_texts(column, json.dumps, "null") for column in rows.values()]
        return "".join(map(self._line.__mod__, zip(*columns, strict=True))).encode()

    def read(self, lines: list[bytes]) -> Columns:
        """Raises ValueError for lines that are not as they were written."""
        records = from_json(b"[" + b",".join(lines) + b"]")
        try:
            cells = {name: [record[name] for record in records] for name in self._dtypes}
            return {
                name: np.array([float(each) if type(each) is int else each for each in cells[name]], dtype=dtype)
                for name, dtype in self._dtypes.items()
            }
        except (KeyError, TypeError) as error:
            raise ValueError(error) from None
