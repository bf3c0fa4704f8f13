from collections.abc import Mapping
from typing import ClassVar, Literal

from actsim.modelling.formulas import check_formulas, check_new_names, evaluate_all, with_outputs
from actsim.modelling.spec import key, number
from actsim.modelling.symbols import Expr, State
from actsim.vehicles.base import Loads
from actsim.vehicles.own_plant import OwnPlant


class EquationsVehicle(OwnPlant):
    """The user's own equations. Its signals are its states and its outputs."""

    type: Literal["equations"] = "equations"
    parameters: dict[str, float] = number(None, "Named numbers.", {})
    derivatives: dict[str, str] = key("A formula for the rate of each state.", {})
    outputs: dict[str, str] = key("Named formulas, which the others may use.", {})

    has_own_equations: ClassVar[bool] = True

    def signal_names(self) -> list[str]:
        return [*self.derivatives, *self.outputs]

    def initial_names(self) -> list[str]:
        return list(self.derivatives)

    def check_equations(self) -> bool:
        check_new_names({name: getattr(self, name) for name in ("inputs", "parameters", "derivatives", "outputs")})
        known = [*self.inputs, *self.parameters, *self.derivatives]
        return check_formulas({"derivatives": self.derivatives, "outputs": self.outputs}, known)

    def start(self, initial: Mapping[str, Expr]) -> State:
        return {name: initial.get(name, 0.0) for name in self.derivatives}

    def _variables(self, state: State, loads: Loads) -> dict[str, Expr]:
        given = self.parameters | state | self.disturbed_inputs(loads) | {"t": loads.clock.time_s}
        return with_outputs(given, self.outputs)

    def rates(self, state: State, loads: Loads) -> State:
        return evaluate_all(self.derivatives, self._variables(state, loads))

    def signals(self, state: State, loads: Loads, targets: Mapping[str, Expr]) -> dict[str, Expr]:
        variables = self._variables(state, loads)
        return {name: variables[name] for name in self.signal_names()}
