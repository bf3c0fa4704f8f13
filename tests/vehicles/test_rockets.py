"""Both rockets against closed forms. Hopper's figures follow from its data by the rocket equation."""

import math

import numpy as np
import pytest
from fleet import GRAVITY_M_S2, HOPPER, HOPPER_3D, bare, columns
from scipy.integrate import solve_ivp
from support import at_times, step

import actsim

WEIGHT_N = 120 * GRAVITY_M_S2
EXHAUST_M_S = 150 * 9.80665


def planar(engine_n, gimbal_rad=0.0, duration_s=1.0, vehicle=HOPPER, **initial):
    start = {"altitude_m": 100, "pitch_rad": 0, "vertical_speed_m_s": 0} | initial
    commands = {"engine": engine_n, "gimbal": gimbal_rad}
    return actsim.run(bare(vehicle, 0.01, duration_s, commands=commands, initial=start))


def spatial(about_y_rad, about_z_rad, vehicle=HOPPER_3D, **initial):
    commands = {"engine": 1400, "gimbal_pitch": about_y_rad, "gimbal_yaw": about_z_rad}
    return actsim.run(bare(vehicle, 0.01, 1.0, commands=commands, initial={"altitude_m": 100} | initial))


def test_hopper_s_flow_burn_time_and_delta_v():
    result = planar(WEIGHT_N, duration_s=70, vehicle=HOPPER | {"gravity_m_s2": 0})
    assert result.get("signals.propellant_flow_kg_s.max") == pytest.approx(0.80, abs=0.005)
    assert result.get("events.burnout_s") == pytest.approx(48 * EXHAUST_M_S / WEIGHT_N, abs=1e-6)
    assert result.get("signals.vertical_speed_m_s.final") == pytest.approx(EXHAUST_M_S * math.log(120 / 72), rel=1e-7)
    assert (result.get("signals.mass_kg.final"), result.get("signals.thrust_n.final")) == (72, 0)


def test_a_true_hover_lasts_longer_and_loses_authority():
    result = planar({"type": "expression", "formula": "9.81 * mass_kg"}, duration_s=77)
    assert result.get("events.burnout_s") == pytest.approx(76.6, abs=0.05)
    assert at_times(result, "pitch_authority_per_s2", [0, 76.58]) == pytest.approx([19.62, 11.77], abs=0.005)


def test_the_planar_equations_against_scipy():
    def rates(_, state):
        *_, across, climb, pitch, turn, mass = state
        thrust = 1400 / mass * np.array([-math.sin(pitch + 0.02), math.cos(pitch + 0.02)])
        moment = -1400 * math.sin(0.02) / 60 + 0.49 * pitch
        return [across, climb, thrust[0], thrust[1] - GRAVITY_M_S2, turn, moment, -1400 / EXHAUST_M_S]

    expected = solve_ivp(rates, (0, 2), [0, 100, 0, 0, 0.1, 0, 120], rtol=1e-11, atol=1e-11).y[:, -1]
    names = ("x_m", "altitude_m", "horizontal_speed_m_s", "vertical_speed_m_s", "pitch_rad", "pitch_rate_rad_s")
    assert columns(planar(1400, 0.02, 2, pitch_rad=0.1), *names, "mass_kg")[-1] == pytest.approx(expected, rel=1e-6)


def test_it_stays_on_the_pad_until_it_is_light_enough():
    result = planar(1100, 0.0, 15, altitude_m=0)
    light_s = (120 - 1100 / GRAVITY_M_S2) * EXHAUST_M_S / 1100
    assert at_times(result, "altitude_m", light_s - 0.02) == 0 < at_times(result, "altitude_m", light_s + 0.05)


@pytest.mark.parametrize(
    ("height_m", "pitch_rad", "status"), [(0.2, 0.0, "landed"), (0.21, 0.0, "crashed"), (0.1, 0.11, "crashed")]
)
def test_touchdown_is_judged_on_speed_and_tilt(height_m, pitch_rad, status):
    result = planar(0, altitude_m=height_m, pitch_rad=pitch_rad)
    assert result.status == status
    assert result.get("events.touchdown_s") == pytest.approx(math.sqrt(2 * height_m / GRAVITY_M_S2), abs=1e-6)


@pytest.mark.parametrize(
    ("gimbal", "initial", "across", "sign"),
    [((0.03, 0), {"pitch_rad": 0.2}, "north_m", 1), ((0, 0.03), {"yaw_rad": 0.2}, "east_m", -1)],
)
def test_either_gimbal_axis_alone_flies_like_the_planar_rocket(gimbal, initial, across, sign):
    expected = columns(planar(1400, 0.03, pitch_rad=0.2), "x_m", "altitude_m", "pitch_rad") * [sign, 1, 1]
    assert columns(spatial(*gimbal, **initial), across, "altitude_m", *initial) == pytest.approx(expected, abs=1e-7)


def test_the_cone_scales_a_command_along_itself_and_nothing_rolls():
    result = spatial(0.12, 0.09, HOPPER_3D | {"divergence_rate_per_s": 0})
    assert columns(result, "gimbal_pitch.measured", "gimbal_yaw.measured")[-1] == pytest.approx([0.08, 0.06])
    assert result.get("signals.axial_thrust_n.final") == pytest.approx(1400 * math.cos(0.1))
    spin = columns(result, "body_rate_x_rad_s", "body_rate_y_rad_s", "body_rate_z_rad_s")[-1]
    assert spin == pytest.approx(-1400 * math.sin(0.1) / 60 * np.array([0, 0.8, 0.6]), abs=1e-9)
    assert result.get("actuators.gimbal_yaw.clipping.cone") == 1


def test_drag_written_as_a_formula_gives_the_terminal_speed():
    drag = {"type": "expression", "formula": "-2 * vertical_speed_m_s * abs(vertical_speed_m_s)"}
    loads = {"force_up_n": drag, "force_x_n": step(60, at_s=1), "pitch_moment_nm": 3}
    result = actsim.run(bare(HOPPER, 0.01, 5, disturbances=loads, initial={"altitude_m": 500}))
    time_s, terminal_m_s = result.trajectory["time_s"], math.sqrt(WEIGHT_N / 2)
    falling = -terminal_m_s * np.tanh(GRAVITY_M_S2 * time_s / terminal_m_s)
    assert result.trajectory["vertical_speed_m_s"] == pytest.approx(falling, abs=1e-7)
    assert result.trajectory["pitch_rad"] == pytest.approx(3 / 60 / 0.49 * (np.cosh(0.7 * time_s) - 1), abs=1e-7)
    assert result.get("signals.x_m.final") == pytest.approx(0.5 * 0.5 * 4**2)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"vehicle.dry_mass_kg": 130}, "above mass_kg"),
        ({"initial.altitude_m": -1}, "below the ground"),
        ({"initial.mass_kg": 50}, "below dry_mass_kg"),
        ({"actuators.engine.unit": "rad"}, "actuators.engine.*N"),
        ({"disturbances.force_north_n": 1}, "force_north_n"),
    ],
)
def test_bad_input_is_named(change, words):
    with pytest.raises(actsim.InputError, match=words):
        actsim.validate(bare(HOPPER), change)
