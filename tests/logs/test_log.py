"""The rules for time, gaps, names and units, on small synthetic logs."""

import math

import pytest

from actsim.errors import InputError
from actsim.logs import read_log, read_table, source

ROLES = {"command": None, "measured": None}
STEP = "Time (s),cmd [deg],pos [deg]\n5,0,0\n5.5,90,45\n6,90,90\n"


def columns(log):
    return [pytest.approx(each.tolist()) for each in (log.time_s, *log.values.values())]


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        ("t,cmd,pos\n0,0,0\n10,1,1\n20,1,1", {}, "--time-unit .time_unit"),
        ("t,cmd,pos\n0,0,0\n2.5,1,1\n5,1,1", {}, "--time-unit"),
        ("time (ticks),cmd,pos\n0,0,0\n1,1,1", {}, "'ticks' is not a unit of time"),
        ("t,cmd,pos\n0,0,0\n0.2,1,1\n\n0.1,1,1", {}, ":5: .*backwards"),
        ("t,cmd,pos\n12:00:05.0,0,0\n12:00:01.0,1,1", {}, ":3: .*backwards"),
        ("t,cmd,pos\n12:00:05:10,0,0\n12:00:05:20,1,1", {}, "hundredths"),
        ("u,y\n0,0\n1,1", {}, "--dt .dt_s.*'u', 'y'"),
        ("t,cmd,pos,rpm\n0,0,0,0\n0.1,1,1,1", {}, "any of 'pos', 'rpm'.*--measured"),
        ("t,cmd,pos,pos\n0,0,0,0\n0.1,1,1,1", {}, "any of"),
        ("t,cmd,pos\n0,0,0,0,0,5\n0,1,1,0,0,7", {}, ":1: .*decimal commas"),
        ("t;cmd;pos\n0,0;1.500;0\n0,1;900;1", {}, ":2: .*thousands"),
        ("t,cmd,pos\n0,0,0\n0.1,1,1\nt,pos,cmd\n0.2,1,1", {}, ":4: .*order"),
        ('{"t":[0,0.1],"cmd":[1,2],"pos":[1,2]\n,}', {}, ":2: .*JSON"),
        (b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", {}, "'-v7'"),
        (b"PK\x03\x04", {}, "spreadsheet"),
        ("t,cmd,pos\n", {}, "no rows"),
        (STEP, {"time": "clock"}, r"no column 'clock'.*'pos \[deg\]'"),
        (STEP, {"time": "time", "dt_s": 1}, "Both"),
        (STEP, {"dt_s": math.nan}, "above 0"),
        (STEP, {"from_s": 5}, "from 0 to 1 s"),
        (STEP, {"scales": {"measured": "m"}}, "cannot be converted"),
        (STEP, {"scales": {"measured": 0}}, "other than 0"),
    ],
)
def test_refusals(saved, content, options, said):
    with pytest.raises(InputError, match=said):
        read_log(saved(content), ROLES, **options)


def test_missing_and_oversized_files(saved, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path / "absent.csv")
    monkeypatch.setattr(source, "MOST_BYTES", 10)
    with pytest.raises(InputError, match="larger than"):
        read_table(saved(STEP))


def test_window_and_scales(saved):
    log = read_log(
        saved(STEP), {"command": "CMD", "measured": "pos (deg)"}, from_s=0.5, scales={"command": 2, "measured": "rad"}
    )
    assert columns(log) == [[0.5, 1], [180, 180], [math.pi / 4, math.pi / 2]]
    assert log.units == {"command": None, "measured": "rad"}


@pytest.mark.parametrize(
    ("rows", "expected", "dropped"),
    [
        (
            "0,0,0 1,0,0 2,0,0 2,5,1 3,5,2 4,5,3",
            [[0, 1, 2, 3, 4], [0, 0, 5, 5, 5], [0, 0, 1, 2, 3]],
            {"repeated time": 1},
        ),
        ("0,0,0 0,0,0 1,5,1 1,5,1 2,5,2 2,5,2", [[0, 1, 2], [0, 5, 5], [0, 1, 2]], {"repeated time": 3}),
        ("0,0,0 0,0,1 1,0,2 1,5,3 2,5,4 2,5,5", [[0, 0.5, 1, 1.5, 2, 2.5], [0, 0, 0, 5, 5, 5], [0, 1, 2, 3, 4, 5]], {}),
        ("0,0,0 1,,0 2,5,1 3,,2 4,7,3 5,,4", [[0, 1, 2, 3, 4, 5], [0, 0, 5, 5, 7, 7], [0, 0, 1, 2, 3, 4]], {}),
        ("0,0,0 1,0,0 2,5,1 3,,2 4,,3 5,,4", [[0, 1, 2], [0, 0, 5], [0, 0, 1]], {"no command": 3}),
        ("0,1,0 1,1,0 2,1,1 3,,2 4,,3 5,1,4 6,1,5", [[0, 1, 2, 5, 6], [1] * 5, [0, 0, 1, 4, 5]], {"no command": 2}),
        ("0,0,0 1,5, 2,5,ERR 3,5,3 ,5,3", [[0, 1, 3], [0, 5, 5], [0, 1, 3]], {"no measured value": 1, "no time": 1}),
        (
            "0,0,0 1,5,1 2,5 3,5,3,3,3 4,5,4",
            [[0, 1, 4], [0, 5, 5], [0, 1, 4]],
            {"too few cells": 1, "too many cells": 1},
        ),
    ],
    ids=["repeat", "doubled", "coarse clock", "changes only", "blank end", "outage", "blank at an edge", "garbled"],
)
def test_gaps_and_repeats_keep_the_edges(saved, rows, expected, dropped):
    log = read_log(saved("\n".join(["t,cmd,pos", *rows.split()])), ROLES, time_unit="s")
    assert columns(log) == expected
    assert log.dropped_rows == dropped


@pytest.mark.parametrize("lost", ["1,", "1", "1,2,3,4", "nan,nan", "ERR,2"])
def test_a_lost_row_keeps_its_place_in_time(saved, lost):
    log = read_log(saved(f"u,y\n1,0\n1,1\n{lost}\n1,3\n1,4\n"), ROLES, dt_s=0.5)
    assert columns(log) == [[0, 0.5, 1.5, 2], [1] * 4, [0, 1, 3, 4]]


@pytest.mark.parametrize(("header", "step_s"), [("time_min", 6), ("Time (Ms)", 1e-4), ("ms_elapsed", 1e-4), ("t", 0.1)])
def test_a_time_unit_anywhere_in_the_header_counts(saved, header, step_s):
    assert read_log(saved(f"{header},y\n0,1\n0.1,2"), {"value": None}).time_s[1] == pytest.approx(step_s)


def test_unreadable_cells_are_shown(saved):
    log = read_log(saved("time_s,y\n0,1\n1,2..5\n2,\n3,4"), {"value": None})
    assert log.notes == ("Read 1 cell of 'y' as blank for holding no number, such as '2..5'.",)


def test_a_failed_first_reading_is_not_the_header(saved):
    log = read_log(saved("t,u,y\n0,ERR,ERR\n0.1,1,2\n0.2,1,2\n0.3,1,3"), ROLES)
    assert columns(log) == [[0.1, 0.2, 0.3], [1, 1, 1], [2, 2, 3]]


def test_a_signal_keeps_its_jumps(saved):
    log = read_log(saved("time_s,wind\n0,0\n1,0\n1,5\n2,6\n2,0\n3,0"), {"value": None})
    assert columns(log) == [[0, 1, 1, 2, 2, 3], [0, 0, 5, 6, 0, 0]]
    assert log.time_s[1] < log.time_s[2] == 1


@pytest.mark.parametrize(
    ("first", "second", "elapsed_s"),
    [
        ("17:14:08:947", "17:14:09:7", 0.06),
        ("01/02/2024 11:59:59.5 PM", "02/02/2024 12:00:00.5 AM", 1),
        ("02/01/2024 23:59:59", "02/02/2024 00:00:01", 2),
        ("2024-03-31T01:59:59+01:00", "2024-03-31T03:00:00+02:00", 1),
        ("59:59.9", "00:00.1", 0.2),
    ],
)
def test_clocks(saved, first, second, elapsed_s):
    assert columns(read_log(saved(f"time,y\n{first},1\n{second},2"), {"value": None})) == [[0, elapsed_s], [1, 2]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0,5\n1,6\n", {"column1": [0, 1], "column2": [5, 6]}),
        ("y\n0,5\n1,6\n", {"y": [0.5, 1.6]}),
        ("# t y\n0 5\n1e0   6\n", {"t": [0, 1], "y": [5, 6]}),
        ("Time (s)  Motor speed\n0  5\n1  6\n", {"Time (s)": [0, 1], "Motor speed": [5, 6]}),
        (",y\n0,5\n1,6\n", {"column1": [0, 1], "y": [5, 6]}),
        ('"t\n(s)",y\n0.5,"1,500"\n1.5,−2\n', {"t (s)": [0.5, 1.5], "y": [1500, -2]}),
        ("a;b\n1.234,5;2 V\n1.000;500 mV\n", {"a": [1234.5, 1000], "b": [2, 0.5]}),
        (b"a,b\n1,2\n3,4\n\0\0\0", {"a": [1, 3], "b": [2, 4]}),
        ("a,b\n(1.5),２\n2.5-,3\n", {"a": [-1.5, -2.5], "b": [2, 3]}),
        ('// bench\n```json\n{"a": [1, 2]}\n```', {"a": [1, 2]}),
        ("[[0,5],[1,6]]", {"column1": [0, 1], "column2": [5, 6]}),
    ],
)
def test_tables(saved, content, expected):
    assert {name: column.values.tolist() for name, column in read_table(saved(content)).columns.items()} == expected


def test_a_stray_quote_swallows_no_rows(saved):
    table = read_table(saved('Title\nt,y,note\n0,1,"open\n1,2,\n# pause\n2,3,5" prop\n'))
    assert table.lines.tolist() == [3, 4, 6]
    assert table.notes == ("Skipped 1 title line (line 1).", "Skipped 1 comment line (line 5).")


def test_a_unit_in_full_width_brackets(saved):
    log = read_log(saved("time（ms）,cmd（V）,pos【deg】\n0,0,0\n10,1,2\n"), {"command": None, "measured": None})
    assert log.units == {"command": "V", "measured": "deg"} and log.time_s[1] == 0.01
