"""Plans that a controller needs before its loop can run."""

from actsim.config.config import Config
from actsim.loop.runner import Progress
from actsim.loop.traced import Traced


def prepare(config: Config, model: Config | None = None, progress: Progress | None = None) -> Traced:
    """The traced config, ready to run: with its plan, if its controller follows one."""
    return Traced(config, model)
