"""Every spelling of one synthetic log gives the numbers that were written, and no bytes give a traceback."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from actsim.errors import InputError
from actsim.logs import read_cases, read_log, read_table

ROLES = {"command": None, "measured": None}
START = datetime(2024, 12, 31, 23, 59, 59, 970000)
TIMES = {
    "seconds": ("Time", "s", lambda ms: f"{ms / 1000:.3f}"),
    "bare": ("t", None, lambda ms: f"{ms / 1000:.3f}"),
    "offset": ("time", "s", lambda ms: f"{7060.74 + ms / 1000:.3f}"),
    "ms": ("time", "ms", lambda ms: str(ms + 12345)),
    "us": ("Zeit", "µs", lambda ms: str(ms * 1000)),
    "epoch": ("stamp", None, lambda ms: f"{1.7e9 + ms / 1000:.3f}"),
    "epoch ms": ("timestamp", None, lambda ms: str(1_700_000_000_000 + ms)),
    "iso": ("Timestamp", None, lambda ms: (START + timedelta(milliseconds=ms)).isoformat(timespec="microseconds")),
    "colon": ("Timestamp", None, lambda ms: f"{START + timedelta(milliseconds=ms):%Y-%m-%d %H:%M:%S:%f}"[:-3]),
    "midnight": ("Time", None, lambda ms: f"{START + timedelta(milliseconds=ms):%H:%M:%S.%f}"),
}
QUIRKS = ("comma", "quoted", "trailing", "padded", "title", "settings", "comment", "footer", "repeat", "sep", "blank")


def synthetic(seed, count=30):
    random = np.random.default_rng(seed)
    ms = np.cumsum(np.append(0, random.integers(1, 9, count - 1)))
    return ms, random.integers(-4, 5, count) / 4, np.round(random.normal(size=count), 4)


def spelled(log, separator, time, units, quirks):
    name, unit, stamp = TIMES[time]
    names = [(name, unit), ("cmd", "V"), ("pos", "deg")]
    rows = [[stamp(int(ms)), str(command), str(position)] for ms, command, position in zip(*log, strict=True)]
    if "comma" in quirks:
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    head = [[name for name, _ in names], [unit or "-" for _, unit in names]]
    if units != "row":
        head = [[units.format(name, unit) if unit else name for name, unit in names]]

    def line(cells):
        cells = [f'"{cell}"' if "quoted" in quirks or separator == "," in cell else cell for cell in cells]
        return (separator + " " * ("padded" in quirks)).join(cells) + separator * ("trailing" in quirks)

    lines = [line(row) for row in head + rows]
    for quirk, at, added in (
        ("footer", len(lines), "End of the log"),
        ("repeat", 20, lines[0]),
        ("blank", 10, ""),
        ("comment", 5, "# load added; 3,5 kg"),
        ("settings", 0, line(["Rate", "500"])),
        ("title", 0, "Prüfstand 3, second run"),
        ("sep", 0, f"sep={separator}"),
    ):
        if quirk in quirks:
            lines.insert(at, added)
    return lines


def assert_is(log, written):
    ms, command, position = written
    np.testing.assert_allclose(log.time_s, ms / 1000, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(log.values["command"], command)
    np.testing.assert_array_equal(log.values["measured"], position)
    assert log.dropped_rows == {}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    seed=st.integers(0, 99),
    separator=st.sampled_from(",;\t| "),
    time=st.sampled_from(list(TIMES)),
    units=st.sampled_from(["{} ({})", "{}[{}]", "{}_{}", "{}/{}", "row"]),
    quirks=st.sets(st.sampled_from(QUIRKS)),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_delimited_spellings(saved, seed, separator, time, units, quirks, line_end, encoding):
    written = synthetic(seed)
    log = read_log(saved(line_end.join(spelled(written, separator, time, units, quirks)).encode(encoding)), ROLES)
    assert_is(log, written)
    assert log.units == {"command": "V", "measured": "deg"}


def documents():
    ms, command, position = synthetic(1)
    arrays = {"time_ms": ms.tolist(), "cmd": command.tolist(), "pos": position.tolist()}
    rows = list(zip(*arrays.values(), strict=True))
    records = [{"time_ms": t, "servo": {"cmd": u, "pos": y}} for t, u, y in rows]
    yield json.dumps({"config": {"ids": [42], "kp": 2}, "data": records}, indent=1), "data.servo.pos"
    yield json.dumps(records), "servo.pos"
    yield "\n".join(map(json.dumps, records)), "servo.pos"
    yield json.dumps({"runs": [arrays]}), "runs.pos"
    yield json.dumps({"columns": list(arrays), "data": rows}), "pos"
    yield json.dumps({name: dict(enumerate(values)) for name, values in arrays.items()}), "pos"


@pytest.mark.parametrize(("text", "path"), list(documents()), ids=range(6))
def test_json_spellings(saved, text, path):
    log = read_log(saved(text), ROLES)
    assert_is(log, synthetic(1))
    assert log.chosen["measured"] == path


def test_mat_with_nested_structs_and_a_damaged_one(tmp_path):
    ms, command, position = written = synthetic(2)
    path = tmp_path / "synthetic.mat"
    savemat(path, {"rig": {"time_ms": ms, "io": {"cmd": command[:, None], "pos": position}, "name": "a", "gain": 2}})
    log = read_log(path, ROLES)
    assert_is(log, written)
    assert log.chosen == {"time": "rig.time_ms", "command": "rig.io.cmd", "measured": "rig.io.pos"}
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="not a readable MAT file"):
        read_table(path)


PIECES = [*',;\t \n\n\n"#[]{}:.-0123456789', "t", "cmd", "pos", "a.b", "1e999", "nan", "(s)", "12:00:01", "sep=", "ms"]
VALID = [
    *("\n".join(spelled(synthetic(0, 6), ";", time, "row", {"comma"})) for time in TIMES),
    '{"d":[{"t":0,"cmd":1,"pos":2},{"t":0.1,"cmd":1,"pos":3}]}',
    "a.b,c_d\n1,[1,2]\n2 ms,x\n",
]


@st.composite
def damaged(draw):
    text = draw(st.sampled_from(VALID))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(PIECES)) + text[at + draw(st.integers(0, 6)) :]
    return text


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | damaged())
def test_any_bytes_give_a_result_or_an_input_error(saved, content):
    path = saved(content)
    for roles, options in ((ROLES, {}), ({"value": "2"}, {"time": "1"}), ({"value": None}, {"dt_s": 0.1})):
        try:
            log = read_log(path, roles, **options)
        except InputError as error:
            assert error.problems[0].file == str(path)
        else:
            assert (np.diff(log.time_s) > 0).all()
            assert all(np.isfinite(each).all() and each.shape == log.time_s.shape for each in log.values.values())
    try:
        cases = read_cases(path)
    except InputError as error:
        assert error.problems[0].file == str(path)
    else:
        assert [len(row) for row in cases.rows] == [len(cases.header)] * cases.row_count
