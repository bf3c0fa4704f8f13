"""The continuous part of the loop: the actuators and the vehicle, joined."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import casadi as ca

from actsim.actuators.base import Actuator, Drive, Switch
from actsim.actuators.device import Device
from actsim.modelling.limits import Limits, WithinStep
from actsim.modelling.runge_kutta import runge_kutta_step
from actsim.modelling.symbols import Expr, State, column, entries, reciprocal, symbols_like
from actsim.modelling.timeline import Clock
from actsim.signals import Source
from actsim.vehicles.base import Loads, Vehicle

VEHICLE = ""
"""The vehicle's place in a plant's state. No actuator has this name."""

PlantState = dict[str, State]
StateKey = tuple[str, str]


class Forcing(NamedTuple):
    """What acts on the plant from outside: each actuator's command after its delay, and the disturbances."""

    commands: Mapping[str, Expr]
    disturbances: Mapping[str, Source]
    clock: Clock

    def after(self, elapsed_s: Expr) -> "Forcing":
        """Later in the same substep."""
        return self._replace(clock=self.clock.with_time(self.clock.time_s + elapsed_s))


def keys_of(state: PlantState) -> list[StateKey]:
    return [(owner, name) for owner, part in state.items() for name in part]


def vector_of(state: PlantState, keys: Iterable[StateKey]) -> Expr:
    return column(state[owner][name] for owner, name in keys)


def with_values(state: PlantState, keys: Iterable[StateKey], values: Iterable[Expr]) -> PlantState:
    changed = {owner: dict(part) for owner, part in state.items()}
    for (owner, name), value in zip(keys, values, strict=True):
        changed[owner][name] = value
    return changed


def map_state(convert: Callable[[Expr], Expr], state: PlantState) -> PlantState:
    return {owner: {name: convert(value) for name, value in part.items()} for owner, part in state.items()}


def pairs_of(registers: PlantState, values: PlantState) -> list[tuple[Expr, Expr]]:
    return [(registers[owner][name], values[owner][name]) for owner, name in keys_of(registers)]


class Plant:
    def __init__(
        self, vehicle: Vehicle, actuators: Mapping[str, Actuator], initial: Mapping[str, Expr], dt_s: Expr
    ) -> None:
        masses_kg = {name: mass for name, each in actuators.items() if (mass := each.moving_mass_kg()) is not None}
        self.vehicle = (vehicle.carrying(masses_kg) if masses_kg else None) or vehicle
        self.actuators, self.initial, self.dt_s = dict(actuators), initial, dt_s
        self.devices = {name: Device(actuator) for name, actuator in actuators.items()}
        self.holding = Forcing(
            {name: each.holding_command() for name, each in actuators.items()}, {}, Clock.at(0.0, dt_s)
        )
        self.start = self.state_with(self.vehicle.start(initial))
        self.moving_loads = list(self.vehicle.load_speeds(self.start[VEHICLE], self.holding.clock))
        lags_s = {name: each.exact_lags_s(name in self.moving_loads) for name, each in actuators.items()}
        self.exact_lags_s = {name: lags for name, lags in lags_s.items() if lags is not None}
        self.continuous = keys_of(Instant(self, self.start, self.holding).rates())
        self.integrated = [key for key in self.continuous if key[0] not in self.exact_lags_s]
        """The states that have no exact step."""

    def state_with(self, vehicle_state: State) -> PlantState:
        """The actuators as they start, on a vehicle in this state."""
        clock = self.holding.clock
        speeds = self.vehicle.load_speeds(vehicle_state, clock)
        drives = {name: Drive(command, speeds.get(name, 0.0), clock) for name, command in self.holding.commands.items()}
        return {VEHICLE: vehicle_state} | {name: device.start(drives[name]) for name, device in self.devices.items()}

    def has_stops(self, owner: str) -> bool:
        """Whether a part's states may be held against their rates."""
        return bool(self.vehicle.event_names) if owner == VEHICLE else not self.actuators[owner].has_own_equations

    def drives(self, state: PlantState, forcing: Forcing) -> dict[str, Drive]:
        speeds = self.vehicle.load_speeds(state[VEHICLE], forcing.clock)
        return {
            name: device.drive(state[name], forcing.commands[name], speeds.get(name, 0.0), forcing.clock)
            for name, device in self.devices.items()
        }

    def engaged(self, state: PlantState, forcing: Forcing) -> PlantState:
        """The state as a substep starts."""
        drives = self.drives(state, forcing)
        return state | {name: device.engaged(state[name], drives[name]) for name, device in self.devices.items()}

    def switches(self, state: PlantState, forcing: Forcing) -> list[Switch]:
        """Where nothing integrates an exact actuator's output, its corners do not matter."""
        drives = self.drives(state, forcing)
        own: list[Switch] = []
        for name, device in self.devices.items():
            if state[VEHICLE] or name not in self.exact_lags_s:
                own += device.switches(state[name], drives[name])
        return own

    def modes(self, state: PlantState, forcing: Forcing) -> list[Expr]:
        drives = self.drives(state, forcing)
        own = [mode for name in self.moving_loads for mode in self.actuators[name].modes(drives[name])]
        return [*self.vehicle.modes(state[VEHICLE]), *own]

    def step(self, state: PlantState, forcing: Forcing, step_s: Expr) -> PlantState:
        """One substep from an `engaged` state: exact where an actuator has a closed form, Runge-Kutta for the rest."""
        time_s = forcing.clock.time_s
        if self.integrated:
            middle = self._exact_step(state, forcing, step_s * 0.5)
            end = self._exact_step(middle, forcing, step_s * 0.5)
            stages = {0.0: state, 0.5: middle, 1.0: end}
            exact = [key for key in self.continuous if key not in self.integrated]
            rates = self._rates_function(state, forcing, exact)

            def rates_at(vector: Expr, share: float) -> Expr:
                return rates(vector, vector_of(stages[share], exact), time_s + share * step_s)

            moved = runge_kutta_step(rates_at, vector_of(state, self.integrated), step_s)
            end = with_values(end, self.integrated, entries(moved))
        else:
            end = self._exact_step(state, forcing, step_s)
        return self._settled(end, forcing.after(step_s))

    def _exact_step(self, state: PlantState, forcing: Forcing, step_s: Expr) -> PlantState:
        drives = self.drives(state, forcing)
        return state | {
            name: self.devices[name].exact_step(state[name], drives[name], step_s) for name in self.exact_lags_s
        }

    def _rates_function(self, state: PlantState, forcing: Forcing, exact: list[StateKey]) -> Expr:
        """CasADi copies a traced function into each stage much faster than Python would trace it again."""
        moving, known, time_s = ca.SX.sym("x", len(self.integrated)), ca.SX.sym("y", len(exact)), ca.SX.sym("t")
        staged = with_values(state, [*self.integrated, *exact], entries(ca.vertcat(moving, known)))
        instant = Instant(self, staged, forcing._replace(clock=forcing.clock.with_time(time_s)))
        rates = vector_of(instant.rates(skipping=self.exact_lags_s), self.integrated)
        return ca.Function("rates", [moving, known, time_s], [rates], {"allow_free": True})

    def _settled(self, state: PlantState, forcing: Forcing) -> PlantState:
        state = state | {VEHICLE: self.vehicle.confine(state[VEHICLE], forcing.clock)}
        drives = self.drives(state, forcing)
        return state | {name: device.settled(state[name], drives[name]) for name, device in self.devices.items()}


class Instant:
    """The plant at one moment. `limits` says whether limits are noted, only enforced, or left out."""

    def __init__(
        self, plant: Plant, state: PlantState, forcing: Forcing, limits: Callable[[], Limits] = WithinStep
    ) -> None:
        self.plant, self.state = plant, state
        self.limits = {name: limits() for name in plant.devices}
        self.drives = plant.drives(state, forcing)
        outputs = {
            name: each.output(state[name], self.drives[name], self.limits[name]) for name, each in plant.devices.items()
        }
        self.outputs = outputs | plant.vehicle.couple(outputs, self.limits)
        self.loads = Loads(self.outputs, {}, forcing.clock)
        if forcing.disturbances:
            signals = self.signals({})
            values = {name: source.value(forcing.clock, signals) for name, source in forcing.disturbances.items()}
            self.loads = self.loads._replace(disturbances=values)

    def vehicle_rates(self) -> State:
        return self.plant.vehicle.rates(self.state[VEHICLE], self.loads)

    def device_rates(self, name: str) -> State:
        return self.plant.devices[name].rates(self.state[name], self.drives[name], self.limits[name])

    def rates(self, skipping: Iterable[str] = ()) -> PlantState:
        names = [name for name in self.plant.devices if name not in skipping]
        return {VEHICLE: self.vehicle_rates()} | {name: self.device_rates(name) for name in names}

    def signals(self, targets: Mapping[str, Expr]) -> dict[str, Expr]:
        signals = self.plant.vehicle.signals(self.state[VEHICLE], self.loads, targets)
        for name, device in self.plant.devices.items():
            own = {"measured": self.outputs[name]} | device.actuator.extra_signals(
                device.inner(self.state[name]), self.drives[name]
            )
            signals |= {f"{name}.{suffix}": value for suffix, value in own.items()}
        return signals

    def output_rate(self, name: str, earlier: Drive) -> Expr:
        """The states give their derivative. What passes straight through gives a difference over the last step."""
        device, state, drive = self.plant.devices[name], self.state[name], self.drives[name]
        rate = device.output_rate(state, drive, self.device_rates(name))
        passing = symbols_like(("command", "speed"))
        if ca.depends_on(
            ca.SX(device.output(state, drive._replace(**passing), WithinStep())), column(passing.values())
        ):
            jump = device.output(state, drive, WithinStep()) - device.output(state, earlier, WithinStep())
            rate += jump * reciprocal(self.plant.dt_s)
        return rate
