"""What an experiment is: a package of five modules, found by its name.

config    `Config`, a subclass of `Settings`; its values are in conf/experiment/<name>.yaml
compute   `plan(config) -> Plan`, and the functions of its units
tables    `make_tables(config, results) -> dict[str, DataFrame]`; optionally
          `make_files(config, results) -> dict[str, bytes]`, by path within the run folder
figures   `draw(config, tables) -> Iterator[CaptionedFigure]`
claims    `check(config, tables) -> list[Claim]` and `findings(config, tables) -> list[str]`
"""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Literal

from bnnexp.runner.settings import Settings

PACKAGE = "bnnexp.experiments"


@dataclass(frozen=True)
class Experiment:
    name: str

    def module(self, part: Literal["config", "compute", "tables", "figures", "claims"]) -> ModuleType:
        """Imported on demand: only `config` is light."""
        return import_module(f"{PACKAGE}.{self.name}.{part}")

    @property
    def schema(self) -> type[Settings]:
        return self.module("config").Config

    @property
    def summary(self) -> str:
        return str(self.schema.__doc__).strip().splitlines()[0]


def experiments() -> dict[str, Experiment]:
    found = pkgutil.iter_modules(import_module(PACKAGE).__path__)
    return {module.name: Experiment(module.name) for module in found if module.ispkg}
