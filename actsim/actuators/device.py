"""An actuator's dynamics with what follows them: backlash, a weak fault, bias, and a jam."""

import math
from dataclasses import replace

import casadi as ca

from actsim.actuators.base import Actuator, Drive, Fault, Switch
from actsim.modelling.limits import Limits, WithinStep
from actsim.modelling.symbols import Expr, State, any_of, clip, column, select, symbols_like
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
        return False if self.actuator.integrates_its_output else self._is_stuck(clock)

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
        weaknesses = self._faults("weak")
        strength = math.prod((select(fault.is_active(clock), fault.factor, 1.0) for fault in weaknesses), start=1.0)
        if self._jams and self.actuator.integrates_its_output:
            command = select(self._is_stuck(clock), self.actuator.command_at(state[_FROZEN]), command)
            strength = select(self._is_stuck(clock), 1.0, strength)
        return Drive(command, speed, clock, runaway, strength)

    def _shaft(self, state: State, drive: Drive, limits: Limits) -> Expr:
        """The output after the backlash and a jam."""
        output = self.actuator.output(self.inner(state), drive, limits)
        if self.has_backlash:
            half = self.actuator.backlash / 2
            output = limits.effect(output, clip(state[_PLAY], output - half, output + half))
        return select(self._is_halted(drive.clock), state.get(_FROZEN), output)

    def _weakened(self, value: Expr, drive: Drive) -> Expr:
        return value if self.actuator.integrates_its_output else value * drive.strength

    def delivered(self, output: Expr) -> Expr:
        """What a healthy device gives for this output of its dynamics."""
        return output + self.actuator.bias if self._has_bias else output

    def output(self, state: State, drive: Drive, limits: Limits) -> Expr:
        return self.delivered(self._weakened(self._shaft(state, drive, limits), drive))

    def _inner_rate(self, state: State, drive: Drive, rates: State) -> Expr:
        """The rate of the dynamics' own output, as far as their states move it."""
        if not rates:
            return ca.SX(0)
        free = symbols_like(rates)
        moving, output = column(free.values()), self.actuator.output(self.inner(state) | free, drive, WithinStep())
        rate = ca.jtimes(ca.SX(output), moving, column(rates.values()))
        return ca.substitute(rate, moving, column(state[name] for name in rates))

    def _play_left(self, state: State, drive: Drive, inner_rate: Expr) -> Expr:
        """How much further the output can move its way before it drags the load."""
        lead = self.actuator.output(self.inner(state), drive, WithinStep()) - state[_PLAY]
        return self.actuator.backlash * (0.5 - 1e-9) - ca.sign(inner_rate) * lead

    def output_rate(self, state: State, drive: Drive, rates: State) -> Expr:
        rate = self._inner_rate(state, drive, rates)
        if self.has_backlash:
            rate = select(self._play_left(state, drive, rate) > 0, 0.0, rate)
        return self._weakened(rate, drive)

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
        if self.has_backlash:
            # A pure rate limiter gives its mean rate over a step. Over a tiny one, that is its true rate.
            instant = drive._replace(clock=replace(drive.clock, dt_s=1e-9 * drive.clock.dt_s))
            rate = self._inner_rate(state, drive, self.rates(state, instant, WithinStep()))
            switches = [*switches, (self._play_left(state, drive, rate), ca.fabs(rate))]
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
        """The state as a substep ends. The backlash sees the output both before and after a stop cuts it off."""
        if self.has_backlash:
            state = state | {_PLAY: self._shaft(state, drive, WithinStep())}
        state = state | self.actuator.confine(self.inner(state))
        memories = [name for name in (_PLAY, _FROZEN) if name in state]
        return state | dict.fromkeys(memories, self._shaft(state, drive, WithinStep())) if memories else state
