"""The multi-link cart against MuJoCo, which also supplies its energy."""

import numpy as np
import pytest
from fleet import columns

import actsim

LINKS = [
    {"length_m": 0.5, "tip_mass_kg": 0.2, "rod_mass_kg": 0.1, "rod_com_fraction": 0.4, "rod_inertia_kg_m2": 0.003},
    {"length_m": 0.3, "tip_mass_kg": 0.05, "rod_mass_kg": 0.2, "rod_com_fraction": 0.6, "rod_inertia_kg_m2": 0.001},
    {"length_m": 0.4, "tip_mass_kg": 0.1, "rod_mass_kg": 0.15, "rod_com_fraction": 0.5, "rod_inertia_kg_m2": 0.002},
]
ANGLES = [f"link_{k}_angle_rad" for k in (1, 2, 3)]
OMEGAS = [f"link_{k}_omega_rad_s" for k in (1, 2, 3)]
START_RAD = [2.0, 2.6, 3.5]


def swing(force_n, damping, dt_s=0.002, duration_s=1.5):
    vehicle = {
        "type": "cart_pendulum",
        "rail": {"half_travel_m": 100},
        "cart": {"mass_kg": 1.2, "viscous_friction_ns_m": 100 * damping},
        "links": [link | {"joint_damping_nms_rad": damping} for link in LINKS],
    }
    return actsim.run(
        {
            "vehicle": vehicle,
            "actuators": {"motor": {"type": "ideal", "unit": "N"}},
            "commands": {"motor": force_n},
            "initial": dict(zip(ANGLES, START_RAD, strict=True)),
            "simulation": {"dt_s": dt_s, "duration_s": duration_s},
        }
    )


def mujoco_model(damping):
    def mass(height_m, mass_kg, inertia):
        shape = f'mass="{mass_kg}" diaginertia="{inertia} {inertia} {inertia}"'
        return f'<body pos="0 0 {height_m}"><inertial pos="0 0 0" {shape}/></body>'

    chain, hinge_m = "", 0
    for link in LINKS:
        chain += f'<body pos="0 0 {hinge_m}"><joint axis="0 1 0" damping="{damping}"/>'
        chain += mass(link["length_m"] * link["rod_com_fraction"], link["rod_mass_kg"], link["rod_inertia_kg_m2"])
        chain += mass(hinge_m := link["length_m"], link["tip_mass_kg"], 1e-13)
    cart = f'<body><joint type="slide" axis="1 0 0" damping="{100 * damping}"/>{mass(0, 1.2, 1)}'
    options = '<option timestep="0.0002" integrator="RK4"/>'
    xml = f"<mujoco>{options}<worldbody>{cart}{chain}{'</body>' * 4}</worldbody></mujoco>"
    return pytest.importorskip("mujoco").MjModel.from_xml_string(xml)


def test_three_damped_links_against_mujoco():
    mujoco = pytest.importorskip("mujoco")
    model = mujoco_model(0.004)
    data = mujoco.MjData(model)
    data.qpos[1:], data.qfrc_applied[0] = np.diff([0, *START_RAD]), 2.0
    mujoco.mj_step(model, data, 7500)
    result = swing(2.0, 0.004)
    assert columns(result, "cart_position_m", *ANGLES)[-1] == pytest.approx(
        [data.qpos[0], *np.cumsum(data.qpos[1:])], abs=1e-5
    )
    assert columns(result, *OMEGAS)[-1] == pytest.approx(np.cumsum(data.qvel[1:]), abs=1e-4)


def test_a_free_chain_keeps_its_energy_and_momentum():
    result = swing(0.0, 0.0, duration_s=5)
    hinge_velocity, hinge_height_m = result.trajectory["cart_velocity_m_s"] + 0j, 0.0
    energy_j, momentum = 0.6 * hinge_velocity.real**2, 1.2 * hinge_velocity.real
    for link, angle, omega in zip(LINKS, columns(result, *ANGLES).T, columns(result, *OMEGAS).T, strict=True):
        energy_j = energy_j + link["rod_inertia_kg_m2"] * omega**2 / 2
        for share, mass_kg in ((link["rod_com_fraction"], link["rod_mass_kg"]), (1, link["tip_mass_kg"])):
            velocity = hinge_velocity + share * link["length_m"] * omega * np.exp(-1j * angle)
            height_m = hinge_height_m + share * link["length_m"] * np.cos(angle)
            energy_j = energy_j + mass_kg * (abs(velocity) ** 2 / 2 + 9.81 * height_m)
            momentum = momentum + mass_kg * velocity.real
        hinge_velocity, hinge_height_m = velocity, height_m
    assert np.ptp(energy_j) < 1e-5
    assert np.abs(momentum).max() < 1e-6


def test_halving_the_step_cuts_the_error_sixteenfold():
    """These steps are short enough to be taken whole, without substeps."""
    ends = [columns(swing(2.0, 0.0, dt_s, 0.5), *ANGLES)[-1] for dt_s in (0.001, 0.0005, 0.00025)]
    coarse, fine = np.linalg.norm(np.diff(ends, axis=0), axis=1)
    assert np.log2(coarse / fine) == pytest.approx(4, abs=0.3)
