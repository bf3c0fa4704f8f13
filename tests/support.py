"""What many tests share."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
CONFIGS = ROOT / "configs"


def actsim_command(*arguments, stdin=None, cwd=None):
    """Runs the real command in a process of its own."""
    command = [sys.executable, "-m", "actsim", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", cwd=cwd, timeout=300)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def bench(actuator, command, dt_s=0.001, duration_s=1.0, **sections):
    """A config with one actuator, called servo."""
    return {
        "actuators": {"servo": actuator},
        "commands": {"servo": command},
        "simulation": {"dt_s": dt_s, "duration_s": duration_s},
        **sections,
    }


def step(value, **keys):
    return {"type": "step", "value": value, **keys}


def held(times_s, values):
    return {"type": "table", "time_s": list(times_s), "value": list(values), "interpolation": "hold"}


def at_times(result, column, times_s):
    """A column's values on the rows at these times."""
    rows = np.searchsorted(result.trajectory["time_s"], np.asarray(times_s) - 1e-9)
    return result.trajectory[column][rows]


def code_blocks(page, language):
    """The fenced blocks of one language in a page of the manual."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
