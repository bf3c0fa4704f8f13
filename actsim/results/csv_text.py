"""CSV that a spreadsheet shows as it is."""

import csv
import io
from collections.abc import Iterable

import numpy as np

from actsim.modelling.tape import Floats


def inert(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


def header_line(names: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(inert, names))
    return line.getvalue()


def number_lines(rows: Floats) -> bytes:
    """The shortest text that reads back to the same bits. Pydantic's JSON writer finds it faster than `repr`."""
    from pydantic_core import to_json

    if not len(rows):
        return b""
    return to_json((rows + np.float64(0)).tolist())[2:-2].replace(b"],[", b"\n") + b"\n"
