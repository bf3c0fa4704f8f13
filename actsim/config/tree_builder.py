"""What every reader of a config shares: the limits, the meaning of unquoted text, and the record of places."""

import re
from typing import Any

from actsim.config.document import Place
from actsim.errors import InputError, KeyPath, Problem

MAX_FILE_BYTES = 32 * 2**20
MAX_NESTING = 32
MAX_VALUES = 4_000_000
MAX_ALIASED_VALUES = 1_000_000

# Items past these are reported at the line of their list.
MAX_PLACED_ITEMS = 1_000
_MAX_PLACES = 100_000

_MAX_INTEGER_DIGITS = 300
_NUMBER = re.compile(r"[-+]?(?:(\d+)|(?:\d+\.\d*|\.\d+|\d+)(?:[eE][-+]?\d+)?)", re.ASCII)
_NOT_FINITE = re.compile(r"[-+]?(?:\.(?i:inf|nan)|NaN|Infinity)", re.ASCII)
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


def unquoted_value(text: str) -> Any:
    """What text without quotes stands for. Numbers are always decimal, and `no`, `on` and dates are text."""
    if number := _NUMBER.fullmatch(text):
        return int(text) if number[1] and len(text) <= _MAX_INTEGER_DIGITS else float(text)
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    return _WORDS.get(text.lower(), text)


class TreeBuilder:
    """Keeps the places, the problems and the count of values while one source is read."""

    def __init__(self, file: str, has_lines: bool = True) -> None:
        self.file = file
        self.has_lines = has_lines
        self.places: dict[KeyPath, Place] = {}
        self.problems: list[Problem] = []
        self.values = 0

    def problem(self, message: str, path: KeyPath = (), line: int | None = None) -> Problem:
        return Problem(message, path, self.file, line if self.has_lines else None)

    def report(self, message: str, path: KeyPath, line: int | None) -> None:
        """Notes a fault that the reading can go on from."""
        self.problems.append(self.problem(message, path, line))

    def refusal(self, message: str, path: KeyPath = (), line: int | None = None) -> InputError:
        """The error for a fault that ends the reading, with those found before it."""
        return InputError(*self.problems, self.problem(message, path, line))

    def count(self, values: int, line: int | None = None) -> None:
        self.values += values
        self.check_count(self.values, line)

    def check_count(self, values: int, line: int | None = None) -> None:
        if values > MAX_VALUES:
            fix = "Shorten its longest lists."
            raise self.refusal(f"the config has more values than the limit of {MAX_VALUES:,}. {fix}", line=line)

    def check_nesting(self, levels: int, path: KeyPath, line: int | None = None) -> None:
        if levels > MAX_NESTING:
            cause = f"the nesting is deeper than the limit of {MAX_NESTING} levels"
            raise self.refusal(f"{cause}. Look for brackets left open, or a part that holds itself.", path[:3], line)

    def place_key(self, mapping: dict[str, Any], path: KeyPath, line: int | None) -> None:
        """Records a key that is about to be added to the mapping, and reports it if it is there already."""
        if path[-1] in mapping:
            earlier = self.places[path][1]
            also = f", here and on line {earlier}" if earlier and earlier != line else ""
            self.report(f"this key is a duplicate: it is given twice{also}. Keep one of them.", path, line)
        self.places[path] = (self.file, line if self.has_lines else None)

    def place_item(self, path: KeyPath, index: int, line: int) -> None:
        if index < MAX_PLACED_ITEMS and len(self.places) < _MAX_PLACES:
            self.places[(*path, index)] = (self.file, line if self.has_lines else None)
