"""The JSON Schema of both config formats, for editors. It is generated from the models."""

from collections.abc import Mapping
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from actsim.actuators import ACTUATORS
from actsim.config.cartpole import CartpoleInitial, CartpoleLqr, CartpoleSimulation
from actsim.controllers import CONTROLLERS
from actsim.modelling.spec import Spec
from actsim.scenario import Scenario
from actsim.signals import SIGNALS
from actsim.vehicles import VEHICLES

_FAMILIES: dict[str, Mapping[str, type[Spec]]] = {
    "Actuator": ACTUATORS,
    "Vehicle": VEHICLES,
    "Controller": CONTROLLERS,
    "Signal": SIGNALS,
}


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _ref(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}


def _one_of_types(specs: Mapping[str, type[Spec]]) -> dict[str, Any]:
    """`if` and `then` let an editor complete and check the keys of the chosen type alone."""
    cases = [
        {"if": {"properties": {"type": {"const": name}}, "required": ["type"]}, "then": _ref(spec.__name__)}
        for name, spec in specs.items()
    ]
    return {"type": "object", "properties": {"type": {"enum": list(specs)}}, "required": ["type"], "allOf": cases}


def schema() -> dict[str, Any]:
    """The JSON Schema of a config. It checks keys, types and ranges; `validate` checks the rest."""
    specs: list[Any] = [Scenario, CartpoleInitial, CartpoleSimulation, CartpoleLqr]
    specs += [spec for family in _FAMILIES.values() for spec in family.values()]
    _, generated = models_json_schema([(spec, "validation") for spec in specs], schema_generator=_WithoutTitles)
    definitions = generated["$defs"] | {name: _one_of_types(family) for name, family in _FAMILIES.items()}
    _add_short_forms(definitions)
    definitions["CartpoleFile"] = _cartpole_file(definitions)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "actsim config",
        "if": {"required": ["motor"]},
        "then": _ref("CartpoleFile"),
        "else": _ref("Scenario"),
        "$defs": definitions,
    }


def _add_short_forms(definitions: dict[str, Any]) -> None:
    definitions["Signal"] = {
        "if": {"type": "object"},
        "then": definitions["Signal"],
        "else": {"type": ["number", "string"]},
    }
    root = definitions["Scenario"]["properties"]
    root["requirements"]["additionalProperties"] = {
        "anyOf": [_ref("Requirement"), {"type": "array", "items": _ref("Requirement")}]
    }
    by_reference = {
        "file": {"type": "string", "description": "A config whose actuator this is. Keys beside it override."},
        "actuator": {"type": "string", "description": "Which of that file's actuators, if it has several."},
    }
    root["actuators"]["additionalProperties"] = {
        "if": {"required": ["file"]},
        "then": {"properties": by_reference},
        "else": _ref("Actuator"),
    }
    # Such an entry may only add keys to its group.
    root["actuators"]["patternProperties"] = {r"^(rotor|tilt)_\d+$": {"type": "object"}}
    for name in ("B_command", "B_velocity", "C_force"):
        field = definitions["StateSpaceActuator"]["properties"][name]
        definitions["StateSpaceActuator"]["properties"][name] = {
            "type": ["array", "null"],
            "description": field["description"],
        }


def _cartpole_file(definitions: dict[str, Any]) -> dict[str, Any]:
    root, vehicle = definitions["Scenario"]["properties"], definitions["CartPendulum"]["properties"]
    properties = {name: root[name] for name in ("schema_version", "name", "requirements")}
    properties |= {name: each for name, each in vehicle.items() if name != "type"}
    properties |= {name: _ref(f"Cartpole{name.title()}") for name in ("initial", "simulation", "lqr")}
    properties["motor"] = {"if": {"required": ["type"]}, "then": _ref("Actuator"), "else": _ref("ForceLag")}
    required = ["schema_version", "rail", "cart", "links", "motor", "initial", "simulation"]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
