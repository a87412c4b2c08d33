"""The unit that fits a case, a pair of an activation and a target: its hypernetwork and all its priors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Unit
from bnnexp.warping import densities
from bnnexp.warping.covariance_functions import PERIODIC, CovarianceFunction
from bnnexp.warping.function_prior import FunctionPrior
from bnnexp.warping.hypernetwork import Hypernetwork, HyperTraining, TargetFunctions, train
from bnnexp.warping.primary import Primary
from bnnexp.warping.processes import AbsoluteValues, Curves, GaussianProcess, Process, record
from bnnexp.warping.weight_mixture import ARRAYS, WeightMixture

FITTED = ("diagonal", "full", "low_rank", "mixture", "direct")
INTERVAL, POINTS, SIZES = (-10.0, 10.0), 50, (1, 20, 20, 1)
STEPS, SMOKE_STEPS = 1500, 30
PAPER_CASES: dict[str, Process] = {
    "relu_rbf": GaussianProcess(CovarianceFunction("rbf")),
    "sigmoid_periodic": GaussianProcess(PERIODIC),
    "sigmoid_rbf": GaussianProcess(CovarianceFunction("rbf")),
    "tanh_abs": AbsoluteValues(*INTERVAL),
}


@dataclass(frozen=True, eq=False)
class Case:
    """All that a case's fit depends on."""

    architecture: Perceptron
    target: Process
    x: Floats  # the grid, increasing
    training: HyperTraining
    seed: int
    device: str = "cpu"
    rank: int = 30
    components: int = 5
    repeat: int = 0
    diagonal_only: bool = False  # leaves out the priors that are not the paper's

    @property
    def priors(self) -> tuple[str, ...]:
        return FITTED[:1] if self.diagonal_only else FITTED

    @property
    def name(self) -> str:
        return f"{self.architecture.activation}_{self.target.name}"

    @property
    def label(self) -> str:
        width = f" width={max(self.architecture.sizes)}" if self.diagonal_only else ""
        return f"{self.name}{width} repeat={self.repeat}"

    @property
    def interval(self) -> tuple[float, float]:
        return float(self.x[0]), float(self.x[-1])

    @property
    def draws(self) -> int:
        """Functions behind a prior or a measure: so many that training, not sampling, sets the error."""
        return int(np.clip(10 * self.training.steps, 300, 4000))

    @property
    def distinct(self) -> int:
        """As many as `draws`, or as there are curves."""
        return min(len(self.target.values), self.draws) if isinstance(self.target, Curves) else self.draws

    def seed_for(self, purpose: str) -> int:
        return seed_from(self.seed, self.name, self.repeat, purpose)

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(self.seed_for(purpose))

    def functions(self) -> TargetFunctions:
        return TargetFunctions(self.target, self.x, self.architecture, self.training)


def paper_case(name: str, budget: str, seed: int, device: str) -> Case:
    """One of `PAPER_CASES`, exactly as the experiment `warping` fits it by default."""
    architecture = Perceptron(SIZES, name.split("_")[0])
    training = HyperTraining(SMOKE_STEPS if budget == "smoke" else STEPS)
    return Case(architecture, PAPER_CASES[name], np.linspace(*INTERVAL, POINTS), training, seed, device)


def _better_densities(
    case: Case, primary: Primary, weights: np.ndarray, principal: densities.PrincipalWeights
) -> dict[str, WeightMixture]:
    target, diagonal = case.target.moments(case.x), densities.diagonal(principal)
    floor = densities.harmless_floor(primary, weights[:256], case.x, target, case.seed_for("floor"))
    # A component with a handful of members would only repeat them.
    components = max(1, min(case.components, len(weights) // 20))
    steps = case.training.steps // 2
    return {
        "full": densities.correlated(principal, floor),
        "low_rank": densities.correlated(principal, floor, case.rank),
        "mixture": densities.mixture(principal, floor, case.rank, components, case.seed_for("mixture")),
        "direct": densities.direct(
            diagonal, primary, case.x, target, steps, case.seed_for("direct"), case.device
        ),
    }


def fit_case(case: Case) -> dict[str, Any]:
    """Read the result with `priors_of` and `hypernetwork_of`."""
    functions, rng = case.functions(), case.rng("fit")
    hypernetwork = train(functions, rng, case.device)
    weights = hypernetwork.fit(functions.sample(case.distinct, rng), rng)
    if not np.isfinite(weights).all():
        raise FloatingPointError(f"the hypernetwork of {case.name} diverged; try a smaller depth or width")
    principal = densities.PrincipalWeights.of(weights, hypernetwork.span())
    fitted = {"diagonal": densities.diagonal(principal)}
    if not case.diagonal_only:
        fitted |= _better_densities(case, functions.primary, weights, principal)
    arrays = {f"{name}_{part}": value for name in case.priors for part, value in vars(fitted[name]).items()}
    return {"hypernetwork": hypernetwork.parameters.numpy(), **arrays}


def case_unit(case: Case) -> Unit:
    size, points = case.architecture.size, len(case.x)
    seconds = (0.3 + case.training.steps * (6e-4 + 5e-8 * size * points)) / (2 if case.diagonal_only else 1)
    memory = 24 * size * case.draws + 4000 * points * sum(case.architecture.sizes)
    return Unit(fit_case, case, f"fit {case.label}", seconds, memory)


def priors_of(case: Case, fit: Mapping[str, Any]) -> dict[str, FunctionPrior]:
    """The case's priors, by name, from the result of `fit_case`."""
    primary, priors = case.training.primary(case.architecture, case.target, case.x), {}
    for name in case.priors:
        density = WeightMixture(*(fit[f"{name}_{part}"] for part in ARRAYS))
        priors[name] = FunctionPrior(name, record(case.target), case.interval, primary, density)
    return priors


def hypernetwork_of(case: Case, fit: Mapping[str, Any]) -> Hypernetwork:
    return Hypernetwork(case.functions(), torch.tensor(fit["hypernetwork"]))
