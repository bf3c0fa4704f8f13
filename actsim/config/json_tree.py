"""A config tree from JSON, with the line of every key. Comments and trailing commas are let through."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from actsim.config.tree_builder import MAX_PLACED_ITEMS, TreeBuilder, unquoted_value
from actsim.errors import KeyPath, shown

_BLANK = re.compile(r"(?:[ \t\n]+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_LITERAL = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null|NaN|-?Infinity", re.ASCII)
_NUMBER_LIST = re.compile(r"\[[-+.,0-9eE \t\n]*+\]")
_LIST_ITEM = re.compile(r"[^\s,\[\]]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_DECODER = json.JSONDecoder(strict=False, parse_int=unquoted_value)


class NotJsonError(Exception):
    """The text is not JSON from this line on. It may still be YAML."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


def read_json(text: str, builder: TreeBuilder) -> Any:
    reader = _JsonReader(text, builder)
    tree = reader.value(())
    if reader.peek():
        raise reader.expected("the end of the file (a config is one document)")
    return tree


class _JsonReader:
    def __init__(self, text: str, builder: TreeBuilder) -> None:
        self.text = text
        self.builder = builder
        self.position = 0
        self.line = 1

    def move_to(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def peek(self) -> str:
        """Moves to the next character that counts, and returns it."""
        if blank := _BLANK.match(self.text, self.position):
            self.move_to(blank.end())
        return self.text[self.position : self.position + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self.position += found
        return found

    def expected(self, wanted: str) -> NotJsonError:
        rest = self.text[self.position : self.position + 30].partition("\n")[0]
        found = shown(rest) if rest else "the end of the file"
        return NotJsonError(f"this is not valid JSON: found {found}. Put {wanted} here.", self.line)

    def value(self, path: KeyPath) -> Any:
        first = self.peek()
        self.builder.count(1, self.line)
        if first in ("{", "["):
            self.builder.check_nesting(len(path) + 1, path, self.line)
            return self.mapping(path) if first == "{" else self.number_list(path) or self.sequence(path)
        if first == '"':
            return self.string()
        if literal := _LITERAL.match(self.text, self.position):
            self.position = literal.end()
            return unquoted_value(literal[0])
        raise self.expected("a value")

    def string(self) -> str:
        try:
            text, end = _DECODER.raw_decode(self.text, self.position)
        except json.JSONDecodeError:
            raise self.expected("text that ends in a quote, with each backslash doubled,") from None
        if _SURROGATE.search(text) or self.text.find("\n", self.position, end) >= 0:
            raise self.expected("text that ends in a quote on the same line, with only whole \\u escapes,")
        self.position = end
        return str(text)

    def entries(self, closer: str) -> Iterator[None]:
        """Stops at the start of each entry between a pair of brackets."""
        self.position += 1
        while not self.take(closer):
            yield
            if not self.take(",") and self.peek() != closer:
                raise self.expected(f"a comma or {closer}")

    def mapping(self, path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for _ in self.entries("}"):
            if self.peek() != '"':
                raise self.expected("a key in double quotes")
            key = self.string()
            self.builder.place_key(mapping, (*path, key), self.line)
            if not self.take(":"):
                raise self.expected("a colon")
            mapping[key] = self.value((*path, key))
        return mapping

    def sequence(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        for _ in self.entries("]"):
            self.builder.place_item(path, len(items), self.line)
            items.append(self.value((*path, len(items))))
        return items

    def number_list(self, path: KeyPath) -> list[Any] | None:
        """Reads a well-formed list of numbers in one go, since tables are long."""
        if not (whole := _NUMBER_LIST.match(self.text, self.position)):
            return None
        try:
            numbers: list[Any] = _DECODER.decode(whole[0])
        except json.JSONDecodeError:
            return None
        if not numbers:
            return None
        self.builder.count(len(numbers), self.line)
        for index, item in enumerate(islice(_LIST_ITEM.finditer(self.text, *whole.span()), MAX_PLACED_ITEMS)):
            self.move_to(item.start())
            self.builder.place_item(path, index, self.line)
        self.move_to(whole.end())
        return numbers
