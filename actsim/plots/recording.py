"""What the pictures of a run are made from. However long the run, this stays small and keeps every peak."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from actsim.config.config import scenario_of
from actsim.modelling.tape import Floats
from actsim.plots.canvas import extreme_rows
from actsim.results.result import Result, stream_rows
from actsim.scenario import Scenario

_MOST_ROWS_KEPT_WHOLE = 40_000
_STRETCHES = 2000


@dataclass(frozen=True)
class Recording:
    scenario: Scenario
    summary: dict[str, Any]
    columns: dict[str, Floats]
    """Rows of the trajectory. Those of a long run are not evenly spaced."""


class Condenser:
    """Takes a trajectory in chunks, and keeps the rows that a picture could tell from their neighbours."""

    def __init__(self, names: Sequence[str], row_count: int) -> None:
        self._names = names
        self._stretch_rows = row_count // _STRETCHES if row_count > _MOST_ROWS_KEPT_WHOLE else None
        self._kept = [np.empty((0, len(names)))]

    def add(self, rows: Floats) -> None:
        self._kept.append(rows[extreme_rows(rows, self._stretch_rows)] if self._stretch_rows and len(rows) else rows)

    def columns(self) -> dict[str, Floats]:
        return dict(zip(self._names, np.concatenate(self._kept).T, strict=True))


def with_plan(columns: dict[str, Floats], plan: dict[str, Floats] | None) -> dict[str, Floats]:
    """Adds a swing-up's planned signals as `plan.NAME`, for as long as the plan lasts."""
    if not plan or not len(plan["time_s"]):
        return columns
    planned = {name: np.interp(columns["time_s"], plan["time_s"], each, right=np.nan) for name, each in plan.items()}
    return columns | {f"plan.{name}": each for name, each in planned.items()}


def recording_of(result: Result) -> Recording:
    condenser = Condenser(list(result.units), result.summary["runtime"]["steps"] + 1)
    stream_rows(result, condenser.add)
    return Recording(scenario_of(result.config), result.summary, with_plan(condenser.columns(), result.plan))
