"""An actuator's dynamics with what follows them: backlash, a weak fault, bias, and a jam."""

import casadi as ca

from actsim.actuators.base import Actuator, Drive, Fault, Switch
from actsim.modelling.limits import Limits, WithinStep
from actsim.modelling.symbols import Expr, State, any_of, clip, select
from actsim.modelling.tape import decide
from actsim.modelling.timeline import Clock

# No user's state can have these names.
_PLAY, _FROZEN = "(play)", "(frozen)"


class Device:
    """An effect that is not configured adds nothing to the graph."""

    def __init__(self, actuator: Actuator) -> None:
        self.actuator = actuator
        self.has_backlash = decide(actuator.backlash > 0)
        self._has_bias = decide(actuator.bias != 0)
        self._jams = self._faults("stuck")

    def _faults(self, kind: str) -> list[Fault]:
        return [fault for fault in self.actuator.faults if fault.type == kind]

    def _is_stuck(self, clock: Clock) -> Expr:
        return any_of(*(fault.is_active(clock) for fault in self._jams))

    def _is_halted(self, clock: Clock) -> Expr:
        return False if self.actuator.runs_on_when_stuck else self._is_stuck(clock)

    def inner(self, state: State) -> State:
        """The state of the actuator's own equations."""
        return {name: value for name, value in state.items() if name not in (_PLAY, _FROZEN)}

    def start(self, drive: Drive, inner: State | None = None) -> State:
        state = self.actuator.start() if inner is None else inner
        output = self.actuator.output(state, drive, WithinStep())
        return state | ({_PLAY: output} if self.has_backlash else {}) | ({_FROZEN: output} if self._jams else {})

    def edges_s(self) -> list[Expr]:
        faults = [fault for fault in self.actuator.faults if fault.type != "dropout"]
        return [edge_s for fault in faults for edge_s in (fault.at_s, fault.end_s) if edge_s is not None]

    def drive(self, state: State, command: Expr, speed: Expr, clock: Clock) -> Drive:
        runaway = None
        for fault in self._faults("hardover"):
            is_active = fault.is_active(clock)
            command = select(is_active, self.actuator.runaway_command(str(fault.to)), command)
            runaway = select(is_active, 1.0 if fault.to == "max" else -1.0, 0.0 if runaway is None else runaway)
        if self._jams and self.actuator.runs_on_when_stuck:
            command = select(self._is_stuck(clock), self.actuator.command_at(state[_FROZEN]), command)
        return Drive(command, speed, clock, runaway)

    def _shaft(self, state: State, drive: Drive, limits: Limits) -> Expr:
        """The output after the backlash and a jam."""
        output = self.actuator.output(self.inner(state), drive, limits)
        if self.has_backlash:
            half = self.actuator.backlash / 2
            output = limits.effect(output, clip(state[_PLAY], output - half, output + half))
        return select(self._is_halted(drive.clock), state.get(_FROZEN), output)

    def _weakened(self, value: Expr, clock: Clock) -> Expr:
        for fault in self._faults("weak"):
            value *= select(fault.is_active(clock), fault.factor, 1.0)
        return value

    def delivered(self, output: Expr) -> Expr:
        """What a healthy device gives for this output of its dynamics."""
        return output + self.actuator.bias if self._has_bias else output

    def output(self, state: State, drive: Drive, limits: Limits) -> Expr:
        return self.delivered(self._weakened(self._shaft(state, drive, limits), drive.clock))

    def output_rate(self, state: State, drive: Drive, inner_rate: Expr) -> Expr:
        """The output's rate, given that of the dynamics' own output."""
        if self.has_backlash:
            lead = self.actuator.output(self.inner(state), drive, WithinStep()) - state[_PLAY]
            drags = ca.sign(inner_rate) * lead >= self.actuator.backlash * (0.5 - 1e-9)
            inner_rate = select(drags, inner_rate, 0.0)
        return self._weakened(select(self._is_halted(drive.clock), 0.0, inner_rate), drive.clock)

    def rates(self, state: State, drive: Drive, limits: Limits) -> State:
        is_halted = self._is_halted(drive.clock)
        rates = self.actuator.rates(self.inner(state), drive, limits)
        return {name: select(is_halted, 0.0, rate) for name, rate in rates.items()}

    def exact_step(self, state: State, drive: Drive, step_s: Expr) -> State:
        is_halted = self._is_halted(drive.clock)
        moved = self.actuator.exact_step(self.inner(state), drive, step_s)
        return state | {name: select(is_halted, state[name], value) for name, value in moved.items()}

    def switches(self, state: State, drive: Drive) -> list[Switch]:
        is_halted = self._is_halted(drive.clock)
        switches = self.actuator.switches(self.inner(state), drive)
        return [(distance, select(is_halted, 0.0, speed)) for distance, speed in switches]

    def engaged(self, state: State, drive: Drive) -> State:
        """The state as a substep starts. An output that has just jumped has dragged the backlash along."""
        state = state | self.actuator.engaged(self.inner(state), drive)
        if self._jams:
            is_halted = self._is_halted(drive.clock)
            halted = self.actuator.halted(self.inner(state))
            state |= {name: select(is_halted, value, state[name]) for name, value in halted.items()}
        return state | {_PLAY: self._shaft(state, drive, WithinStep())} if self.has_backlash else state

    def settled(self, state: State, drive: Drive) -> State:
        """The state as a substep ends."""
        state = state | self.actuator.confine(self.inner(state))
        memories = [name for name in (_PLAY, _FROZEN) if name in state]
        return state | dict.fromkeys(memories, self._shaft(state, drive, WithinStep())) if memories else state
