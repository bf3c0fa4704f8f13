"""One file a type."""

from actsim.controllers.base import Controller
from actsim.controllers.equations import EquationsController
from actsim.controllers.lqr import Lqr
from actsim.controllers.pid import Pid
from actsim.modelling.spec import by_type

CONTROLLERS: dict[str, type[Controller]] = by_type(
    Pid,
    Lqr,
    EquationsController,
)
