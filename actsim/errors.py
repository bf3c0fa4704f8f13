"""What the user is told about bad input."""

from collections.abc import Iterable
from dataclasses import dataclass

KeyPath = tuple[str | int, ...]
"""Where a value sits in a config: keys and list indices from the root."""


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


@dataclass(frozen=True)
class Problem:
    """One thing wrong with the input. The message says what was found and how to fix it."""

    message: str
    path: KeyPath = ()
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return ": ".join(part for part in (place, dotted(self.path), self.message) if part)


class InputError(ValueError):
    """The input cannot be used. `problems` lists everything that was found wrong with it."""

    def __init__(self, *problems: Problem | str) -> None:
        super().__init__(*problems)
        self.problems = tuple(dict.fromkeys(Problem(each) if isinstance(each, str) else each for each in problems))

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def suggest(found: str, choices: Iterable[str], most_listed: int = 12) -> str:
    """A sentence that names the likeliest intended choice, or else lists the choices."""
    import difflib

    names = {choice.lower(): choice for choice in choices}
    typed = found.lower()[:200]
    longer = [name for name in names if typed and name.startswith(typed)]
    close = difflib.get_close_matches(typed, longer or names, n=1, cutoff=0 if longer else 0.7)
    if close:
        return f"Did you mean {names[close[0]]}?"
    if not names:
        return "There are none to choose from here."
    listed = list(names.values())
    rest = f" and {len(listed) - most_listed} more" if len(listed) > most_listed else ""
    return f"Choose from {', '.join(listed[:most_listed])}{rest}."


def shown(value: object, most_characters: int = 60) -> str:
    """A value as it is quoted in a message: short, and in the config's own spelling."""
    if value is None:
        return "nothing"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}"
    text = f"{value:.12g}" if isinstance(value, float) else repr(value)
    return text if len(text) <= most_characters else text[: most_characters - 1] + "…"


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it cannot steer a terminal."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)
