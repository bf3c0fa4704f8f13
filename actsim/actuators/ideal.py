from typing import Literal

from actsim.actuators.base import Actuator, check_order
from actsim.modelling.limits import Bounds
from actsim.modelling.spec import key, number
from actsim.modelling.symbols import Expr, clip


class Ideal(Actuator):
    """output = command."""

    type: Literal["ideal"] = "ideal"
    unit: str = key("The unit of the command and the output.", "rad")
    command_min: float | None = number("{command}", "The lowest command.", None)
    command_max: float | None = number("{command}", "The highest command.", None)

    def check(self) -> None:
        check_order("command_min", self.command_min, "command_max", self.command_max)

    def command_bounds(self) -> Bounds:
        return self.command_min, self.command_max

    def resting_output(self) -> Expr:
        return clip(super().resting_output(), *self.command_bounds())
