"""A closed-loop quadrotor against RotorPy, and a cold run against a warm one for every example.

Both simulators fly a Crazyflie 2 round the same circle, with their own controllers at 500 Hz and no aerodynamics.
RotorPy is timed through its `Environment`, and as a bare loop of its controller and its vehicle, without sensors or
logging. The target is judged against the bare loop, which is faster. actsim's time is that of a whole `actsim.run` on
a warm cache, with loading, design and the summary. Each is the wall time for a simulated second: over two seconds for
RotorPy, whose cost is the same on every step, and over an hour for actsim, whose set-up then counts for little. The
ratio for a flight of one minute shows what that set-up costs.

Cold and warm are the wall times of `actsim run` in a new process, on an empty cache and then on the one that it left.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import median_s, program, report, run_process

import actsim

CONFIGS = Path(__file__).parents[1] / "configs"
DT_S = 0.002
LONG_FLIGHT_S, SHORT_FLIGHT_S, PEER_FLIGHT_S = 3600.0, 60.0, 2.0
TURN_RAD_S = 1.0


def rotorpy_parts():
    from rotorpy.controllers.quadrotor_control import SE3Control
    from rotorpy.trajectories.circular_traj import ThreeDCircularTraj
    from rotorpy.vehicles.crazyflie_params import quad_params
    from rotorpy.vehicles.multirotor import Multirotor

    state = {name: np.zeros(3) for name in ("x", "v", "w", "wind")}
    state |= {"q": np.array([0.0, 0.0, 0.0, 1.0]), "rotor_speeds": np.full(4, 1788.55)}
    circle = ThreeDCircularTraj(np.zeros(3), np.array([1, 1, 0]), np.full(3, TURN_RAD_S / (2 * np.pi)))
    return state, Multirotor(quad_params, state, aero=False), SE3Control(quad_params), circle


def fly_rotorpy_environment():
    from rotorpy.environments import Environment

    Environment(*rotorpy_parts()[1:], sim_rate=round(1 / DT_S)).run(t_final=PEER_FLIGHT_S)


def fly_rotorpy_bare():
    state, vehicle, controller, path = rotorpy_parts()
    for time_s in np.arange(0, PEER_FLIGHT_S, DT_S):
        state = vehicle.step(state, controller.update(time_s, state, path.update(time_s)), DT_S)
    assert np.linalg.norm(state["x"] - path.update(PEER_FLIGHT_S)["x"]) < 0.3


def own_s_a_second(duration_s):
    wave = {"type": "sine", "amplitude": 1, "frequency_rad_s": TURN_RAD_S}
    config = actsim.load(CONFIGS / "crazyflie.yaml").to_dict() | {
        "reference": {"north_m": wave | {"phase_rad": np.pi / 2}, "east_m": wave},
        "simulation": {"dt_s": DT_S, "duration_s": duration_s},
        "requirements": {"signals.position_error_m.final": {"max": 0.3}},
    }

    def fly():
        assert actsim.run(config).passed

    return median_s(fly, 3) / duration_s


def against_rotorpy():
    own, short = own_s_a_second(LONG_FLIGHT_S), own_s_a_second(SHORT_FLIGHT_S)
    environment, bare = (median_s(each, 3) / PEER_FLIGHT_S for each in (fly_rotorpy_environment, fly_rotorpy_bare))
    report("quadrotor: RotorPy's Environment / actsim", environment / own, detail=f"{environment:.3g} s a second")
    report("quadrotor: RotorPy's bare loop / actsim, for one minute", bare / short)
    detail = f"{bare:.3g} s and {own * 1e3:.3g} ms a second"
    return report("quadrotor: RotorPy's bare loop / actsim", bare / own, at_least=1000, detail=detail)


def cold_against_warm(config):
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (run_process([program("actsim"), "run", config, "--json"], cache).wall_s for _ in range(2))
    return report(f"cold / warm: {config.stem}", cold / warm, at_most=5, detail=f"{cold:.2f} s and {warm:.2f} s")


if __name__ == "__main__":
    holds = [against_rotorpy(), *map(cold_against_warm, sorted(CONFIGS.glob("*.yaml")))]
    sys.exit(not all(holds))
