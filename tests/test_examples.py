import pytest
import yaml
from support import CONFIGS

import actsim
from actsim.actuators import ACTUATORS


@pytest.mark.parametrize("name", actsim.examples())
def test_an_example_does_what_its_comment_says(name):
    text = actsim.example(name)
    opening = " ".join(line.lstrip("# ") for line in text.splitlines() if line.startswith("#"))
    result = actsim.run(CONFIGS / f"{name}.yaml")
    assert text.startswith("# ")
    assert result.summary["requirements"]
    assert not (result.passed and result.summary["warnings"])
    assert result.passed == ("fails on purpose" not in opening.lower()), result.summary["explanation"]
    assert actsim.load(yaml.safe_load(result.config.to_yaml())).to_dict() == result.config.to_dict()


def test_every_actuator_type_has_an_example():
    configs = [actsim.load(file).to_dict() for file in CONFIGS.glob("*.yaml")]
    assert {each["type"] for config in configs for each in config["actuators"].values()} == set(ACTUATORS)


def test_the_hobby_servo_hunts_because_of_its_backlash_and_deadband():
    mended = {"actuators.servo.backlash": 0, "actuators.servo.error_deadband": 0}
    assert actsim.run(CONFIGS / "hobby-servo.yaml", mended).passed


def test_the_wheel_is_full_when_it_has_taken_up_the_disturbance_s_impulse():
    first_clip_s = actsim.run(CONFIGS / "reaction-wheel.yaml").get("actuators.wheel.timing.first_clip_s")
    assert first_clip_s == pytest.approx(0.015 / 1e-4, abs=0.1)
