"""The autopilot, with no gains given, on seeded vehicles of many sizes."""

import math

import numpy as np
import pytest
from fleet import GRAVITY_M_S2, hover_rad_s, lag, ring, table
from support import step

import actsim

DT_S = 0.004
SEEDS = range(24)


def spread(random, low, high):
    return math.exp(random.uniform(math.log(low), math.log(high)))


def delay_s(random, longest_s):
    return DT_S * int(random.integers(1, round(longest_s / DT_S) + 1))


def some_rocket(seed, kind):
    random = np.random.default_rng(seed)
    mass_kg, authority_per_s2 = spread(random, 1, 30_000), spread(random, 4, 80)
    arm_m = 0.2 * mass_kg ** (1 / 3)
    inertia = mass_kg * GRAVITY_M_S2 * arm_m / authority_per_s2
    vehicle = {
        "type": kind,
        "mass_kg": mass_kg,
        "dry_mass_kg": 0.5 * mass_kg,
        "inertia_kg_m2": inertia,
        "gimbal_arm_m": arm_m,
        "isp_s": random.uniform(150, 300),
        "divergence_rate_per_s": random.uniform(0, 1),
    }
    servo = lag(spread(random, 0.01, 0.1), rate_limit=spread(random, 0.3, 6), command_delay_s=delay_s(random, 0.05))
    servo["position_limit"] = random.uniform(0.08, 0.25)
    most_n = random.uniform(1.25, 3) * mass_kg * GRAVITY_M_S2
    actuators = {"engine": lag(spread(random, 0.02, 0.3), unit="N", position_min=0, position_max=most_n)}
    if kind == "rocket":
        vehicle |= {"inertia_kg_m2": [0.1 * inertia, inertia, 1.2 * inertia], "gimbal_limit_rad": 0.08}
    actuators |= dict.fromkeys(["gimbal_pitch", "gimbal_yaw"] if kind == "rocket" else ["gimbal"], servo)
    return {"vehicle": vehicle, "actuators": actuators, "controller": {"type": "autopilot"}}


def some_multirotor(seed, count, tilting=()):
    random = np.random.default_rng(seed)
    mass_kg = spread(random, 0.03, 50)
    arm_m = random.uniform(0.15, 0.35) * mass_kg**0.4
    inertia = random.uniform(0.15, 0.35) * mass_kg * arm_m**2
    thrust_coefficient = 1e-5 * mass_kg**1.5
    vehicle = {
        "type": "multirotor",
        "mass_kg": mass_kg,
        "inertia_kg_m2": [inertia, random.uniform(0.8, 1.3) * inertia, 1.9 * inertia],
        "thrust_coefficient": thrust_coefficient,
        "torque_coefficient": spread(random, 0.03, 0.5) * arm_m * thrust_coefficient,
        "rotors": ring(count, arm_m, tilting),
    }
    # On its side, a tilt-rotor hexacopter needs twice the hover thrust from two of its rotors.
    hover, lift_ratio = hover_rad_s(vehicle), random.uniform(2.05 if len(tilting) == count else 1.6, 4)
    rotor = lag(spread(random, 0.01, 0.15), unit="rad/s", initial_output=hover, command_delay_s=delay_s(random, 0.02))
    actuators = {"rotor": rotor | {"position_min": 0, "position_max": hover * math.sqrt(lift_ratio)}}
    if tilting:
        actuators["tilt"] = lag(spread(random, 0.02, 0.1), rate_limit=random.uniform(3, 8))
    return {"vehicle": vehicle, "actuators": actuators, "controller": {"type": "autopilot"}}


def numbers_in(tree, path):
    children = tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else None
    if children is None:
        return {path: tree} if isinstance(tree, float) else {}
    return {name: value for key, each in children for name, value in numbers_in(each, f"{path}.{key}").items()}


def fly(fleet, duration_s, reference, requirements, status="completed", **sections):
    """All of them in one sweep, which costs one compile."""
    simulation = {"dt_s": DT_S, "duration_s": duration_s}
    config = fleet[0] | {"reference": reference, "simulation": simulation, "requirements": requirements} | sections
    cases = [numbers_in(each["vehicle"], "vehicle") | numbers_in(each["actuators"], "actuators") for each in fleet]
    rows = actsim.sweep(config, cases=cases, metrics=list(requirements), jobs=1).rows
    assert list(rows["status"]) == [status] * len(fleet)
    assert all(rows["passed"]), str({path: rows[path][~rows["passed"]] for path in requirements})


def near(value, tolerance):
    return {"min": value - tolerance, "max": value + tolerance}


@pytest.mark.parametrize(
    ("kind", "moves_m"), [("planar_rocket", {"x_m": 10}), ("rocket", {"north_m": 8, "east_m": -5})]
)
def test_rockets_hop_and_land_on_the_spot(kind, moves_m):
    reference = {name: table([0, 8, 18], [0, 0, move_m]) for name, move_m in moves_m.items()}
    reference["altitude_m"] = table([0, 1, 9, 20, 34], [0, 0, 12, 12, -2])
    requirements = {f"signals.{name}.final": near(move_m, 0.1) for name, move_m in moves_m.items()}
    requirements["signals.altitude_m.max"] = near(12.25, 0.5)
    fly([some_rocket(seed, kind) for seed in SEEDS], 40, reference, requirements, "landed")


def test_large_steps_do_not_tumble_a_rocket():
    reference = {"north_m": step(100), "east_m": step(-60, at_s=4), "altitude_m": step(150, initial=200, at_s=2)}
    requirements = {f"signals.{name}.final": near(signal["value"], 0.1) for name, signal in reference.items()}
    requirements |= {"signals.tilt_rad.max": {"max": 0.4}, "signals.altitude_m.min": {"min": 145}}
    fly([some_rocket(seed, "rocket") for seed in SEEDS], 60, reference, requirements, initial={"altitude_m": 200})


@pytest.mark.parametrize(("count", "tilting"), [(4, ()), (3, (1,)), (6, (0, 2, 4))])
def test_multirotors_reach_a_far_waypoint(count, tilting):
    reference = {"north_m": step(30), "east_m": step(-10, at_s=2), "down_m": step(-15), "yaw_rad": step(2.5, at_s=1)}
    requirements = {
        "signals.position_error_m.final": {"max": 0.01},
        "signals.yaw_rad.final": near(2.5, 0.01),
        "signals.roll_rad.peak": {"max": 0.9},
        "signals.pitch_rad.peak": {"max": 0.9},
        "signals.north_m.max": {"max": 32},
    }
    fly([some_multirotor(seed, count, tilting) for seed in SEEDS], 25, reference, requirements)


def test_tilt_rotors_roll_through_the_singularity_and_pitch_back():
    reference = {"roll_rad": table([1, 13], [0, math.pi]), "pitch_rad": table([15, 27], [0, -math.pi])}
    requirements = {"signals.position_error_m.max": {"max": 0.03}, "signals.attitude_error_rad.final": {"max": 0.002}}
    fly([some_multirotor(seed, 6, range(6)) for seed in SEEDS], 30, reference, requirements)
