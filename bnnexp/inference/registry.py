"""A method by its name: as a unit of work, and back from that unit's arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from bnnexp.inference import from_draws, methods
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.settings import Budget
from bnnexp.numerics.model import Model
from bnnexp.numerics.target import Target
from bnnexp.numerics.torch_settings import standard_torch
from bnnexp.runner.parallel import computed_by
from bnnexp.runner.unit import Arrays, Unit, computed_here


@dataclass(frozen=True)
class Method:
    name: str

    @property
    def module(self) -> str:
        return f"{methods.__name__}.{self.name}"

    def _declared(self, name: str, default: Any = None) -> Any:
        return getattr(import_module(self.module), name, default)

    @property
    def prior(self) -> str:
        """A mode would shrink a learned scale to nothing, and exact chains seldom mix under one."""
        return self._declared("PRIOR", "fan_in")

    @property
    def noise(self) -> str | None:
        return self._declared("NOISE", "mixture")

    def suited_to(self, target: Target) -> tuple["Method | None", str]:
        """This method, its stand-in or none; and a sentence on why, unless it is this one."""
        if target.model.prior.is_mixture and self.name not in (REFERENCE, CONTROL):
            return (
                None,
                f"The method {self.name} cannot weigh the components of a mixture prior, as NUTS can.",
            )
        if not (obstacle := self._declared("obstacle", lambda target: "")(target)):
            return self, ""
        sentence = f"The method {self.name} {obstacle}."
        if not (name := self._declared("STAND_IN")):
            return None, sentence
        other, why_not = Method(name).suited_to(target)
        return other, f"{sentence} {why_not or f'{name} takes its place.'}"

    def thinned(self, posterior: Posterior) -> Posterior:
        return self._declared("thinned", lambda whole: whole)(posterior)

    def unit(self, target: Target, budget: Budget, seed: int) -> Unit:
        if own := self._declared("unit"):
            return own(target, budget, seed)
        return Unit(
            _fit_whole, (self, target, budget, seed), f"{self.name} {target.label}", modules=(self.module,)
        )

    def unit_with_draws(self, target: Target, budget: Budget, seed: int, reference: Unit) -> Unit:
        """A variational family also starts from the draws of `reference`, and keeps its best ELBO."""
        usual, rounds = self.unit(target, budget, seed), self._declared("ROUNDS")
        return from_draws.unit(rounds(target, budget.training), seed, usual, reference) if rounds else usual

    @standard_torch()
    def fit(self, target: Target, budget: Budget, seed: int, jobs: int = 1) -> Posterior:
        """In this process, or with the help of so many."""
        unit = self.unit(target, budget, seed)
        return self.load(target.model, computed_here()(unit) if jobs == 1 else computed_by(jobs, unit))

    @standard_torch()
    def fit_each(
        self, target: Target, budget: Budget, seeds: Sequence[int], starts: Sequence[Posterior] = ()
    ) -> list[Posterior]:
        """`fit` for each seed, and for its own data if the target has several sets.

        A method that starts from mean-field's fits takes them from `starts`, if the caller has them already.
        """
        if own := self._declared("fit_each"):
            return own(target, budget, seeds, starts)
        return [self.fit(target.of_fits(index), budget, seed) for index, seed in enumerate(seeds)]

    def load(self, model: Model, saved: Arrays) -> Posterior:
        return self._declared("POSTERIOR", Posterior).load(model, saved)


def _fit_whole(params: tuple[Method, Target, Budget, int]) -> dict[str, Any]:
    method, *arguments = params
    return import_module(method.module).fit(*arguments).saved()
