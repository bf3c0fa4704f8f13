import math

import numpy as np
import pytest
from fleet import CRAZYFLIE, GRAVITY_M_S2, HOPPER, HOPPER_3D, TILT_ROTOR, bare, columns, ring
from support import CONFIGS, at_times, step

import actsim

HOP, QUADROTOR = CONFIGS / "hopper.yaml", CONFIGS / "crazyflie.yaml"
AUTOPILOT = {"type": "autopilot"}


def hovering_hopper(**sections):
    config = actsim.load(HOP).to_dict() | {"requirements": {}, "initial": {"altitude_m": 50}, "reference": {}}
    config["actuators"]["engine"]["initial_output"] = 120 * GRAVITY_M_S2
    return config | sections


def quadrotor(**sections):
    return actsim.load(QUADROTOR).to_dict() | {"requirements": {}} | sections


@pytest.mark.parametrize(
    "change",
    [
        {"actuators.gimbal.bandwidth_rad_s": 15},
        {"actuators.gimbal.command_delay_s": 0.08},
        {"actuators.gimbal.rate_limit": 0.3},
        {"actuators.gimbal.position_limit": 0.03},
        {"simulation.dt_s": 0.02},
        {"sensors.pitch_rate_rad_s.delay_s": 0.06},
    ],
    ids=lambda change: next(iter(change)),
)
def test_it_slows_down_for_a_worse_loop_and_still_lands(change):
    result = actsim.run(HOP, change)
    bandwidth = "controller.attitude_bandwidth_rad_s"
    assert result.get(bandwidth) < actsim.run(HOP).get(bandwidth)
    assert result.status == "landed"
    assert result.get("signals.x_m.final") == pytest.approx(10, abs=0.05)


def test_it_stays_below_the_resonance_of_a_ringing_servo():
    servo = {"type": "second_order", "natural_frequency_rad_s": 40, "damping_ratio": 0.15, "position_limit": 0.15}
    assert actsim.run(HOP, {"actuators.gimbal": servo}).passed


def test_a_given_bandwidth_is_the_natural_frequency_of_that_loop():
    controller = AUTOPILOT | {"altitude_bandwidth_rad_s": 1.5}
    sections = {"controller": controller, "reference": {"altitude_m": 51}, "initial": {"altitude_m": 50}}
    result = actsim.run(bare(HOPPER, 0.001, 5, **sections))
    time_s, decay, ringing = result.trajectory["time_s"], 0.8 * 1.5, 0.6 * 1.5
    left = np.exp(-decay * time_s) * (np.cos(ringing * time_s) + decay / ringing * np.sin(ringing * time_s))
    assert result.trajectory["altitude_m"] == pytest.approx(51 - left, abs=2e-3)
    assert result.get("controller.altitude_bandwidth_rad_s") == 1.5


@pytest.mark.parametrize(("scheduled", "gimbal_ratio"), [(True, 120 / 80), (False, 1)])
def test_scheduling_asks_more_of_the_gimbal_as_the_authority_falls(scheduled, gimbal_ratio):
    nudges = {"type": "table", "interpolation": "hold", "time_s": [0, 0.005, 60.8], "value": [0, 0.01, 0.02]}
    config = hovering_hopper(reference={"x_m": nudges}, simulation={"dt_s": 0.005, "duration_s": 61})
    result = actsim.run(config, {"controller.gain_scheduling": scheduled})
    early, late = at_times(result, "gimbal.request", [0.005, 60.8])
    assert at_times(result, "mass_kg", 60.8) == pytest.approx(80, abs=0.1)
    assert late / early == pytest.approx(gimbal_ratio, rel=0.01)


def test_steady_loads_leave_a_rocket_no_offset():
    result = actsim.run(hovering_hopper(disturbances={"force_x_n": 80, "force_up_n": -150, "pitch_moment_nm": 20}))
    assert columns(result, "x_m", "altitude_m")[-1] == pytest.approx([0, 50], abs=0.03)


def test_nothing_winds_up_on_the_pad():
    def climb(start_s):
        reference = {"altitude_m": step(5, at_s=start_s), "x_m": 3}
        result = actsim.run(
            hovering_hopper(initial={}, reference=reference, sensors={"altitude_m": {"noise_std": 0.01}})
        )
        assert result.get("events.liftoff_s") == pytest.approx(start_s, abs=0.15)
        return at_times(result, "altitude_m", start_s + np.arange(8))

    assert climb(15) == pytest.approx(climb(1), abs=0.1)


def test_it_finds_the_thrust_to_leave_the_pad_with_a_weak_engine():
    weak = {"actuators.engine.faults": [{"type": "weak", "factor": 0.7}]}
    result = actsim.run(hovering_hopper(initial={}, reference={"altitude_m": 0.2}), weak)
    assert result.get("signals.altitude_m.final") == pytest.approx(0.2, abs=0.01)


def test_it_brakes_a_climb_within_what_the_least_throttle_allows():
    config = hovering_hopper(reference={"altitude_m": 80}, simulation={"dt_s": 0.005, "duration_s": 20})
    result = actsim.run(config, {"vehicle.isp_s": 3000, "actuators.engine.position_min": 1000})
    assert result.get("signals.altitude_m.max") == pytest.approx(80, abs=0.5)


def test_an_engine_that_cannot_lift_is_flown_with_a_warning():
    result = actsim.run(HOP, {"actuators.engine.position_max": 800})
    assert result.get("events.liftoff_s") is None
    assert result.get("actuators.engine.clipping.any") > 0.9
    assert "does not carry" in result.summary["warnings"][0]


def test_a_heavier_quadrotor_under_a_fixed_controller_has_no_offset():
    result = actsim.run(QUADROTOR, {"vehicle.mass_kg": 0.039, "simulation.duration_s": 20}, fixed_controller=True)
    assert result.get("signals.position_error_m.final") < 1e-3
    assert result.get("signals.rotor_1.measured.final") == pytest.approx(1788.55 * math.sqrt(1.3), rel=1e-3)


def test_a_quadrotor_leans_into_the_wind_and_gives_up_yaw_first():
    loads = {
        "force_north_n": 0.05,
        "moment_x_nm": 3e-4,
        "moment_z_nm": {"type": "pulse", "value": 0.012, "at_s": 20, "width_s": 0.1},
    }
    config = quadrotor(reference={}, disturbances=loads, simulation={"dt_s": 0.002, "duration_s": 30})
    result = actsim.run(config)
    assert at_times(result, "position_error_m", 20) < 2e-3
    assert at_times(result, "pitch_rad", 20) == pytest.approx(math.atan(0.05 / (0.03 * GRAVITY_M_S2)), abs=1e-3)
    assert result.get("actuators.rotor_1.clipping.any") > 0
    assert result.get("signals.yaw_rad.peak") > 1
    assert np.abs(result.trajectory["down_m"][10_000:]).max() < 0.05


def hovering_quadrotor(**sections):
    return quadrotor(reference={}, simulation={"dt_s": 0.002, "duration_s": 8}, **sections)


@pytest.mark.parametrize(
    "upset",
    [
        {"actuators.rotor_2.faults": [{"type": "weak", "factor": 0.9, "at_s": 1}]},
        {"actuators.rotor_2.bias": -100},
        {"disturbances.moment_x_nm": 5e-4},
    ],
    ids=lambda upset: next(iter(upset)),
)
def test_a_quadrotor_stays_close_under_a_sudden_moment(upset):
    result = actsim.run(hovering_quadrotor(), upset)
    assert result.get("signals.position_error_m.max") < 0.3
    assert result.get("signals.position_error_m.final") < 0.005


@pytest.mark.parametrize("lag_s", [0.036, 0.072, 0.144])
def test_a_quadrotor_bears_noise_and_a_wrong_rotor_lag(lag_s):
    noises = dict.fromkeys(["north_m", "east_m", "down_m", "roll_rad", "pitch_rad", "yaw_rad"], 0.01)
    noises |= dict.fromkeys(["north_speed_m_s", "east_speed_m_s", "down_speed_m_s"], 0.03)
    noises |= {f"body_rate_{axis}_rad_s": 0.03 for axis in "xyz"}
    config = hovering_quadrotor(sensors={name: {"noise_std": noise} for name, noise in noises.items()})
    result = actsim.run(config, {"actuators.rotor.time_constant_s": lag_s}, fixed_controller=True)
    assert result.get("signals.position_error_m.max") < 0.02
    assert result.get("actuators.rotor_1.clipping.any") == 0


def test_a_quadrotor_rights_itself_from_upside_down():
    result = actsim.run(quadrotor(initial={"roll_rad": math.pi}, simulation={"dt_s": 0.002, "duration_s": 15}))
    assert result.get("signals.position_error_m.final") < 0.01


def test_feed_forward_follows_a_circle():
    wave = {"type": "sine", "amplitude": 1, "frequency_rad_s": 1}
    reference = {"north_m": wave, "east_m": wave | {"phase_rad": math.pi / 2}, "down_m": wave}
    result = actsim.run(quadrotor(reference=reference, simulation={"dt_s": 0.002, "duration_s": 25}))
    assert result.trajectory["position_error_m"][7500:].max() < 0.1


def test_a_hexacopter_on_five_rotors_stops_the_opposite_one():
    result = actsim.run(CONFIGS / "hexacopter-rotor-out.yaml")
    speeds = columns(result, *(f"rotor_{index}.measured" for index in range(1, 7)))[-1]
    assert speeds**2 / 553.43**2 == pytest.approx([0, 1.5, 1.5, 0, 1.5, 1.5], abs=0.01)
    assert result.get("signals.position_error_m.final") < 0.005


@pytest.mark.parametrize("name", ["hopper", "gimbal-cone", "crazyflie", "hexacopter-rotor-out", "tilt-rotor-flip"])
def test_its_own_tuning_leaves_margins(name):
    for loop in actsim.margins(CONFIGS / f"{name}.yaml").summary["loops"].values():
        assert loop["stable"]
        assert loop["gain_margin_up"] > 3
        assert loop["phase_margin_deg"] is None or loop["phase_margin_deg"] > 35


@pytest.mark.parametrize(
    ("vehicle", "sections", "words"),
    [
        (CRAZYFLIE, {"reference": {"roll_rad": 0.1}}, "reference.roll_rad.*rotors that tilt"),
        (HOPPER, {"reference": {"pitch_rad": 0.1}}, "reference.pitch_rad.*It follows x_m, altitude_m"),
        (HOPPER_3D, {"reference": {"roll_rad": 0.1}}, "It follows north_m, east_m, altitude_m"),
        (HOPPER | {"gravity_m_s2": 0}, {}, "gravity"),
        (HOPPER, {"controller": AUTOPILOT | {"yaw_bandwidth_rad_s": 1}}, "no such loop"),
        (CRAZYFLIE, {"controller": AUTOPILOT | {"gain_scheduling": False}}, "no schedule"),
        (CRAZYFLIE | {"torque_coefficient": 0}, {}, "cannot steer the yaw"),
        (CRAZYFLIE | {"rotors": [each | {"spin": 1} for each in ring(4, 0.043)]}, {}, "cannot steer the yaw"),
        (CRAZYFLIE | {"rotors": ring(8, 0.043)[:4]}, {}, "level hover"),
        (TILT_ROTOR | {"rotors": ring(2, 0.3, (0, 1))}, {}, "level hover"),
    ],
)
def test_what_it_cannot_fly_is_refused(vehicle, sections, words):
    with pytest.raises(actsim.InputError, match=words):
        actsim.validate(bare(vehicle, controller=AUTOPILOT) | sections)


def test_it_refuses_a_plant_of_the_user_s_own():
    config = actsim.load(CONFIGS / "integrator-windup.yaml").to_dict()
    with pytest.raises(actsim.InputError, match="Use lqr, pid or equations"):
        actsim.validate(config | {"controller": AUTOPILOT})
