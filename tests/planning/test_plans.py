"""Plans obey the physics and the limits, and the rig follows them."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support import CONFIGS

import actsim

STATES = ["cart_position_m", "link_1_angle_rad", "cart_velocity_m_s", "link_1_omega_rad_s", "motor.measured"]
DC = {
    "type": "dc",
    "resistance_ohm": 2,
    "inductance_h": 0.0005,
    "torque_constant_nm_a": 0.03,
    "back_emf_constant_vs_rad": 0.03,
    "gear_ratio": 3,
    "wheel_radius_m": 0.02,
    "efficiency": 0.9,
    "voltage_limit_v": 24,
    "current_limit_a": 1.8,
    "rotor_inertia_kg_m2": 1e-5,
}
LINEAR = {"command_min": -4, "command_max": 10, "force_limit_n": 40}
SERVO = {"unit": "N", "position_limit": 20, "rate_limit": 50}


def textbook_rates(_, state, command):
    """A point mass on a massless rod, on the fixture's cart."""
    _, angle, speed, omega, force = state
    sine, cosine = math.sin(angle), math.cos(angle)
    push = force - 0.3 * speed + 0.15 * sine * (0.5 * omega**2 - 9.81 * cosine)
    acceleration = push / (1.0 + 0.15 * sine**2)
    return [speed, omega, acceleration, (9.81 * sine - acceleration * cosine) / 0.5, (command - force) / 0.05]


def test_the_planned_commands_give_the_planned_motion(rig):
    plan = actsim.run(rig()).plan
    states = np.column_stack([plan[name] for name in STATES])
    state = states[0]
    for row in range(400):
        state = solve_ivp(textbook_rates, (0, 0.004), state, args=(plan["motor.command"][row],), rtol=1e-9).y[:, -1]
        assert state[:4] == pytest.approx(states[row + 1, :4], abs=0.02)
    assert np.ptp(states[:400, 1]) > 1


def test_a_plan_waits_for_the_delay_and_ends_upright_with_headroom(rig):
    result = actsim.run(rig())
    plan = result.plan
    assert plan["time_s"][[0, -1]].tolist() == [0, 3]
    assert not plan["motor.command"][plan["time_s"] < 0.0199].any()
    assert [math.remainder(plan[name][-1], math.tau) for name in STATES] == pytest.approx([0] * 5, abs=1e-9)
    assert abs(plan["cart_position_m"]).max() <= 0.92 * 0.5 + 1e-3
    assert abs(plan["motor.command"]).max() <= 0.8 * 20
    assert (result.status, result.get("actuators.motor.clipping.any"), result.summary["warnings"]) == ("caught", 0, [])


def test_the_summary_agrees_with_the_plan_and_the_trajectory(rig):
    result = actsim.run(rig(), {"vehicle.links.0.tip_mass_kg": 0.18}, fixed_controller=True)
    plan, figures = result.plan, result.summary["controller"]
    errors = {name: abs(result.trajectory[name][: len(plan[name])] - plan[name]).max() for name in STATES[:2]}
    assert figures["peak_position_error_m"] == pytest.approx(errors["cart_position_m"])
    assert figures["peak_angle_error_rad"] == pytest.approx(errors["link_1_angle_rad"])
    assert errors["link_1_angle_rad"] > 1e-3
    assert figures["plan_peak_command"] == abs(plan["motor.command"]).max()
    assert figures["plan_peak_force_n"] == abs(plan["motor.measured"]).max()
    assert figures["plan_limit_share"] == pytest.approx(figures["plan_peak_command"] / 20, rel=0.02)
    assert result.get("runtime.plan_s") > 0
    assert result.status == "caught"


@pytest.mark.parametrize(
    ("motor", "column", "limit"),
    [
        (DC, "motor.current_a", 1.8),
        ({"type": "rate_limited_lag", "time_constant_s": 0, **SERVO}, "motor.rate", 50),
        ({"type": "second_order", "natural_frequency_rad_s": 30, "damping_ratio": 0.6, **SERVO}, "motor.rate", 50),
        ({"type": "force_lag", "max_force_n": 7}, "motor.measured", 7),
        (
            {"type": "transfer_function", "command_to_force": {"numerator": [0.03, -2], "denominator": [1e-3, 0.07, 1]}}
            | LINEAR,
            "motor.command",
            10,
        ),
    ],
    ids=["fast dc", "rate limiter", "second order", "no lag", "reversed and non-minimum phase"],
)
def test_each_kind_of_motor_stays_inside_a_tight_limit(rig, motor, column, limit):
    result = actsim.run(rig(motor))
    assert result.status == "caught"
    assert result.get("actuators.motor.clipping.command") == result.get("actuators.motor.clipping.output") == 0
    assert 0.3 * limit < result.get(f"signals.{column}.peak") <= limit
    assert result.get("controller.plan_limit_share") > 0.59
    assert result.get("controller.peak_angle_error_rad") < 0.02


def test_an_ideal_plan_ignores_the_motor_s_lag_and_keeps_the_margin(rig):
    quick, slow = (
        actsim.run(rig(plan_with="ideal_force", cart_margin_m=0.2), {"actuators.motor.time_constant_s": lag_s})
        for lag_s in (0.01, 0.05)
    )
    assert quick.status == slow.status == "caught"
    assert np.array_equal(quick.plan["motor.measured"], slow.plan["motor.measured"])
    assert abs(slow.plan["cart_position_m"]).max() == pytest.approx(0.3, abs=1e-3)
    assert slow.get("controller.plan_peak_command") is None


def test_the_examples_show_what_knowing_the_actuator_is_worth():
    aware, ideal = (actsim.run(CONFIGS / f"{name}.yaml") for name in ("swing-up", "swing-up-ideal-plan"))
    assert aware.passed
    assert ideal.status == "rail_violation"
    assert "plan_with: actuator" in ideal.summary["warnings"][0]
    assert aware.config.to_dict()["actuators"] == ideal.config.to_dict()["actuators"]


def test_three_links_in_the_cart_pole_format():
    links = [{"length_m": each, "tip_mass_kg": 0.1, "joint_damping_nms_rad": 0.005} for each in (0.3, 0.38, 0.45)]
    config = {
        "schema_version": 1,
        "rail": {"half_travel_m": 0.8},
        "cart": {"mass_kg": 1.2, "coulomb_friction_n": 0.1},
        "links": links,
        "motor": {"max_force_n": 60, "time_constant_s": 0.04},
        "initial": {"angles_rad": [3.14] * 3},
        "simulation": {"mode": "swingup", "dt_s": 0.004, "plan_duration_s": 4.5},
    }
    assert actsim.run(config).status == "caught"


def test_a_cart_with_coulomb_friction_does_not_run_away_after_a_push(rig):
    push = {"disturbances": {"cart_force_n": {"type": "pulse", "value": 4, "at_s": 4, "width_s": 0.1}}}
    assert actsim.run(rig(catch_extra_s=10) | push, {"vehicle.cart.coulomb_friction_n": 1.5}).status == "caught"


def test_a_reference_moves_the_cart_only_after_the_plan(rig):
    result = actsim.run(rig(catch_extra_s=6) | {"reference": {"cart_position_m": 0.2}})
    assert result.get("controller.peak_position_error_m") < 0.01
    assert result.get("signals.cart_position_m.final") == pytest.approx(0.2, abs=0.005)


def test_gentler_gains_are_used_only_with_a_warning(rig):
    result = actsim.run(rig(predict_delay=False), {"actuators.motor.command_delay_s": 0.1})
    assert result.status == "caught"
    assert "gentler gains" in result.summary["warnings"][0]
