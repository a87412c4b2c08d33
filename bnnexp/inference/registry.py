"""A method by its name: as a unit of work, and back from that unit's arrays."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from bnnexp.inference import methods
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.settings import Effort
from bnnexp.numerics.model import Model, Problem
from bnnexp.runner.unit import Arrays, Unit, computed_here


@dataclass(frozen=True)
class Method:
    name: str

    @property
    def module(self) -> str:
        return f"{methods.__name__}.{self.name}"

    def unit(self, problem: Problem, effort: Effort, seed: int) -> Unit:
        if own := getattr(import_module(self.module), "unit", None):
            return own(problem, effort, seed)
        label = f"{self.name} depth={problem.model.architecture.depth}"
        return Unit(_fit_whole, (self, problem, effort, seed), label, modules=(self.module,))

    def fit(self, problem: Problem, effort: Effort, seed: int) -> Posterior:
        """In this process."""
        return self.load(problem.model, computed_here()(self.unit(problem, effort, seed)))

    def load(self, model: Model, saved: Arrays) -> Posterior:
        return getattr(import_module(self.module), "POSTERIOR", Posterior).load(model, saved)


def _fit_whole(params: tuple[Method, Problem, Effort, int]) -> dict[str, Any]:
    method, *arguments = params
    return import_module(method.module).fit(*arguments).saved()
