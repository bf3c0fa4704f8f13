"""A loaded config, which remembers where each of its parts was written."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from actsim.config.document import Document
from actsim.errors import InputError, KeyPath, Problem
from actsim.modelling.spec import to_tree
from actsim.scenario import Scenario


@dataclass
class Origins:
    """Translating, and expanding groups and short forms, moves keys. This leads from the scenario back to the file."""

    document: Document
    moves: dict[KeyPath, KeyPath] = field(default_factory=dict)
    warnings: list[Problem] = field(default_factory=list)
    """What came up while the files were read."""

    def written_path(self, path: KeyPath) -> KeyPath:
        for length in range(len(path), 0, -1):
            if path[:length] in self.moves:
                return (*self.moves[path[:length]], *path[length:])
        return path

    def locate(self, problem: Problem) -> Problem:
        if problem.file is not None:
            return problem
        return self.document.locate(replace(problem, path=self.written_path(problem.path)))

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Problems raised inside get their file and line."""
        try:
            yield
        except InputError as error:
            located = sorted(map(self.locate, error.problems), key=lambda each: (each.file or "", each.line or 0))
            raise InputError(*located) from None


class Config:
    """A checked config, from `actsim.load`. Every function that takes a file also takes one of these."""

    def __init__(self, scenario: Scenario, origins: Origins) -> None:
        self._scenario, self._origins = scenario, origins

    @property
    def name(self) -> str:
        return self._scenario.name

    def to_dict(self) -> dict[str, Any]:
        """The native format, with defaults spelled out and references inlined. It reproduces the run."""
        tree: dict[str, Any] = to_tree(self._scenario)
        if "requirements" in tree:
            tree["requirements"] = {
                path: each[0] if len(each) == 1 else each for path, each in tree["requirements"].items()
            }
        return tree

    def to_yaml(self) -> str:
        from actsim.config.writing import to_yaml

        return to_yaml(self.to_dict())

    def __repr__(self) -> str:
        return f"<actsim.Config {self.name!r} from {self._origins.document.file}>"


def scenario_of(config: Config) -> Scenario:
    """The models are no part of the public interface, so only the package reaches them, through this."""
    return config._scenario


def origins_of(config: Config) -> Origins:
    return config._origins
