"""The simulation at one moment."""

import math
from typing import Any, NamedTuple

import numpy as np

from actsim.modelling.status import Status

HEAD = ("time_s", "status", "is_done", "is_doubtful")
"""The values that come before the columns."""


class Layout(NamedTuple):
    columns: list[str]
    names: list[str]
    units: list[str]


class Snapshot:
    """The row at the present time, as it will be if no new command comes. It does not change afterwards."""

    __slots__ = ("_has_echo", "_layout", "_values")

    def __init__(self, layout: Layout, values: list[float], has_echo: bool) -> None:
        self._layout, self._values, self._has_echo = layout, values, has_echo

    @property
    def time_s(self) -> float:
        return self._values[0]

    @property
    def done(self) -> bool:
        """Whether the run has ended: by a crash, a landing, the rail, divergence or its duration."""
        return self._values[2] != 0

    @property
    def status(self) -> str:
        """`running`, and once it is done, the status that `run` would give."""
        return Status(int(self._values[1])).name if self.done else "running"

    @property
    def doubtful(self) -> bool:
        """Whether the user's own equations have defeated the integrator, of which `run` would warn."""
        return self._values[3] != 0

    @property
    def signals(self) -> dict[str, float]:
        """Every column of the trajectory."""
        return dict(zip(self._layout.columns, self._values[len(HEAD) :], strict=True))

    @property
    def actuator(self) -> dict[str, Any]:
        """Index-parallel `names`, `units`, and arrays `pwm`, `normalized` and `measured`; NaN where there is none.

        The two echoes are empty until the first command.
        """
        signals, names = self.signals, self._layout.names
        block: dict[str, Any] = {"names": list(names), "units": list(self._layout.units)}
        for channel in ("pwm", "normalized", "measured"):
            shown = names if self._has_echo or channel == "measured" else ()
            block[channel] = np.array([signals.get(f"{name}.{channel}", math.nan) for name in shown])
        return block

    def __repr__(self) -> str:
        return f"<actsim.Snapshot at {self.time_s:g} s: {self.status}>"
