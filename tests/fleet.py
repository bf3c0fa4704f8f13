"""Vehicles that the tests of vehicles and controllers share."""

import math

import numpy as np

GRAVITY_M_S2 = 9.81
HOPPER = {
    "type": "planar_rocket",
    "mass_kg": 120,
    "dry_mass_kg": 72,
    "inertia_kg_m2": 60,
    "gimbal_arm_m": 1.0,
    "isp_s": 150,
    "divergence_rate_per_s": 0.7,
}
HOPPER_3D = HOPPER | {"type": "rocket", "inertia_kg_m2": [6, 60, 60], "gimbal_limit_rad": 0.1}


def ring(count, arm_m, tilting=()):
    """Evenly spaced rotors with alternating spins."""
    return [
        {"azimuth_rad": math.pi * (2 * k + 1) / count, "arm_m": arm_m, "spin": (-1) ** k, "tilts": k in tilting}
        for k in range(count)
    ]


CRAZYFLIE = {
    "type": "multirotor",
    "mass_kg": 0.03,
    "inertia_kg_m2": [1.43e-5, 1.43e-5, 2.89e-5],
    "thrust_coefficient": 2.3e-8,
    "torque_coefficient": 7.8e-10,
    "rotors": ring(4, 0.043),
}
TILT_ROTOR = {
    "type": "multirotor",
    "mass_kg": 1.922,
    "inertia_kg_m2": [0.0785, 0.0792, 0.153],
    "thrust_coefficient": 1.026e-5,
    "torque_coefficient": 1.64e-7,
    "rotors": ring(6, 0.375, range(6)),
}


def hover_rad_s(vehicle):
    return math.sqrt(vehicle["mass_kg"] * GRAVITY_M_S2 / len(vehicle["rotors"]) / vehicle["thrust_coefficient"])


def input_units(vehicle):
    if vehicle["type"] == "multirotor":
        return {"rotor": "rad/s"} | ({"tilt": "rad"} if any(each.get("tilts") for each in vehicle["rotors"]) else {})
    gimbals = ["gimbal"] if vehicle["type"] == "planar_rocket" else ["gimbal_pitch", "gimbal_yaw"]
    return {"engine": "N"} | dict.fromkeys(gimbals, "rad")


def bare(vehicle, dt_s=0.01, duration_s=1.0, **sections):
    """A config in which every actuator is ideal."""
    return {
        "vehicle": vehicle,
        "actuators": {name: {"type": "ideal", "unit": unit} for name, unit in input_units(vehicle).items()},
        "simulation": {"dt_s": dt_s, "duration_s": duration_s},
        **sections,
    }


def lag(time_constant_s, **keys):
    return {"type": "rate_limited_lag", "time_constant_s": time_constant_s, **keys}


def table(times_s, values):
    return {"type": "table", "time_s": list(times_s), "value": list(values)}


def columns(result, *names):
    """These columns side by side."""
    return np.column_stack([result.trajectory[name] for name in names])
