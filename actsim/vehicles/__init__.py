"""One file a type."""

from actsim.modelling.spec import by_type
from actsim.vehicles.base import Vehicle
from actsim.vehicles.cart_pendulum import CartPendulum
from actsim.vehicles.equations import EquationsVehicle
from actsim.vehicles.linear import LinearVehicle
from actsim.vehicles.multirotor import Multirotor
from actsim.vehicles.planar_rocket import PlanarRocket
from actsim.vehicles.rocket import Rocket

VEHICLES: dict[str, type[Vehicle]] = by_type(
    CartPendulum, PlanarRocket, Rocket, Multirotor, LinearVehicle, EquationsVehicle
)
