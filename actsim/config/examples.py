"""The example configs that ship with the package."""

from pathlib import Path

from actsim.errors import InputError, shown, suggest


def _files() -> dict[str, Path]:
    """A wheel holds them in the package; a checkout, beside it."""
    package = Path(__file__).parents[1]
    folder = package / "examples" if (package / "examples").is_dir() else package.parent / "configs"
    return {file.stem: file for file in sorted(folder.glob("*.yaml"), key=lambda file: file.stem)}


def examples() -> dict[str, str]:
    """What each example shows, by its name."""
    return {name: file.read_text("utf-8").partition("\n")[0].lstrip("# ") for name, file in _files().items()}


def example(name: str) -> str:
    """The text of an example config."""
    files, stem = _files(), name.removesuffix(".yaml").replace("_", "-")
    if stem not in files:
        raise InputError(f"there is no example {shown(name)}. {suggest(stem, files, most_listed=100)}")
    return files[stem].read_text("utf-8")
