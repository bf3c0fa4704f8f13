"""One file a type; `channel` and `device` hold the effects that every type shares."""

from actsim.actuators.base import Actuator
from actsim.actuators.dc import Dc
from actsim.actuators.equations import EquationsActuator
from actsim.actuators.force_lag import ForceLag
from actsim.actuators.ideal import Ideal
from actsim.actuators.identified_first_order import IdentifiedFirstOrder
from actsim.actuators.rate_limited_lag import RateLimitedLag
from actsim.actuators.reaction_wheel import ReactionWheel
from actsim.actuators.second_order import SecondOrder
from actsim.actuators.state_space import StateSpaceActuator
from actsim.actuators.transfer_function import TransferFunction
from actsim.modelling.spec import by_type

ACTUATORS: dict[str, type[Actuator]] = by_type(
    RateLimitedLag,
    SecondOrder,
    ForceLag,
    Dc,
    IdentifiedFirstOrder,
    TransferFunction,
    StateSpaceActuator,
    ReactionWheel,
    Ideal,
    EquationsActuator,
)
