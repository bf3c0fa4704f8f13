"""Cart-pole files give zcartpole's trajectories. It is run as a black box."""

import numpy as np
import pytest
import zcartpole

import actsim

LINEAR = {"command_min": -9, "command_max": 11, "force_limit_n": 30, "tracking_horizon_s": 0.02}
MOTORS = {
    "no lag": {"max_force_n": 6},
    "force_lag": {"max_force_n": 25, "time_constant_s": 0.03},
    "dc": {
        "type": "dc",
        "resistance_ohm": 2.2,
        "inductance_h": 0.02,
        "torque_constant_nm_a": 0.03,
        "back_emf_constant_vs_rad": 0.032,
        "gear_ratio": 3,
        "wheel_radius_m": 0.015,
        "efficiency": 0.8,
        "voltage_limit_v": 10,
        "current_limit_a": 3,
        "current_loop_gain_ohm": 1.5,
        "rotor_inertia_kg_m2": 2e-6,
    },
    "identified_first_order": LINEAR
    | {"type": "identified_first_order", "gain_n_per_command": -3, "time_constant_s": 0.04, "velocity_gain_ns_m": -4},
    "transfer_function": LINEAR
    | {
        "type": "transfer_function",
        "command_to_force": {"numerator": [0.01, 3], "denominator": [2e-4, 0.03, 1]},
        "velocity_to_force": {"numerator": [-0.02, -3], "denominator": [0.02, 1]},
    },
    "state_space": LINEAR
    | {
        "type": "state_space",
        "A": [[-60, 15], [-10, -40]],
        "B_command": [150, 20],
        "B_velocity": [-30, -5],
        "C_force": [1, 0.5],
        "D_command": 0.3,
        "D_velocity": -0.5,
    },
}
STARTS = {
    "dc": {"motor_current_a": 0.7},
    "transfer_function": {"actuator_state": [1e-3, -1e-4, 0.01]},
    "state_space": {"actuator_state": [1, -2]},
}
COLUMNS = {"cart_position_m": ("cart_position_m", 1e-4), "link_1_angle_rad": ("link_1_angle_rad", 1e-4)}
COLUMNS |= {"motor.measured": ("applied_force_n", 0.03)}


def rig(motor, link_count, predicts, random):
    links = [
        {
            "length_m": float(random.uniform(0.3, 0.45) + 0.15 * index),
            "tip_mass_kg": float(random.uniform(0.05, 0.15)),
            "rod_mass_kg": float(random.uniform(0, 0.1)),
            "rod_com_fraction": float(random.uniform(0.4, 0.6)),
            "joint_damping_nms_rad": 0.002,
        }
        for index in range(link_count)
    ]
    return {
        "schema_version": 1,
        "rail": {"half_travel_m": 1},
        "cart": {
            "mass_kg": float(random.uniform(0.8, 1.4)),
            "viscous_friction_ns_m": 0.3,
            "coulomb_friction_n": 0.1,
            "coulomb_smoothing_speed_m_s": 0.1,
        },
        "links": links,
        "motor": MOTORS[motor] | {"command_delay_s": 0.004},
        "initial": {"angles_rad": [0.1 / link_count**2] * link_count, "cart_velocity_m_s": 0.02}
        | STARTS.get(motor, {}),
        "simulation": {
            "mode": "balance",
            "dt_s": 0.001,
            "duration_s": 1,
            "predict_delay": predicts,
            "math_backend": "python",
        },
    }


@pytest.mark.parametrize(
    ("motor", "link_count", "predicts"),
    [(name, 1 + index % 2, index % 3 > 0) for index, name in enumerate(MOTORS)] + [("force_lag", 3, True)],
)
def test_the_same_file_gives_the_same_trajectory(motor, link_count, predicts, tmp_path):
    config = rig(motor, link_count, predicts, np.random.default_rng(link_count))
    zcartpole.run_system(zcartpole.SystemConfig.from_dict(config), tmp_path / "peer")
    theirs = np.genfromtxt(tmp_path / "peer" / "trajectory.csv", delimiter=",", names=True)
    ours = actsim.run(config).trajectory
    for name, (their_name, tolerance) in COLUMNS.items():
        np.testing.assert_allclose(ours[name], theirs[their_name], atol=tolerance, err_msg=name)
