"""What a vehicle supplies. The base class is itself the bench: no state, and a load that is held still."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from actsim.modelling.limits import Limits
from actsim.modelling.spec import Spec
from actsim.modelling.status import Status
from actsim.modelling.symbols import Expr, State
from actsim.modelling.timeline import Clock

UnitsByName = dict[str, str | None]
"""None where only the user knows the unit."""


class Loads(NamedTuple):
    inputs: Mapping[str, Expr]
    disturbances: Mapping[str, Expr]
    clock: Clock

    def extra(self, name: str) -> Expr:
        return self.disturbances.get(name, 0.0)


class Row(NamedTuple):
    """What a run is judged on."""

    state: State
    targets: Mapping[str, Expr]
    clock: Clock
    controller_type: str | None


@dataclass(frozen=True)
class Judgement:
    """The verdict if the run were to end on this row."""

    status: Expr = float(Status.completed)
    stops: Expr = False
    events_s: dict[str, Expr] = field(default_factory=dict)
    memory: State = field(default_factory=dict)


class Vehicle(Spec):
    event_names: ClassVar[tuple[str, ...]] = ()
    error_signals: ClassVar[tuple[str, ...]] = ()
    """Signals that are measured from the references, so that no reference or disturbance can use them."""
    has_own_equations: ClassVar[bool] = False
    """Its stiffness is unknown, so every substep is checked."""

    def input_units(self) -> UnitsByName:
        return {}

    def disturbance_units(self) -> UnitsByName:
        return {}

    def signal_units(self) -> UnitsByName:
        return {}

    def initial_names(self) -> list[str]:
        """The signals that `initial` may set."""
        return list(self.signal_units())

    def groups(self) -> dict[str, list[str]]:
        """Names that stand for several inputs at once."""
        return {}

    def shared_limits(self) -> dict[str, str]:
        """The name of the limit that `couple` puts on an input."""
        return {}

    def check_start(self, initial: Mapping[str, Expr]) -> None:
        """Keys in problems are relative to `initial`."""

    def carrying(self, masses_kg: Mapping[str, Expr]) -> "Vehicle | None":
        """The vehicle with its actuators' moving masses added; None if it cannot take them."""
        return None

    def start(self, initial: Mapping[str, Expr]) -> State:
        return {}

    def rates(self, state: State, loads: Loads) -> State:
        """The derivatives. A state that is left out changes only in `confine`."""
        return {}

    def signals(self, state: State, loads: Loads, targets: Mapping[str, Expr]) -> dict[str, Expr]:
        return {}

    def load_speeds(self, state: State, clock: Clock) -> dict[str, Expr]:
        """The speed that an input's actuator works against. The others see a still load."""
        return {}

    def couple(self, values: Mapping[str, Expr], limits: Mapping[str, Limits]) -> dict[str, Expr]:
        """The inputs that share a limit, held within it."""
        return {}

    def modes(self, state: State) -> list[Expr]:
        """Values that change only at an event. A substep in which one does is halved until the event is pinned down."""
        return []

    def confine(self, state: State, clock: Clock) -> State:
        """The state after a substep that has ended at this time."""
        return state

    def turn_rate_rad_s(self, state: State) -> Expr | None:
        """How fast it is turning now, which shortens the substeps beyond what its trim asks for."""
        return None

    def judge(self, memory: State, row: Row) -> Judgement:
        """`memory` is what the judgement of the row before kept; at first, `judge_memory`."""
        return Judgement()

    def judge_memory(self) -> State:
        return {}

    def setpoints(self, initial: Mapping[str, Expr]) -> dict[str, Expr]:
        """Targets, other than zero, for signals that have no reference."""
        return {}

    def angle_names(self) -> list[str]:
        """Signals for which a whole turn makes no difference."""
        return []

    def tracking_errors(self, state: State, targets: Mapping[str, Expr]) -> dict[str, Expr]:
        """Target less signal, for those signals where a subtraction would not do."""
        return {}

    def as_sensed(self, state: State, true: Mapping[str, Expr], readings: Mapping[str, Expr]) -> State:
        """The state that a model-based controller believes in, given its sensors' readings."""
        return state | {name: reading for name, reading in readings.items() if name in state}

    def trim_state(self, initial: Mapping[str, Expr]) -> State:
        return self.start({})

    def trim_inputs(self, state: State) -> dict[str, Expr]:
        return dict.fromkeys(self.input_units(), 0.0)

    def coordinates(self, state: State) -> State:
        """The fewest numbers that describe the controllable motion near trim."""
        return state

    def state_at(self, coordinates: State, trim: State) -> State:
        return trim | coordinates

    def default_weights(self) -> tuple[dict[str, float], float]:
        """LQR weights by signal, and that of an input."""
        return dict.fromkeys(self.initial_names(), 1.0), 1.0
