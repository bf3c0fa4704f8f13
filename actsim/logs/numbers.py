"""Numbers as people write them: with a decimal comma, grouped digits or a unit."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from actsim.errors import shown
from actsim.units import parse_unit

_QUANTITY = re.compile(
    r"([-+]?(?:\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d*)?|[.,]?\d[\d.,]*))([eE][-+]?\d+)? ?([A-Za-z%°µμΩ].*)?", re.ASCII
)
_GROUPED = {
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"),
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}
_OTHER_MARK = {",": ".", ".": ","}
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " "})
_TYPOGRAPHY |= {ord(wide): plain for wide, plain in zip("０１２３４５６７８９．－＋", "0123456789.-+", strict=True)}
# As a spreadsheet's number formats write them: (1.5) and 1.5-.
_LEDGER_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_MISSING = {"", "-", "--", "?", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "inf", "-inf", "ovf"}


class AmbiguousNumberError(ValueError):
    """A number such as 1,234, with nothing around it to say what its mark means."""


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def split_quantity(cell: str) -> tuple[str, str, str] | None:
    """The digits with their marks, the exponent and the unit; None if the cell is not a number."""
    cell = cell.strip().removeprefix("'")
    if not cell.isascii():
        cell = cell.translate(_TYPOGRAPHY)
    if negative := _LEDGER_NEGATIVE.fullmatch(cell):
        cell = "-" + (negative[1] or negative[2])
    match = _QUANTITY.fullmatch(cell) if len(cell) < 100 else None
    if not match or (match[3] and ("," in match[3] or not parse_unit(match[3]))):
        return None
    digits = match[1].replace(" ", "").replace("'", "").replace("’", "")
    marks = digits.count(",") + digits.count(".")
    if digits.endswith(",") or (marks > 1 and not _grouping_mark(digits)):
        return None
    return digits, match[2] or "", match[3] or ""


def _grouping_mark(digits: str) -> str | None:
    """The mark that may be grouping thousands here."""
    return next((mark for mark, pattern in _GROUPED.items() if mark in digits and pattern.fullmatch(digits)), None)


@dataclass(frozen=True)
class Marks:
    """The marks that some cells prove to be decimal marks, and to be thousands separators."""

    decimal: frozenset[str]
    grouping: frozenset[str]


def marks_in(cells: Iterable[str]) -> Marks:
    decimal: set[str] = set()
    grouping: set[str] = set()
    for digits, exponent, _ in filter(None, map(split_quantity, cells)):
        mark = None if exponent else _grouping_mark(digits)
        if mark is None:
            decimal.update(each for each in ".," if each in digits)
        elif digits.count(",") + digits.count(".") > 1:
            grouping.add(mark)
            decimal.add(_OTHER_MARK[mark])
    return Marks(frozenset(decimal), frozenset(grouping))


@dataclass(frozen=True)
class NumberStyle:
    """How one column writes its numbers. Its own cells count first, then the rest of the file."""

    column: Marks
    file: Marks
    separator: str

    def is_decimal(self, mark: str) -> bool | None:
        """What the mark means in 1,234 or 1.234; None if nothing tells."""
        for marks in (self.column, self.file):
            if mark in marks.decimal or mark in marks.grouping:
                return mark in marks.decimal
            if _OTHER_MARK[mark] in marks.decimal:
                return False if mark == self.separator else None
        return True if mark == "." or self.separator == ";" else None

    def plain(self, digits: str, exponent: str) -> str:
        """The number with a decimal point and no grouping."""
        mark = None if exponent and digits.count(",") + digits.count(".") == 1 else _grouping_mark(digits)
        if mark:
            is_decimal = digits.count(",") + digits.count(".") == 1 and self.is_decimal(mark)
            if is_decimal is None:
                raise AmbiguousNumberError(
                    f"found {shown(digits)}, where {shown(mark)} could be a decimal mark or a thousands separator. "
                    "Use one decimal mark throughout, best a point, and no thousands separators."
                )
            if not is_decimal:
                digits = digits.replace(mark, "")
        return digits.replace(",", ".") + exponent

    def read(self, cell: str) -> tuple[float, str | None]:
        """The number and its unit; NaN and None where the cell holds no number."""
        quantity = split_quantity(cell)
        if quantity:
            return float(self.plain(quantity[0], quantity[1])), quantity[2]
        return {"true": 1.0, "false": 0.0}.get(cell.strip().lower(), math.nan), None
