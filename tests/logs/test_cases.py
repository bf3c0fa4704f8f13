import io

import pytest

from actsim.errors import InputError
from actsim.logs import read_cases


@pytest.mark.parametrize(
    ("content", "header", "rows"),
    [
        ("a.b\n25 ms\n0,5\n[1, 2]\nfast\n", ("a.b",), [("25 ms",), ("0.5",), ("[1, 2]",), ("fast",)]),
        ("seed,a.b\n1,2", ("seed", "a.b"), [("1", "2")]),
        ("Study 2, servo\n\na.b;c.d;\n1,5 ms;[1,2];\n;x;\n", ("a.b", "c.d"), [("1.5 ms", "[1,2]"), ("", "x")]),
        ('a.b,c.d\n[1,[2,3]],"0,25"\n"[4, 5]"\n', ("a.b", "c.d"), [("[1,[2,3]]", "0.25"), ("[4, 5]", "")]),
        ("a.b c.d\n25 ms hold\n", ("a.b", "c.d"), [("25 ms", "hold")]),
        ("a.b (ms)\tc.d\n25\t1\n1 s\t2\n", ("a.b", "c.d"), [("25 ms", "1"), ("1 s", "2")]),
        ("a.b,c.d\nms,-\n25,1\n", ("a.b", "c.d"), [("25 ms", "1")]),
        (",a.b\n0,7\n1,8\n", ("a.b",), [("7",), ("8",)]),
        ("a.b,c.d\nfirst_order,x\nnan,oops\n", ("a.b", "c.d"), [("first_order", "x"), ("nan", "oops")]),
        ("a.b\n-\nms\n1\n", ("a.b",), [("-",), ("ms",), ("1",)]),
    ],
)
def test_spellings(saved, content, header, rows):
    cases = read_cases(saved(content))
    assert (cases.header, list(cases.rows), cases.row_count) == (header, rows, len(rows))


def test_whatever_is_skipped_is_reported(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a.b,c.d\n1,2\n#3,4\n,\na.b,c.d\n5,6\n")))
    cases = read_cases("-")
    assert list(cases.rows) == [("1", "2"), ("5", "6")]
    assert cases.notes == (
        "Skipped 1 comment line (line 3).",
        "Skipped 1 empty row (line 4).",
        "Skipped 1 repeated header (line 5).",
    )


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("a.b,c.d\n1,2\n0,5,3\n", ":3: .*3 cells"),
        ("a.b\n1,500\n", ":2: .*thousands"),
        ("a.b,a.b\n1,2\n", "two columns"),
        ("a.b,,c.d\n1,2,3\n", "column 2 has no header"),
        ("a.b\n", "no cases"),
    ],
)
def test_refusals_come_before_any_row(saved, content, said):
    with pytest.raises(InputError, match=said):
        read_cases(saved(content))
