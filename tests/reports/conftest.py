from html.parser import HTMLParser

import pytest


class Page(HTMLParser):
    """What a browser would make of a report: its elements, its rows, and the text in each kind of element."""

    def __init__(self, file):
        super().__init__()
        self.elements, self.rows, self.texts, self._open = [], [], {}, []
        self.feed(file.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag not in ("meta", "img", "input", "wbr"):
            self._open.append(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        if self._open:
            self.texts.setdefault(self._open[-1], []).append(data)
        if "tr" in self._open:
            self.rows[-1][-1] += data

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]


@pytest.fixture(scope="session")
def read_page():
    return Page
