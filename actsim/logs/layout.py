"""Where the header and the rows of a delimited log are, and what separates their cells."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from actsim.logs.clock import is_clock
from actsim.logs.headers import is_units_row
from actsim.logs.numbers import Marks, is_missing, marks_in, split_quantity
from actsim.logs.records import ONE_COLUMN, WHITESPACE, Record, candidate_separators, records, without_blank_end
from actsim.logs.source import refusal

_ROWS_SAMPLED = 60
_MOST_LINES_SAMPLED = 2000
_MOST_ROWS_ABOVE_A_HEADER = 3


@dataclass(frozen=True)
class Layout:
    separator: str
    headers: list[str]
    units: list[str]
    header_lines: tuple[int, ...]
    first_line: int
    least_cells: int
    """A row with fewer cells lacks a number that most rows have, and nothing tells which."""
    marks: Marks


def is_value(cell: str) -> bool:
    return split_quantity(cell) is not None or is_clock(cell)


class _Sample:
    """The start of a file as one separator splits it."""

    def __init__(self, text: str, separator: str) -> None:
        self.separator = separator
        self.records: list[Record] = []
        self.values: dict[int, set[int]] = {}
        for record in islice(records(text, separator), _MOST_LINES_SAMPLED):
            self.records.append(record)
            found = set() if record.is_comment else {at for at, cell in enumerate(record.cells) if is_value(cell)}
            if found:
                self.values[record.line] = found
            if len(self.values) >= 4 * _ROWS_SAMPLED:
                break
        # Later rows count, since settings such as `rate,500` come first.
        later = list(self.values.values())[len(self.values) // 2 :]
        counts = Counter(at for found in later for at in found)
        self.numeric = {at for at, count in counts.items() if 2 * count > len(later)} or set(counts)
        self.least_cells = max(self.numeric, default=0) + 1

    def digits_read(self, last_line: int) -> int:
        """How much of the text the separator turns into values: the right one explains the most."""
        rows = (record for record in self.records if record.line <= last_line)
        cells = (record.cells[at] for record in rows for at in self.values.get(record.line, ()))
        return sum(map(str.isdigit, "".join(cells)))

    def words(self, record: Record) -> int:
        """How many of the numeric columns hold a word in this record."""
        cells = [cell for at, cell in enumerate(record.cells) if at in self.numeric]
        return sum(not is_missing(cell) and not is_value(cell) for cell in cells)

    def is_row(self, record: Record) -> bool:
        found = self.values.get(record.line, set())
        return bool(found) and (min(self.numeric) in found or not self.words(record))

    def is_header(self, record: Record) -> bool:
        cells = self.header_cells(record)
        if len(cells) < self.least_cells or self.is_row(record):
            return False
        words = self.words(record._replace(cells=cells))
        is_setting = bool(self.values.get(record.line)) and len(self.numeric) <= 2
        needed = len(self.numeric) - (not cells[0].strip())
        return words > 0 and not is_setting and (words >= needed or 2 * words > len(self.numeric))

    def header_cells(self, record: Record) -> list[str]:
        if self.separator != WHITESPACE or is_units_row(record.cells):
            return record.cells
        cells: list[str] = []
        for word in record.cells:
            if cells and word.startswith(("(", "[")):
                cells[-1] += " " + word
            else:
                cells.append(word)
        return cells

    def head_and_rows(self) -> tuple[list[Record], list[Record]]:
        """The header with the lines between it and the first row, and the rows."""
        rows = [record for record in self.records if self.is_row(record)]
        for index, row in enumerate(rows[: _MOST_ROWS_ABOVE_A_HEADER + 1]):
            above = [record for record in self.records if record.line < row.line]
            headers = [record for record in above if self.is_header(record)]
            if headers and 2 * index <= len(rows):
                header = _likeliest_header(headers)
                return [record for record in above if record.line >= header.line], rows[index:]
        return [], rows


def _likeliest_header(headers: list[Record]) -> Record:
    names = [record for record in headers if not is_units_row(record.cells)] or headers[:1]
    return ([record for record in names if not record.is_comment] or names)[-1]


def find_layout(file: str, text: str) -> Layout:
    sample = _best_sample(text)
    head, rows = sample.head_and_rows()
    if not rows:
        raise refusal(
            file, "has no rows of numbers. Give a CSV, TSV, JSON or MAT file with a column for each quantity."
        )
    width = Counter(len(without_blank_end(row.cells)) for row in rows).most_common(1)[0][0]
    headers = _headers(file, text, sample, head[0], width) if head else _no_headers(file, sample, rows, width)
    units = next((record for record in head[1:] if is_units_row(record.cells)), None)
    return Layout(
        sample.separator,
        headers,
        units.cells if units else [],
        tuple(record.line for record in (*head[:1], units) if record),
        rows[0].line,
        sample.least_cells,
        marks_in(cell for row in rows for cell in row.cells),
    )


def _best_sample(text: str) -> _Sample:
    candidates = candidate_separators(text)
    present = [
        each for each in candidates if each in text or each == ONE_COLUMN or (each == WHITESPACE and "\t" in text)
    ]
    samples = [_Sample(text, separator) for separator in present or candidates]
    last_line = min((sample.records[-1].line for sample in samples if sample.records), default=0)
    digits = [sample.digits_read(last_line) for sample in samples]
    tied = [sample for sample, count in zip(samples, digits, strict=True) if count == max(digits)]
    return max(tied, key=_header_agrees) if len(tied) > 1 else tied[0]


def _header_agrees(sample: _Sample) -> bool:
    """Tells `t,y` above 0,5 (two columns) from `y` above 0,5 (one, with a decimal comma)."""
    head, rows = sample.head_and_rows()
    if not head:
        return False
    named, filled = len(without_blank_end(sample.header_cells(head[0]))), max(len(row.cells) for row in rows)
    return sample.least_cells <= named <= filled and (named > 1 or sample.separator == ONE_COLUMN)


def _headers(file: str, text: str, sample: _Sample, header: Record, width: int) -> list[str]:
    cells = sample.header_cells(header)
    if sample.separator != WHITESPACE or len(cells) == width:
        return cells + [""] * (width - len(cells))
    line = text.split("\n", header.line)[header.line - 1]
    cells = re.split(r"\s{2,}|\t", line.strip("#%/ \t"))
    if len(cells) == width:
        return cells
    if header.is_comment:
        return [""] * width
    raise refusal(
        file,
        f"the words of this header cannot be matched to the {width} columns below it. "
        "Put names that have spaces in quotes, or start a title with #.",
        header.line,
    )


def _no_headers(file: str, sample: _Sample, rows: list[Record], width: int) -> list[str]:
    above = [record for record in sample.records if record.line < rows[0].line and not record.is_comment]
    named = len(without_blank_end(above[-1].cells)) if above else 0
    if named > 1 and sample.separator != WHITESPACE and above[-1].line not in sample.values:
        raise refusal(
            file,
            f"the header names {named} columns, but the rows have {width}. Name every column. "
            "With decimal commas, separate the columns with semicolons.",
            above[-1].line,
        )
    return [""] * width
