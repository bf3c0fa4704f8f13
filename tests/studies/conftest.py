import json

import pytest
from support import bench, step


@pytest.fixture
def servo():
    """A step of 0.01 is too small to reach the rate limit, so t63 is the delay plus 1 / bandwidth."""
    actuator = {"type": "rate_limited_lag", "bandwidth_rad_s": 40, "rate_limit": 3, "position_limit": 0.15}
    return bench(actuator, step(0.01), 0.001, 0.6, requirements={"actuators.servo.timing.t63_s": {"max": 0.04}})


@pytest.fixture
def servo_file(servo, tmp_path):
    file = tmp_path / "servo.json"
    file.write_text(json.dumps(servo))
    return file


@pytest.fixture
def unstable():
    """x' = a·x + u. LQR gives the gain a + √(a² + 3)."""
    return {
        "vehicle": {"type": "equations", "parameters": {"a": 1}, "inputs": ["u"], "derivatives": {"x": "a*x + u"}},
        "actuators": {"u": {"type": "ideal"}},
        "controller": {"type": "lqr", "state_weights": {"x": 3}, "input_weights": {"u": 1}},
        "initial": {"x": 1},
        "simulation": {"dt_s": 0.0005, "duration_s": 1},
        "requirements": {"signals.x.final": {"max": 1}},
    }
