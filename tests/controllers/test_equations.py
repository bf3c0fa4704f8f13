"""The user's own control law, and their own actuator under a model-based one."""

import numpy as np
import pytest
from scipy import signal

import actsim


def own_law(actuator=None, dt_s=0.0005, **controller):
    return {
        "vehicle": {"type": "equations", "inputs": ["u"], "derivatives": {"x": "u"}},
        "actuators": {"u": actuator or {"type": "ideal"}},
        "controller": {"type": "equations", **controller},
        "reference": {"x": 1},
        "simulation": {"dt_s": dt_s, "duration_s": 4},
    }


def test_a_law_with_a_state_drives_an_actuator_with_its_own_equations():
    actuator = {"type": "equations", "parameters": {"lag": 0.1}, "derivatives": {"y": "(2 * command - y) / lag"}}
    law = {
        "parameters": {"kp": 2, "ki": 3},
        "outputs": {"error": "reference.x - x"},
        "derivatives": {"area": "error"},
        "commands": {"u": "kp * error + ki * area"},
    }
    trajectory = actsim.run(own_law(actuator, **law)).trajectory
    expected = signal.step(([4, 6], [0.1, 1, 4, 6]), T=trajectory["time_s"][::20])[1]
    assert trajectory["x"][::20] == pytest.approx(expected, abs=3e-3)


@pytest.mark.parametrize("rate_per_s", [1, 300])
def test_its_states_are_integrated_whatever_their_speed(rate_per_s):
    law = {"derivatives": {"z": f"-{rate_per_s} * z"}, "initial_state": {"z": 2}, "commands": {"u": "z + t"}}
    trajectory = actsim.run(own_law(dt_s=0.01, **law)).trajectory
    time_s = trajectory["time_s"]
    assert trajectory["u.demand"] == pytest.approx(2 * np.exp(-rate_per_s * time_s) + time_s, abs=1e-4)


def test_a_drive_law_inverts_a_nonlinear_actuator_for_lqr():
    cubic = {"type": "equations", "outputs": {"y": "command^3"}}
    config = own_law(cubic) | {"controller": {"type": "lqr", "state_weights": {"x": 4}}}
    with pytest.raises(actsim.InputError, match="Give a drive_law"):
        actsim.validate(config)
    trajectory = actsim.run(config, {"actuators.u.drive_law": "sign(request) * abs(request)^(1/3)"}).trajectory
    assert trajectory["x"] == pytest.approx(1 - np.exp(-2 * trajectory["time_s"]), abs=1e-3)


@pytest.mark.parametrize(
    ("law", "words"),
    [
        ({"commands": {"v": "1"}}, "no actuator 'v'"),
        ({"commands": {"u": "reference.y"}}, "Unknown name 'reference.y'"),
        ({"parameters": {"x": 1}}, "also a signal"),
        ({"initial_state": {"z": 1}}, "no state 'z'"),
        ({"derivatives": {"z": "-1e6 * z"}}, "Slow it, or lower dt_s"),
    ],
)
def test_bad_input_is_named(law, words):
    with pytest.raises(actsim.InputError, match=words):
        actsim.validate(own_law(**{"commands": {"u": "1"}} | law))
