"""A config tree from YAML, built from the parser's events so that lines are kept and limits apply at once."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from actsim.config import slips
from actsim.config.tree_builder import MAX_ALIASED_VALUES, MAX_NESTING, TreeBuilder, unquoted_value
from actsim.errors import InputError, KeyPath, shown

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_CORE_TAG_PREFIX = "tag:yaml.org,2002:"
_CORE_TAGS = {"str": str, "int": int, "float": float, "bool": bool, "null": type(None), "seq": list, "map": dict}
_TAB_ON_IDLE_LINE = re.compile(r"^ *+\t[ \t]*+(?=#|$)", re.MULTILINE)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_CHARACTERS_PER_VALUE = 32


class YamlSyntaxError(InputError):
    """The text is not YAML at all."""


class _Anchored(NamedTuple):
    value: Any
    size: int
    levels: int


def read_yaml(text: str, builder: TreeBuilder) -> Any:
    if lines := slips.odd_space_lines(text):
        raise InputError(*(builder.problem(slips.ODD_SPACE_MESSAGE, line=line) for line in lines))
    if found := _UNPRINTABLE.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise builder.refusal(f"found the control character {shown(found[0])}. Delete it.", line=line)
    if "\t" in text:
        text = _TAB_ON_IDLE_LINE.sub("", text)
    try:
        return _YamlReader(yaml.parse(text, Loader=_LOADER), builder).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context_line = error.context_mark.line + 1 if error.context_mark else line
        # Some builds of the parser look ahead and meet their own, higher limit first.
        if "nesting depth" in str(error.problem):
            builder.check_nesting(MAX_NESTING + 1, (), line)
        complaint = " ".join(filter(None, (error.problem, error.context)))
        message, line = slips.explain_syntax_error(text, complaint, line, context_line)
        raise YamlSyntaxError(*builder.problems, builder.problem(message, line=line)) from None


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _is_unquoted(event: Any) -> bool:
    return type(event) is yaml.ScalarEvent and not event.style


def _flow_item(event: Any) -> slips.FlowItem:
    text = event.value if _is_unquoted(event) else ""
    return slips.FlowItem(text, _line(event), event.start_mark.column, event.end_mark.column)


def _children(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _measure(value: Any, known: dict[int, _Anchored]) -> _Anchored:
    """The size of a value once expanded. `known` holds, by identity, the values that aliases have used so far."""
    if id(value) in known:
        return known[id(value)]
    parts = [_measure(child, known) for child in _children(value)]
    own_size = 1 + (len(value) // _CHARACTERS_PER_VALUE if isinstance(value, str) else 0)
    levels = isinstance(value, dict | list) + max((part.levels for part in parts), default=0)
    return _Anchored(value, own_size + sum(part.size for part in parts), levels)


def _unshared(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unshared(child) for key, child in value.items()}
    return [_unshared(child) for child in value] if isinstance(value, list) else value


class _YamlReader:
    def __init__(self, events: Iterator[Any], builder: TreeBuilder) -> None:
        self.events = events
        self.builder = builder
        self.anchors: dict[str, Any] = {}
        self.measured: dict[int, _Anchored] = {}
        self.aliased_values = 0

    def document(self) -> Any:
        tree = None
        for event in self.events:
            # A stray `---` makes a document with nothing in it, which does no harm.
            if isinstance(event, yaml.NodeEvent) and not (_is_unquoted(event) and not _flow_item(event).text):
                if tree is not None:
                    message = "found several documents, divided by `---`. Keep one config in each file."
                    raise self.builder.refusal(message, line=_line(event))
                self.refuse_glued_key(event, ())
                tree = self.value(event, ())
        # Copies are made last, so that too many aliases are refused before they cost anything.
        return _unshared(tree) if self.aliased_values else tree

    def value(self, event: Any, path: KeyPath) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self.alias(event, path)
        self.builder.count(1)
        if event.anchor:
            self.anchors.pop(event.anchor, None)
        if kind is yaml.ScalarEvent:
            value = event.value if event.style else unquoted_value(self.unquoted_text(event, path))
        else:
            self.builder.check_nesting(len(path) + 1, path, _line(event))
            value = self.mapping(event, path) if kind is yaml.MappingStartEvent else self.sequence(event, path)
        if event.tag:
            value = self.tagged(event, value, path)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def unquoted_text(self, event: Any, path: KeyPath) -> str:
        text: str = event.value
        if not text.isascii() and text[0] in slips.SMART_QUOTES and text[-1] in slips.SMART_QUOTES + "\"'":
            self.builder.report(slips.smart_quotes_message(text), path, _line(event))
            return text[1:-1]
        return text

    def tagged(self, event: Any, value: Any, path: KeyPath) -> Any:
        wanted = _CORE_TAGS.get(event.tag.removeprefix(_CORE_TAG_PREFIX))
        if wanted and type(event) is yaml.ScalarEvent:
            value = event.value if wanted is str else unquoted_value(event.value)
            value = float(value) if wanted is float and type(value) is int else value
        if type(value) is not wanted:
            tag = shown(event.tag.replace(_CORE_TAG_PREFIX, "!!"))
            cause = "does not fit its value" if wanted else "is not supported"
            raise self.builder.refusal(f"the YAML tag {tag} {cause}. Write the value without it.", path, _line(event))
        return value

    def alias(self, event: Any, path: KeyPath) -> Any:
        name, line = event.anchor, _line(event)
        if name not in self.anchors:
            cause = f"the alias {shown('*' + name)} has no anchor before it, or lies inside its own anchor (a cycle)"
            raise self.builder.refusal(f"{cause}. Define the anchor in full first, or write the value out.", path, line)
        value, size, levels = measured = _measure(self.anchors[name], self.measured)
        self.measured[id(value)] = measured
        self.aliased_values += size
        if self.aliased_values > MAX_ALIASED_VALUES:
            message = f"alias expansion passes the limit of {MAX_ALIASED_VALUES:,} values. Use fewer nested aliases."
            raise self.builder.refusal(message, path, line)
        self.builder.count(size, line)
        self.builder.check_nesting(len(path) + levels, path, line)
        return value

    def sequence(self, start: Any, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        written: list[slips.FlowItem] = []
        while type(event := next(self.events)) is not yaml.SequenceEndEvent:
            self.builder.place_item(path, len(items), _line(event))
            if start.flow_style:
                written.append(_flow_item(event))
            else:
                self.refuse_glued_key(event, path)
            items.append(self.value(event, (*path, len(items))))
        if (index := slips.split_number(written)) is not None:
            found = shown(f"{written[index].text},{written[index + 1].text}")
            cause = f"found {found}, which is ambiguous: two numbers, or one with a decimal comma"
            fix = f"{slips.DECIMAL_COMMA_FIX}; put a space after each comma between items."
            self.builder.report(f"{cause}. {fix}", path, written[index].line)
        return items

    def mapping(self, start: Any, path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        last_key, last_value = "", slips.FlowItem("", 0, 0, 0)
        while type(key_event := next(self.events)) is not yaml.MappingEndEvent:
            key, line = self.key(key_event, path), _line(key_event)
            event = next(self.events)
            if key == "<<" and _is_unquoted(key_event):
                inherited = self.merged(event, path, line) | inherited
                continue
            if start.flow_style and _is_unquoted(key_event) and _is_unquoted(event) and not event.value:
                fragment = _flow_item(key_event)
                if self.report_split_value(last_value, fragment, (*path, last_key)):
                    last_value = fragment._replace(text=f"{last_value.text},{key}")
                    continue
                if halves := slips.glued_key(key):
                    self.builder.report(slips.glued_key_message(*halves), path, line)
                    key, event.value = halves
            elif _line(event) > line:
                self.refuse_glued_key(event, path)
            self.builder.place_key(mapping, (*path, key), line)
            if path and _is_unquoted(event) and not event.value:
                # A limit that was never filled in must not pass for no limit.
                self.builder.report("the value is missing. Give one, or remove the key.", (*path, key), line)
            mapping[key] = self.value(event, (*path, key))
            last_key, last_value = key, _flow_item(event)
        return inherited | mapping

    def key(self, event: Any, path: KeyPath) -> str:
        if type(event) is not yaml.ScalarEvent:
            message = "found a list, a mapping or an alias where a key belongs. Write `key: value`, with a plain name."
            raise self.builder.refusal(message, path, _line(event))
        if event.tag or event.anchor:
            self.value(event, path)
        if event.style:
            return str(event.value)
        if ":{" in event.value or ":[" in event.value:
            self.refuse_glued_key(event, path)
        return self.unquoted_text(event, path)

    def merged(self, event: Any, path: KeyPath, line: int) -> dict[str, Any]:
        """The keys that `<<` brings in. Of several mappings, the first wins."""
        value = self.value(event, (*path, "<<"))
        keys: dict[str, Any] = {}
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                message = f"found {shown(source)} after `<<`. Give the alias of a mapping, as in `<<: *servo`."
                raise self.builder.refusal(message, path, line)
            keys |= {key: child for key, child in source.items() if key not in keys}
        for key in keys:
            self.builder.places.setdefault((*path, key), self.builder.places.get(path, (self.builder.file, None)))
        return keys

    def report_split_value(self, value: slips.FlowItem, fragment: slips.FlowItem, path: KeyPath) -> bool:
        """Whether a key with no value is really the rest of the value before it, cut off by a comma."""
        found = shown(f"{value.text},{fragment.text}")
        if value.text.count("(") > value.text.count(")"):
            message = "a comma inside { } ends the value, and cuts this formula short. Put quotes around the formula."
        elif value.touches(fragment) and value.text[-1:].isdigit() and fragment.text[:1].isdigit():
            message = f"found {found}, which has a decimal comma or a thousands separator. {slips.DECIMAL_COMMA_FIX}."
        else:
            return False
        if not (self.builder.problems and self.builder.problems[-1].path == path):
            self.builder.report(message, path, value.line)
        return True

    def refuse_glued_key(self, event: Any, path: KeyPath) -> None:
        """YAML takes a line such as `dt_s:0.01` for text."""
        if _is_unquoted(event) and (halves := slips.glued_key(event.value)):
            raise self.builder.refusal(slips.glued_key_message(*halves), path, _line(event))
