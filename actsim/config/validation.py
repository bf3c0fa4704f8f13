"""Reads one part of a config into its model, and words what is wrong with it."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from actsim.errors import KeyPath, Problem, shown, suggest
from actsim.modelling.spec import Spec

Part = TypeVar("Part", bound=Spec)

_MOST_PROBLEMS_A_PART = 50
_NEEDS = {
    "tuple_type": "a list, such as [1, 2]",
    "dict_type": "a mapping of names to values",
    "string_type": "text",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}


class Reader:
    """Collects problems instead of raising them, so that the user sees them all at once."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def report(self, path: KeyPath, message: str) -> None:
        self.problems.append(Problem(message, path))

    def mapping(self, value: Any, path: KeyPath) -> dict[str, Any]:
        if value is not None and not isinstance(value, dict):
            self.report(path, f"found {shown(value)}, but this needs {_NEEDS['dict_type']}.")
        return value if isinstance(value, dict) else {}

    def unknown_keys(self, tree: Mapping[str, Any], path: KeyPath, known: list[str]) -> None:
        for name in tree:
            if name not in known:
                self.report((*path, name), f"unknown key. {suggest(name, known, most_listed=20)}")

    def read(self, spec: type[Part], value: Any, path: KeyPath, /, **units: str | None) -> Part | None:
        try:
            return spec.model_validate(value, context=units)
        except ValidationError as error:
            details = error.errors(include_url=False)
        failed = {each["loc"][:length] for each in details for length in range(len(each["loc"]))}
        # A list whose items failed is no shorter for it.
        kept = [each for each in details if not (each["type"] == "too_short" and each["loc"] in failed)]
        for each in kept[:_MOST_PROBLEMS_A_PART]:
            self.report((*path, *each["loc"]), _message(spec, each))
        # Unknown keys need not hide what is wrong between the known ones.
        unknown = {each["loc"][0] for each in details if each["type"] == "extra_forbidden" and len(each["loc"]) == 1}
        if len(unknown) == len(details):
            return self.read(spec, {name: each for name, each in value.items() if name not in unknown}, path, **units)
        return None

    def type_of(self, choices: Mapping[str, type[Part]], value: Any, path: KeyPath) -> type[Part] | None:
        if not isinstance(value, dict):
            example = f"{{type: {next(iter(choices))}, ...}}"
            self.report(path, f"found {shown(value)}, but this needs a mapping, such as {example}.")
        elif "type" not in value:
            self.report(path, f"`type` is missing. {suggest('', choices)}")
        elif isinstance(value["type"], str) and value["type"] in choices:
            return choices[value["type"]]
        else:
            self.report((*path, "type"), f"unknown type {shown(value['type'])}. {suggest(str(value['type']), choices)}")
        return None

    def typed(
        self, choices: Mapping[str, type[Part]], value: Any, path: KeyPath, /, **units: str | None
    ) -> Part | None:
        spec = self.type_of(choices, value, path)
        return None if spec is None else self.read(spec, value, path, **units)


def _fields(spec: type[Spec]) -> dict[str, Any]:
    return {field.alias or name: field for name, field in spec.model_fields.items()}


def spec_within(annotation: Any) -> type[Spec] | None:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, Spec):
        return annotation
    return next(filter(None, map(spec_within, get_args(annotation))), None)


def _owner(spec: type[Spec], place: KeyPath) -> type[Spec]:
    """The model whose key the last step of the place is."""
    for step in place[:-1]:
        if field := _fields(spec).get(str(step)):
            spec = spec_within(field.annotation) or spec
    return spec


def _message(spec: type[Spec], error: ErrorDetails) -> str:
    kind, place, found, context = error["type"], error["loc"], shown(error["input"]), error.get("ctx", {})
    if kind == "value_error":
        return str(context["error"])
    if kind == "extra_forbidden":
        return f"unknown key. {suggest(str(place[-1]), _fields(_owner(spec, place)), most_listed=40)}"
    if kind == "missing":
        field = _fields(_owner(spec, place)).get(str(place[-1]))
        return f"this key is missing. Add it: {field.description}" if field else "the list is too short. Add this item."
    if kind == "literal_error":
        choices = re.findall("'(.*?)'", context["expected"])
        return f"found {found}. {suggest(str(error['input']), choices)}"
    if kind == "model_type":
        keys = ", ".join(_fields(_owner(spec, (*place, ""))))
        return f"found {found}, but this needs a mapping. Its keys are {keys}."
    if kind == "too_short":
        return f"found {found}, but it needs at least {context['min_length']}."
    if kind == "too_long":
        return f"found {found}, but the limit is {context['max_length']}."
    return f"found {found}, but this needs {_NEEDS[kind]}." if kind in _NEEDS else f"found {found}. {error['msg']}."
