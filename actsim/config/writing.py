"""A config tree as YAML that this package and any YAML 1.1 or 1.2 reader take the same way."""

import math
import re
from collections.abc import Iterator
from typing import Any

_LINE_WIDTH = 120
_INDENT = "  "
_MAX_SIMPLE_KEY_LENGTH = 200
_SAFE_UNQUOTED = re.compile(r"(?:[A-Za-z_]|-?[0-9][0-9.]* [A-Za-z])[\w .*/+^()<>=-]*(?<! )", re.ASCII)
_RESERVED_WORDS = frozenset({"true", "false", "null", "yes", "no", "on", "off", "nan", "infinity"})
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def to_yaml(tree: dict[str, Any]) -> str:
    """Keys keep their order, lists of plain values go in brackets, and floats keep every digit."""
    return "\n".join(_block(tree, "")) + "\n" if tree else "{}\n"


def _block(node: dict[str, Any] | list[Any], indent: str) -> Iterator[str]:
    inner = indent + _INDENT
    if isinstance(node, dict):
        for key, value in node.items():
            name = _text(key)
            if len(name) > _MAX_SIMPLE_KEY_LENGTH:
                yield f"{indent}? {name}"
                name = ""
            if _is_block(value):
                yield f"{indent}{name}:"
                yield from _block(value, inner)
            else:
                yield from _inline(f"{indent}{name}: ", value, inner)
        return
    for item in node:
        if _is_block(item):
            lines = _block(item, inner)
            yield f"{indent}- {next(lines).removeprefix(inner)}"
            yield from lines
        else:
            yield from _inline(f"{indent}- ", item, inner)


def _is_block(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(isinstance(item, dict | list | tuple) for item in value)
    return isinstance(value, dict) and bool(value)


def _inline(start: str, value: Any, indent: str) -> Iterator[str]:
    if not isinstance(value, list | tuple):
        yield start + ("{}" if isinstance(value, dict) else _scalar(value))
        return
    line, separator = start + "[", ""
    for item in map(_scalar, value):
        if separator and len(line) + len(item) + 3 > _LINE_WIDTH:
            yield line + ","
            line, separator = indent, ""
        line, separator = line + separator + item, ", "
    yield line + "]"


def _scalar(value: Any) -> str:
    if isinstance(value, float):
        return _float(float(value))
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, int):
        return str(value).lower()
    if value is None:
        return "null"
    raise TypeError(f"a config tree cannot hold a {type(value).__name__}")


def _float(number: float) -> str:
    if not math.isfinite(number):
        return ".nan" if math.isnan(number) else ".inf" if number > 0 else "-.inf"
    text = repr(number)
    # YAML 1.1 takes an exponent without a point for text.
    return text if "." in text else text.replace("e", ".0e")


def _text(text: str) -> str:
    if _SAFE_UNQUOTED.fullmatch(text) and text.lower() not in _RESERVED_WORDS:
        return text
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    code = ord(character)
    if 0xD800 <= code <= 0xDFFF:
        return "\ufffd"  # Half a character, as from an undecodable argument, has no spelling in YAML.
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
