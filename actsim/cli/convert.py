import sys

from actsim.cli.options import ConfigArgument, JsonOption, SetOption, overrides_from
from actsim.cli.output import print_json


def convert(config: ConfigArgument, settings: SetOption = None, as_json: JsonOption = False) -> None:
    """Print any config as native YAML, in SI, with its defaults spelled out.

    \b
    Example:
      actsim convert cartpole.json > cartpole.yaml
    """
    from actsim.config.loader import load

    loaded = load(config, overrides_from(settings))
    if as_json:
        print_json(loaded.to_dict())
    else:
        sys.stdout.buffer.write(loaded.to_yaml().encode())
