"""Does the loop work with the actuator that you can really buy?

The names here are the public interface; the modules behind them are private. Each is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from actsim.version import VERSION

if TYPE_CHECKING:
    from actsim.config.config import Config as Config
    from actsim.config.examples import example as example
    from actsim.config.examples import examples as examples
    from actsim.config.loader import load as load
    from actsim.config.schema import schema as schema
    from actsim.errors import InputError as InputError
    from actsim.results.result import Result as Result
    from actsim.results.result import run as run
    from actsim.results.result import validate as validate

__version__ = VERSION
_HOMES = {
    "Config": "config.config",
    "InputError": "errors",
    "Result": "results.result",
    "Simulator": "outside.simulator",
    "Snapshot": "outside.snapshot",
    "bode": "analysis.bode",
    "fit": "identify.fit",
    "fit_static": "identify.static",
    "linearize": "analysis.linearization",
    "margins": "analysis.margins",
    "plot": "plots.plot",
    "replay": "identify.replay",
    "report": "reports.report",
    "size": "studies.size",
    "step": "analysis.step",
    "sweep": "studies.sweep",
    "example": "config.examples",
    "examples": "config.examples",
    "load": "config.loader",
    "run": "results.result",
    "schema": "config.schema",
    "validate": "results.result",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'actsim' has no attribute {name!r}")
    return getattr(import_module(f"actsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
