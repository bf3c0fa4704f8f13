"""A config tree from Python objects."""

import math
import os
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from actsim.config.tree_builder import TreeBuilder
from actsim.errors import KeyPath

_MAX_INTEGER_BITS = 1023


def plain_copy(value: Any, builder: TreeBuilder, path: KeyPath = ()) -> Any:
    """A deep copy in which tuples, NumPy arrays, NumPy scalars and paths are plain lists, numbers and text."""
    builder.count(1)
    if value is None or type(value) in (float, bool, str):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Integral):
        whole = int(value)
        return whole if whole.bit_length() <= _MAX_INTEGER_BITS else math.inf if whole > 0 else -math.inf
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return _copy_mapping(value, builder, path)
    if hasattr(value, "tolist"):
        builder.check_count(getattr(value, "size", 0))
        if type(listed := value.tolist()) is not type(value):
            return plain_copy(listed, builder, path)
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        builder.check_nesting(len(path) + 1, path)
        builder.check_count(len(value))
        return [plain_copy(item, builder, (*path, index)) for index, item in enumerate(value)]
    raise builder.refusal(f"found a Python {type(value).__name__}. Give a number, text, a list or a dict.", path)


def _copy_mapping(mapping: Mapping[Any, Any], builder: TreeBuilder, path: KeyPath) -> dict[str, Any]:
    builder.check_nesting(len(path) + 1, path)
    copy: dict[str, Any] = {}
    for key, value in mapping.items():
        name = str.__str__(key) if isinstance(key, str) else str(key)
        builder.place_key(copy, (*path, name), None)
        copy[name] = plain_copy(value, builder, (*path, name))
    return copy
