"""The parts of a page. Every `str` is escaped; only what was built here, as `Html`, is not."""

import base64
import hashlib
import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import TYPE_CHECKING

from actsim.errors import printable
from actsim.plots.canvas import picture_bytes
from actsim.version import VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIGNATURE = '<meta name="generator" content="actsim'


@dataclass(frozen=True)
class Html:
    markup: str


Content = Html | str | None


def _markup(content: Content) -> str:
    return content.markup if isinstance(content, Html) else html.escape(printable(content or ""))


def tag(name: str, /, *children: Content, **attributes: str) -> Html:
    """In an attribute's name, `_` stands for `-`, and is dropped at the end."""
    listed = "".join(f' {key.rstrip("_").replace("_", "-")}="{_markup(value)}"' for key, value in attributes.items())
    closing = "" if name in ("img", "input") else f"</{name}>"
    return Html(f"<{name}{listed}>{''.join(map(_markup, children))}{closing}")


def section(heading: str, *children: Content) -> Html:
    return Html(tag("section", tag("h2", heading), *children).markup + "\n")


def warnings_section(warnings: Sequence[str]) -> Html | None:
    return section("Warnings", tag("ul", *(tag("li", each) for each in warnings))) if warnings else None


def remark(text: str) -> Html:
    return tag("p", text, class_="remark")


def mark(is_good: bool, good: str, bad: str) -> Html:
    return tag("strong", good if is_good else bad, class_="good" if is_good else "bad")


def table(headers: Sequence[str], rows: Iterable[Sequence[Content]], text_columns: int = 1) -> Html:
    """The first columns are names, and the rest are numbers."""

    def line(kind: str, cells: Sequence[Content]) -> Html:
        names = (tag(kind, cell, class_="name") for cell in cells[:text_columns])
        return tag("tr", *names, *(tag(kind, cell) for cell in cells[text_columns:]))

    # A long path may break after a dot.
    breakable = [Html(_markup(header).replace(".", ".<wbr>")) for header in headers]
    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("div", tag("table", tag("thead", line("th", breakable)), body), class_="scrolls")


def picture(figure: "Figure | None", description: str) -> Html | None:
    if figure is None:
        return None
    encoded = base64.b64encode(picture_bytes(figure, "png")).decode()
    return Html(f'<img alt="{_markup(description)}" src="data:image/png;base64,{encoded}">')


def _asset(name: str) -> str:
    return files("actsim.reports").joinpath(name).read_text("utf-8")


def page(title: str, parts: Iterable[Content]) -> str:
    """Its policy lets the browser fetch nothing, and run no script but the player."""
    script = _asset("player.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
{SIGNATURE} {VERSION}">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
{tag("title", title).markup}
<style>{_asset("style.css")}</style>
</head>
<body>
{tag("main", *parts).markup}
<script>{script}</script>
</body>
</html>
"""
