"""A cascade that tunes itself, for both rockets and the multirotor."""

from typing import ClassVar, Literal

from actsim.controllers.autopilot import multirotor, rocket
from actsim.controllers.autopilot.tuning import Tuning
from actsim.controllers.base import Law, Model, Wiring
from actsim.modelling.tape import require
from actsim.vehicles.base import UnitsByName, Vehicle
from actsim.vehicles.launcher import Launcher
from actsim.vehicles.multirotor import Multirotor


class Autopilot(Tuning):
    """Position, speed, attitude and rate in a cascade, with a disturbance estimate. It needs no gains."""

    type: Literal["autopilot"] = "autopilot"

    is_model_based: ClassVar[bool] = True

    def check_wiring(self, wiring: Wiring) -> None:
        vehicle = wiring.vehicle
        if not isinstance(vehicle, Launcher | Multirotor):
            require(False, "type", "it flies a planar_rocket, a rocket or a multirotor. Use lqr, pid or equations.")
            return
        require(vehicle.gravity_m_s2 > 0, "type", "it steers by leaning against gravity, and there is none. Use pid.")
        if isinstance(vehicle, Launcher):
            require(self.yaw_bandwidth_rad_s is None, "yaw_bandwidth_rad_s", "a rocket has no such loop. Remove it.")
        else:
            require(self.gain_scheduling, "gain_scheduling", "a multirotor has no schedule to switch off. Remove it.")

    def report_units(self, vehicle: Vehicle) -> UnitsByName:
        loops = ("attitude", "position", "altitude", *(["yaw"] if isinstance(vehicle, Multirotor) else []))
        return {**{f"{loop}_bandwidth_rad_s": "rad/s" for loop in loops}, "max_tilt_rad": "rad"}

    def design(self, model: Model) -> Law:
        if isinstance(model.vehicle, Multirotor):
            return multirotor.design(self, model.vehicle, model)
        assert isinstance(model.vehicle, Launcher)
        return rocket.Pilot(self, model.vehicle, model).law()
