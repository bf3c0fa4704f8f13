"""The commands."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time

import pytest
from support import actsim_command
from typer.testing import CliRunner

from actsim.cli.main import build_app
from actsim.studies.stored import read_sweep

SPEED = "actuators.servo.bandwidth_rad_s"


def started(*arguments):
    command = [sys.executable, "-m", "actsim", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)


def wait_until(condition):
    deadline_s = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def test_cases_from_stdin_and_require_pass(servo_file):
    done = actsim_command("sweep", servo_file, "--cases", "-", "--require-pass", stdin=f"{SPEED}\n40\n20\n")
    header, *rows = (line.split(",") for line in done.stdout.splitlines())
    assert header[:5] == ["case", SPEED, "status", "passed", "actuators.servo.timing.t63_s"]
    assert [row[:4] for row in rows] == [["0", "40", "completed", "true"], ["1", "20", "completed", "false"]]
    assert done.returncode == 1


def test_a_closed_pipe_ends_it_quietly(servo_file):
    with started("sweep", servo_file, "--vary", f"{SPEED}=20:50:50000000") as process:
        assert process.stdout.readline().startswith(b"case,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 0)


def test_resume_after_ctrl_c_and_after_a_kill(servo_file, tmp_path):
    file = tmp_path / "rows.csv"
    arguments = ["sweep", servo_file, "--vary", f"{SPEED}=20:50:60000", "-o", file, "--resume", "--jobs", 2]
    for stop, least_bytes in ((lambda pid: os.killpg(pid, signal.SIGINT), 7e5), (lambda pid: os.kill(pid, 9), 2e6)):
        with started(*arguments) as process:
            wait_until(lambda least=least_bytes: file.exists() and file.stat().st_size > least)
            stop(process.pid)
            # The pipes close only once every worker has gone too.
            assert b"Traceback" not in process.communicate(timeout=60)[1]
            assert process.returncode in (130, -signal.SIGKILL)
    done = actsim_command(*arguments)
    assert "of 60,000 cases passed" in done.stdout
    assert read_sweep(file)["case"].tolist() == list(range(60_000))


def test_the_worst_case_command_reproduces_its_row(unstable, tmp_path):
    config, file = tmp_path / "my plant.json", tmp_path / "rows.jsonl"
    config.write_text(json.dumps(unstable))
    flags = ["--set", "vehicle.parameters.a=2", "--sample", "vehicle.parameters.a=uniform(1,6)", "-n", 9]
    worst = json.loads(actsim_command("sweep", config, *flags, "-o", file, "--json").stdout)["worst_cases"][0]
    done = actsim_command(*shlex.split(worst["command"])[1:], "--get", "signals.x.final")
    assert float(done.stdout) == read_sweep(file)["signals.x.final"][worst["case"]]


@pytest.mark.parametrize(
    ("flags", "status", "told"),
    [
        (f"--param {SPEED} --range 10:50", 0, "at least 25"),
        (f"--param {SPEED} --range 10:20", 1, "nothing passes"),
        (f"--param {SPEED} --range 30:50", 0, "everything passes"),
        (f"--param actuators.servo.command_delay_s --range 0:0.02 --param {SPEED} --range 10:99", 0, "at least 50"),
        ("", 0, "at most 0.01"),
    ],
)
def test_size_tells_its_finding(servo_file, flags, status, told):
    done = CliRunner().invoke(build_app(["size"]), ["size", str(servo_file), *flags.split()])
    assert (done.exit_code, told in done.stdout) == (status, True)
