from actsim.cli.output import print_json


def schema() -> None:
    """Print the JSON Schema of a config, for an editor to complete and check keys.

    \b
    Example:
      actsim schema > actsim.schema.json
    """
    from actsim.config import schema

    print_json(schema.schema())
