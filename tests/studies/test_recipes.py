"""The manual's examples, run as they stand."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import CONFIGS, code_blocks

import actsim


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "hopper.yaml").write_bytes((CONFIGS / "hopper.yaml").read_bytes())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


def shell(page, word):
    (script,) = (block for block in code_blocks(f"docs/{page}", "sh") if word in block)
    with subprocess.Popen(["sh", "-e", "-c", script], stderr=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            _, errors = process.communicate(timeout=120)
        finally:
            # A recipe that fails midway would leave its servers running.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 0, errors


def test_the_shell_loop_and_xargs(folder):
    shell("sweeps.md", "for delay")
    shell("sweeps.md", "xargs")
    delays = ["0", "20ms", "40ms"]
    peaks = actsim.sweep("hopper.yaml", {"actuators.gimbal.command_delay_s": delays})["signals.pitch_rad.peak"]
    for delay, peak, line in zip(delays, peaks.tolist(), (folder / "loop.txt").read_text().splitlines(), strict=True):
        assert line == f"{delay} {peak}"
        assert str(peak) in (folder / "runs" / delay / "summary.json").read_text()


@pytest.mark.parametrize(("word", "file"), [("SBATCH", "all.csv"), ("dask scheduler", "cluster.csv")])
def test_the_job_array_and_dask(folder, word, file):
    shell("sweeps.md", word)
    actsim.sweep("hopper.yaml", sample={"actuators.gimbal.rate_limit": "uniform(1,3)"}, n=300, output="here.csv")
    assert (folder / file).read_bytes() == (folder / "here.csv").read_bytes()


@pytest.mark.parametrize("page", ["sweeps.md", "sizing.md"])
def test_the_python_examples(folder, page):
    names = {}
    exec(code_blocks(f"docs/{page}", "python")[0], names)
    assert names["result"].summary["name"] == "hopper"
