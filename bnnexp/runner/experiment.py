"""What an experiment is: a package of five modules, found by its name.

`config` holds `Config`, a subclass of `Settings`, whose values are in conf/experiment/<name>.yaml. The other
four follow the protocols below, and are imported on demand: only `config` is light. Two more, `answer` and
`overview`, are optional.
"""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Protocol

from bnnexp.runner.settings import Settings

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from pandas import DataFrame

    from bnnexp.claims import Claim
    from bnnexp.runner.unit import Plan, Results

PACKAGE = "bnnexp.experiments"


class ComputeModule(Protocol):
    """It may also have `check_sweep(swept keys, plans)`, which raises `UserError`."""

    def plan(self, config: Any) -> Plan: ...


class TablesModule(Protocol):
    """It may also have `make_files(config, results)`, which yields (path in the run folder, bytes)."""

    def make_tables(self, config: Any, results: Results) -> dict[str, DataFrame]: ...


class FiguresModule(Protocol):
    def draw(self, config: Any, tables: dict[str, DataFrame]) -> Iterator[Any]:
        """Each is a `report.style.CaptionedFigure`."""


class ClaimsModule(Protocol):
    def check(self, config: Any, tables: dict[str, DataFrame]) -> list[Claim]: ...

    def findings(self, config: Any, tables: dict[str, DataFrame]) -> list[str]: ...


@dataclass(frozen=True)
class Experiment:
    name: str

    def _module(self, part: str) -> Any:
        return import_module(f"{PACKAGE}.{self.name}.{part}")

    @property
    def schema(self) -> type[Settings]:
        return self._module("config").Config

    @property
    def compute(self) -> ComputeModule:
        return self._module("compute")

    @property
    def tables(self) -> TablesModule:
        return self._module("tables")

    @property
    def figures(self) -> FiguresModule:
        return self._module("figures")

    @property
    def claims(self) -> ClaimsModule:
        return self._module("claims")

    def answer(self, config: Any, tables: dict[str, DataFrame], claims: dict[str, Claim]) -> list[str]:
        """What a run found, for a newcomer: a few short paragraphs, from `answer.answer`."""
        has_one = find_spec(f"{PACKAGE}.{self.name}.answer")
        return self._module("answer").answer(config, tables, claims) if has_one else []

    @property
    def overview(self) -> Callable[..., Any] | None:
        """Its own `overview.overview(settings)`, which gives a `report.overview.Overview`."""
        return self._module("overview").overview if find_spec(f"{PACKAGE}.{self.name}.overview") else None

    @property
    def summary(self) -> str:
        return str(self.schema.__doc__).strip().splitlines()[0]


def experiments() -> dict[str, Experiment]:
    found = pkgutil.iter_modules(import_module(PACKAGE).__path__)
    return {module.name: Experiment(module.name) for module in found if module.ispkg}
