"""Swing-up beside zcartpole, on the same files.

    python benchmarks/swing_up.py [CONFIG...]   wall time, on the rigs below or on the given cart-pole files
    python benchmarks/swing_up.py --random      the share that each tool catches, of 30 seeded random rigs

Each tool runs once for each rig, as a process of its own that writes its results to a folder. actsim starts with an
empty cache every time, so its time holds the planning and all compiling. zcartpole's Numba cache is warm.
A catch is each tool's own verdict: zcartpole judges the last row, and actsim the whole last second.
"""

import argparse
import json
import math
import random
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import yaml
from harness import program, report, run_process

RANDOM_RIGS = 30


class Run(NamedTuple):
    wall_s: float
    status: str


def rig(half_travel_m, cart_kg, lengths_m, motor, plan_duration_s, plan_nodes, cart_margin_m, **simulation):
    links = [
        {"length_m": length_m, "tip_mass_kg": 0.13 - 0.02 * index, "rod_mass_kg": 0.06, "joint_damping_nms_rad": 0.003}
        for index, length_m in enumerate(lengths_m)
    ]
    plan = {"plan_duration_s": plan_duration_s, "plan_nodes": plan_nodes, "cart_margin_m": cart_margin_m}
    return {
        "schema_version": 1,
        "rail": {"half_travel_m": half_travel_m},
        "cart": {"mass_kg": cart_kg, "viscous_friction_ns_m": 0.3},
        "links": links,
        "motor": motor,
        "initial": {"angles_rad": [math.pi - 0.02] * len(links)},
        "simulation": {"mode": "swingup", "dt_s": 0.002, **plan, **simulation},
    }


def force_lag(force_n, lag_s, delay_s):
    return {"type": "force_lag", "max_force_n": force_n, "time_constant_s": lag_s, "command_delay_s": delay_s}


def linear(kind, force_n, delay_s, **keys):
    """10 V gives the force, and the amplifier allows half as much again."""
    limits = {"command_unit": "V", "command_min": -10, "command_max": 10, "force_limit_n": 1.5 * force_n}
    return {"type": kind, **limits, "command_delay_s": delay_s, "tracking_horizon_s": 0.01, **keys}


def first_order(force_n, lag_s, delay_s):
    keys = {"gain_n_per_command": force_n / 10, "time_constant_s": lag_s, "velocity_gain_ns_m": -0.2 * force_n}
    return linear("identified_first_order", force_n, delay_s, **keys)


def second_order(force_n, lag_s, delay_s):
    frequency = 1.4 / lag_s
    path = {"numerator": [force_n / 10 * frequency**2], "denominator": [1, 1.4 * frequency, frequency**2]}
    return linear("transfer_function", force_n, delay_s, command_to_force=path)


def dc(force_n, lag_s, delay_s):
    """It stalls at this force on 12 V."""
    return {
        "type": "dc",
        "resistance_ohm": 2.0,
        "inductance_h": 2.0 * lag_s,
        "torque_constant_nm_a": 0.03,
        "back_emf_constant_vs_rad": 0.03,
        "gear_ratio": force_n / 6 * 0.02 / (0.85 * 0.03),
        "wheel_radius_m": 0.02,
        "efficiency": 0.85,
        "voltage_limit_v": 12,
        "current_limit_a": 7,
        "current_loop_gain_ohm": 1,
        "rotor_inertia_kg_m2": 2e-6,
        "command_delay_s": delay_s,
    }


TIMED_RIGS = {
    "one link, lag": rig(0.5, 1.0, [0.45], force_lag(20, 0.06, 0.02), 3.0, 80, 0.05),
    "one link, dc, short rail": rig(0.25, 1.0, [0.55], dc(24, 0.07, 0.01), 3.5, 90, 0.01),
    "one link, second order": rig(0.4, 1.2, [0.5], second_order(28, 0.15, 0.016), 2.7, 80, 0.02),
    "one link, too weak": rig(0.5, 1.0, [0.45], force_lag(0.05, 0.0, 0.0), 3.0, 80, 0.05),
    "two links, lag": rig(0.7, 1.1, [0.35, 0.45], force_lag(45, 0.05, 0.01), 3.6, 100, 0.07),
    "two links, slow drive": rig(0.6, 1.0, [0.33, 0.42], first_order(15, 0.14, 0.01), 4.2, 100, 0.05),
    "three links": rig(0.8, 1.2, [0.3, 0.38, 0.45], first_order(45, 0.08, 0.008), 4.5, 120, 0.1, seeds=[1]),
}


def random_rig(seed):
    draw = random.Random(seed)
    links, cart_kg = 1 + seed % 2, draw.uniform(0.7, 1.5)
    lengths_m = [draw.uniform(0.3, 0.7 if links == 1 else 0.5) for _ in range(links)]
    force_n = cart_kg * draw.uniform(8, 25) * (1 if links == 1 else 1.5)
    drive = draw.choice([force_lag, first_order, second_order, dc])
    motor = drive(force_n, draw.uniform(0.02, 0.15), 0.002 * draw.randrange(12))
    half_travel_m = draw.uniform(0.25, 0.6) + 0.2 * (links - 1)
    plan_s = round(draw.uniform(2.5, 3.5) + links - 1, 1)
    return rig(half_travel_m, cart_kg, lengths_m, motor, plan_s, 60 + 20 * links, draw.uniform(0.01, 0.08))


def run_both(config):
    """actsim's run, and zcartpole's."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = folder / "rig.json"
        file.write_text(json.dumps(config))
        runs = []
        for tool, *arguments in (["actsim", "run"], ["zcartpole-run"]):
            command = [program(tool), *arguments, file, "-o", folder / tool]
            usage = run_process(command, cache=folder / "cache", allowed_exits=(0, 1, 2))
            runs.append(Run(usage.wall_s, json.loads((folder / tool / "summary.json").read_text())["status"]))
        return runs


def compare_times(rigs):
    run_both(rig(0.5, 1.0, [0.45], force_lag(20, 0.06, 0.02), 2.0, 20, 0.05, seeds=[0]))
    holds, pairs = [], []
    for name, config in rigs.items():
        ours, theirs = run_both(config)
        pairs.append((ours.wall_s, theirs.wall_s))
        detail = f"{ours.wall_s:.1f} s, {ours.status}; zcartpole {theirs.wall_s:.1f} s, {theirs.status}"
        holds.append(report(f"{name}: time over zcartpole's", ours.wall_s / theirs.wall_s, at_most=1, detail=detail))
    ours_s, theirs_s = map(sum, zip(*pairs, strict=True))
    return report("all rigs: time over zcartpole's", ours_s / theirs_s, at_most=0.5) and all(holds)


def compare_catches():
    caught = []
    for seed in range(RANDOM_RIGS):
        config = random_rig(seed)
        ours, theirs = run_both(config)
        kind = f"{len(config['links'])} x {config['motor']['type']}"
        print(f"rig {seed:<3}{kind:<28}actsim {ours.status:<17}zcartpole {theirs.status}", flush=True)
        caught.append((ours.status == "caught", theirs.status == "caught"))
    report("share caught by actsim", sum(ours for ours, _ in caught) / RANDOM_RIGS)
    report("share caught by zcartpole", sum(theirs for _, theirs in caught) / RANDOM_RIGS)
    loses_none = report("rigs that only zcartpole catches", caught.count((False, True)), at_most=0)
    return report("rigs that only actsim catches", caught.count((True, False)), at_least=1) and loses_none


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("configs", nargs="*", type=Path, metavar="CONFIG")
    parser.add_argument("--random", action="store_true")
    arguments = parser.parse_args()
    given = {
        file.stem: (json.loads if file.suffix == ".json" else yaml.safe_load)(file.read_text())
        for file in arguments.configs
    }
    return compare_catches() if arguments.random else compare_times(given or TIMED_RIGS)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
