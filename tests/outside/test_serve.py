import io
import json
import subprocess
import sys

import pytest
from support import CONFIGS, ROOT

import actsim
from actsim.outside.protocol import serve

BAD_LINES = [
    b"not json",
    b"",
    b"[1, 2, 3]",
    b"\xff\xfe",
    b"[" * 60_000,
    b'{"pwm": [1500]}',
    b'{"pwm": [1500, 1500, NaN]}',
    b'{"command": [1e999, 0, 0]}',
    b'{"command": [0, 0, 0], "steps": true}',
    b'{"command": [0, 0, 0], "pwm": [1500, 1500, 1500]}',
    b'{"command": {"left_wheel": 0, "left_wheel": 1}}',
    b'{"commands": [0, 0, 0]}',
    b'{"reset": true, "steps": 1}',
    b'{"steps": 1' + b" " * 200_000 + b"}",
]


def replies_to(lines):
    replies = io.BytesIO()
    serve(actsim.Simulator(CONFIGS / "rover-bench.yaml"), io.BytesIO(b"\n".join(lines)), replies)
    return [json.loads(line) for line in replies.getvalue().splitlines()]


def test_a_bad_line_is_answered_and_counted_and_changes_nothing():
    first, last = b'{"pwm": [1800, 1200, 1750], "steps": 5}', b'{"steps": 5}\r'
    clean, (before, *refusals, after) = replies_to([first, last]), replies_to([first, *BAD_LINES, last])
    assert len(refusals) == len(BAD_LINES)
    assert all(each["error"] and each["signals"] == before["signals"] for each in refusals)
    assert after["signals"] == clean[1]["signals"]
    assert after["stats"] == {"received": len(BAD_LINES) + 2, "rejected": len(BAD_LINES)}
    assert after["actuator"]["pwm"] == [1800, 1200, 1750]
    assert after["actuator"]["units"] == ["rad/s", "rad/s", "rad"]
    assert after["actuator"]["normalized"] == pytest.approx([0.6, -0.6, 0.5])


def test_the_end_and_a_reset_are_reported():
    ended, refused, reset = replies_to([b'{"normalized": {"steering": 1}, "steps": 99999}', b"{}", b'{"reset": true}'])
    assert (ended["done"], ended["status"], ended["time_s"]) == (True, "completed", 5)
    assert "ended" in refused["error"]
    assert (reset["reset"], reset["done"], reset["time_s"], reset["actuator"]["pwm"]) == (True, False, 0, [])


def test_the_example_client_lands_the_hopper():
    done = subprocess.run(
        [sys.executable, ROOT / "configs" / "serve_client.py"], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("landed")
