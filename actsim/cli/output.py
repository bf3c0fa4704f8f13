"""Results go to stdout; progress, warnings and errors to stderr. The user's text stays text on both."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from actsim.errors import InputError, printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

EXIT_FAILED, EXIT_BAD_INPUT, EXIT_INTERRUPTED = 1, 2, 130
_QUIET_S = 0.5
_PIPED_WIDTH = 200


def print_error(error: InputError) -> None:
    for problem in error.problems:
        print(printable(f"error: {problem}"), file=sys.stderr)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(printable(f"warning: {warning}"), file=sys.stderr)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def console() -> "Console":
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else _PIPED_WIDTH)


def text(content: str, style: str = "") -> "Text":
    from rich.text import Text

    return Text(printable(content).replace("\n", " "), style)


def table(headers: Sequence[str], rows: Iterable[Sequence["str | Text"]], text_columns: int = 1) -> "Table":
    """The first columns are names, and the rest are numbers. Nothing is cut short in a narrow terminal."""
    from rich.table import Table

    built = Table(box=None, pad_edge=False, header_style="bold")
    for index, header in enumerate(headers):
        built.add_column(text(header), justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        built.add_row(*(text(cell) if isinstance(cell, str) else cell for cell in row))
    return built


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """A function that takes the share done. A terminal gets a bar once the work has proved long."""
    began_s = time.monotonic()
    bars: list[Any] = []

    def show(share: float) -> None:
        if not bars and time.monotonic() - began_s > _QUIET_S and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            bars.append(
                stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
            )
            bars[0].add_task(label, total=1.0)
        if bars:
            bars[0].update(bars[0].task_ids[0], completed=share)

    with ExitStack() as stack:
        yield show
