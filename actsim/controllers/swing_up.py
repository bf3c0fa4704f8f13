from typing import Literal

from actsim.controllers.base import Law, Model
from actsim.controllers.lqr import Regulator
from actsim.modelling.spec import key, number
from actsim.modelling.symbols import Expr


class SwingUp(Regulator):
    type: Literal["swing_up"] = "swing_up"
    plan_duration_s: float = number("s", "When the plan reaches upright rest.", 3.0, above=0)
    plan_nodes: int = number("1", "The intervals of the plan.", 100, at_least=2)
    catch_extra_s: float = number("s", "How long it balances after the plan.", 3.0, at_least=0)
    cart_margin_m: float = number("m", "Rail that the plan leaves unused.", 0.005, at_least=0)
    seeds: tuple[int, ...] = number("1", "First guesses: the angles run to 2π·seed.", (0, 1), at_least=0)
    plan_with: Literal["actuator", "ideal_force"] = key("What the plan takes the motor to be.", "actuator")

    def own_duration_s(self) -> Expr:
        return self.plan_duration_s + self.catch_extra_s

    def design(self, model: Model) -> Law:
        return self.regulate(model)
