import math

import numpy as np
import pytest
from fleet import CRAZYFLIE, GRAVITY_M_S2, TILT_ROTOR, bare, columns, lag
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation
from support import held

import actsim

POSITION = ("north_m", "east_m", "down_m")
VELOCITY = ("north_speed_m_s", "east_speed_m_s", "down_speed_m_s")
EULER = ("roll_rad", "pitch_rad", "yaw_rad")
SPIN = ("body_rate_x_rad_s", "body_rate_y_rad_s", "body_rate_z_rad_s")


def attitudes(result):
    return Rotation.from_euler("xyz", columns(result, *EULER))


def test_a_tumbling_body_keeps_its_energy_and_momentum():
    inertia = np.array([1e-5, 2e-5, 2.7e-5])
    start = dict(zip((*SPIN, *VELOCITY), (0.3, 8, 0.2, 1, -2, -30), strict=True))
    result = actsim.run(bare(CRAZYFLIE | {"inertia_kg_m2": inertia.tolist()}, 0.005, 10, initial=start))
    spin, velocity = columns(result, *SPIN), columns(result, *VELOCITY)
    assert spin[:, 1].min() < -7, "it should flip about its middle axis"
    momentum = attitudes(result).apply(spin * inertia)
    assert np.abs(momentum - momentum[0]).max() < 1e-6 * np.linalg.norm(momentum[0])
    assert spin**2 @ inertia == pytest.approx(spin[0] ** 2 @ inertia, rel=1e-6)
    assert (velocity**2).sum(axis=1) / 2 - GRAVITY_M_S2 * result.trajectory["down_m"] == pytest.approx(905 / 2)
    assert np.abs(velocity[:, :2] - [1, -2]).max() < 1e-12


def test_tilted_rotors_against_newton_euler_in_body_axes():
    speeds, tilts = [560, 540, 575, 550, 530, 565], [0.2, -0.1, 0.05, 2.3, -0.25, 0]
    force, moment, inertia = np.zeros(3), np.array([0.01, -0.02, 0.03]), np.array(TILT_ROTOR["inertia_kg_m2"])
    for rotor, speed, tilt in zip(TILT_ROTOR["rotors"], speeds, tilts, strict=True):
        outward, _, axis = Rotation.from_euler("ZX", [rotor["azimuth_rad"], tilt]).as_matrix().T
        thrust = -1.026e-5 * speed**2 * axis
        force += thrust
        moment += np.cross(0.375 * outward, thrust) - rotor["spin"] * 1.64e-7 * speed**2 * axis

    def rates(_, state):
        velocity, spin, turned = state[3:6], state[6:9], state[9:].reshape(3, 3)
        outside = np.array([1, 2, 1.922 * GRAVITY_M_S2 - 3])
        acceleration = (force + turned.T @ outside) / 1.922 - np.cross(spin, velocity)
        spin_rate = (moment - np.cross(spin, inertia * spin)) / inertia
        return [*turned @ velocity, *acceleration, *spin_rate, *np.cross(turned, spin).ravel()]

    expected = solve_ivp(rates, (0, 0.6), [*np.zeros(9), *np.eye(3).ravel()], rtol=1e-10, atol=1e-10).y[:, -1]
    commands = {f"{kind}_{k + 1}": each[k] for kind, each in (("rotor", speeds), ("tilt", tilts)) for k in range(6)}
    loads = {"force_north_n": 1, "force_east_n": 2, "force_up_n": 3}
    loads |= {"moment_x_nm": 0.01, "moment_y_nm": -0.02, "moment_z_nm": 0.03}
    result = actsim.run(bare(TILT_ROTOR, 0.002, 0.6, commands=commands, disturbances=loads))
    assert columns(result, *POSITION, *SPIN)[-1] == pytest.approx([*expected[:3], *expected[6:9]], abs=1e-6)
    assert attitudes(result)[-1].as_matrix().ravel() == pytest.approx(expected[9:], abs=1e-6)


def test_a_quadrotor_against_rotorpy_without_aerodynamics():
    """RotorPy's axes are forward, left and up: ours, turned half round about the first."""
    peer = pytest.importorskip("rotorpy.vehicles.multirotor")
    from rotorpy.vehicles.crazyflie_params import quad_params

    state = {name: np.zeros(3) for name in ("x", "v", "w", "wind")}
    state |= {"q": np.array([0.0, 0, 0, 1]), "rotor_speeds": np.full(4, 1788.5)}
    quadrotor = peer.Multirotor(quad_params, state, aero=False, integrator_kwargs={"rtol": 1e-10, "atol": 1e-10})
    speeds = 1788.5 + np.random.default_rng(1).uniform(-150, 150, (10, 4))
    for command in speeds:
        state = quadrotor.step(state, {"cmd_motor_speeds": command}, 0.1)

    places = zip(quad_params["rotor_pos"].values(), quad_params["rotor_directions"].tolist(), strict=True)
    rotors = [{"azimuth_rad": math.atan2(-y, x), "arm_m": math.hypot(x, y), "spin": spin} for (x, y, _), spin in places]
    commands = {f"rotor_{k + 1}": held(np.arange(10) / 10, speeds[:, k]) for k in range(4)}
    config = bare(CRAZYFLIE | {"rotors": rotors}, 0.002, 1, commands=commands)
    result = actsim.run(config | {"actuators": {"rotor": lag(0.072, unit="rad/s", initial_output=1788.5)}})
    flip = np.array([1, -1, -1])
    for names, key in ((POSITION, "x"), (VELOCITY, "v"), (SPIN, "w")):
        assert columns(result, *names)[-1] == pytest.approx(flip * state[key], abs=1e-6)
    assert (attitudes(result)[-1].inv() * Rotation.from_quat(state["q"] * [*flip, 1])).magnitude() < 1e-6
    assert np.linalg.norm(state["w"]) > 1


@pytest.mark.parametrize("wanted_rad", [(0.3, -0.4, 2.0), (0.0, math.pi / 2, 0.0), (3.5, 2.5, -7.0)])
def test_errors_are_distances_and_angles_from_the_reference(wanted_rad):
    actual_rad = np.array(wanted_rad) + np.array([0.02, 0.03, -0.01])
    start = dict(zip(EULER, actual_rad.tolist(), strict=True)) | {"north_m": 1}
    reference = dict(zip(EULER, wanted_rad, strict=True)) | {"north_m": 4, "east_m": 4}
    result = actsim.run(bare(CRAZYFLIE, 0.01, 0.01, initial=start, reference=reference))
    actual = Rotation.from_euler("xyz", actual_rad)
    angle_rad = (Rotation.from_euler("xyz", wanted_rad) * actual.inv()).magnitude()
    assert columns(result, "position_error_m", "attitude_error_rad")[0] == pytest.approx([5, angle_rad])
    assert columns(result, *EULER)[0] == pytest.approx(actual_rad)


def test_a_spin_is_one_way_or_the_other():
    with pytest.raises(actsim.InputError, match=r"rotors\.2\.spin.*1 or -1"):
        actsim.validate(bare(CRAZYFLIE), {"vehicle.rotors.2.spin": 0})
