"""The unit that fits a row, a pair of an activation and a target: its hypernetwork and all its priors."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.weight_mixture import WeightMixture
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.warping import fitting
from bnnexp.numerics.warping.covariance_functions import Kernel
from bnnexp.numerics.warping.function_prior import FunctionPrior
from bnnexp.numerics.warping.hypernet import Functions, Hypernetwork, HyperTraining, train
from bnnexp.numerics.warping.primary import Primary
from bnnexp.numerics.warping.processes import AbsoluteValues, Curves, GaussianProcess, Process, record
from bnnexp.runner.unit import Unit

FITTED = ("diagonal", "full", "low_rank", "mixture", "direct")
INTERVAL, POINTS, SIZES = (-10.0, 10.0), 50, (1, 20, 20, 1)
STEPS, SMOKE_STEPS = 1500, 30
PAPER_ROWS: dict[str, Process] = {
    "relu_rbf": GaussianProcess(Kernel("rbf")),
    "sigmoid_periodic": GaussianProcess(Kernel("periodic", lengthscale=1.0)),
    "sigmoid_rbf": GaussianProcess(Kernel("rbf")),
    "tanh_abs": AbsoluteValues(*INTERVAL),
}


@dataclass(frozen=True, eq=False)
class Row:
    """All that a row's fit depends on."""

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

    def functions(self) -> Functions:
        return Functions(self.target, self.x, self.architecture, self.training)


def paper_row(name: str, budget: str, seed: int, device: str) -> Row:
    """One of `PAPER_ROWS`, exactly as the experiment `warping` fits it by default."""
    architecture = Perceptron(SIZES, name.split("_")[0])
    training = HyperTraining(SMOKE_STEPS if budget == "smoke" else STEPS)
    return Row(architecture, PAPER_ROWS[name], np.linspace(*INTERVAL, POINTS), training, seed, device)


def _better_densities(
    row: Row, primary: Primary, weights: np.ndarray, cloud: fitting.Cloud
) -> dict[str, WeightMixture]:
    target, diagonal = row.target.moments(row.x), fitting.diagonal(cloud)
    floor = fitting.harmless_floor(primary, weights[:256], row.x, target, row.seed_for("floor"))
    # A component with a handful of members would only repeat them.
    components = max(1, min(row.components, len(weights) // 20))
    steps = row.training.steps // 2
    return {
        "full": fitting.correlated(cloud, floor),
        "low_rank": fitting.correlated(cloud, floor, row.rank),
        "mixture": fitting.mixture(cloud, floor, row.rank, components, row.seed_for("mixture")),
        "direct": fitting.direct(diagonal, primary, row.x, target, steps, row.seed_for("direct"), row.device),
    }


def fit_row(row: Row) -> dict[str, Any]:
    """Read the result with `priors_of` and `hypernetwork_of`."""
    functions, rng = row.functions(), row.rng("fit")
    hypernetwork = train(functions, rng, row.device)
    weights = hypernetwork.fit(functions.sample(row.distinct, rng), rng)
    if not np.isfinite(weights).all():
        raise FloatingPointError(f"the hypernetwork of {row.name} diverged; try a smaller depth or width")
    cloud = fitting.Cloud.of(weights, hypernetwork.span())
    densities = {"diagonal": fitting.diagonal(cloud)}
    if not row.diagonal_only:
        densities |= _better_densities(row, functions.primary, weights, cloud)
    arrays = {f"{name}_{part}": value for name in row.priors for part, value in vars(densities[name]).items()}
    return {"hypernetwork": hypernetwork.parameters.numpy(), **arrays}


def row_unit(row: Row) -> Unit:
    size, points = row.architecture.size, len(row.x)
    seconds = (0.3 + row.training.steps * (6e-4 + 5e-8 * size * points)) / (2 if row.diagonal_only else 1)
    memory = 24 * size * row.draws + 4000 * points * sum(row.architecture.sizes)
    return Unit(fit_row, row, f"fit {row.label}", seconds, memory)


def priors_of(row: Row, fit: Mapping[str, Any]) -> dict[str, FunctionPrior]:
    """The row's priors, by name, from the result of `fit_row`."""
    primary, names = row.training.primary(row.architecture, row.target, row.x), row.priors
    densities = {
        name: WeightMixture(*(fit[f"{name}_{part.name}"] for part in fields(WeightMixture))) for name in names
    }
    return {
        name: FunctionPrior(name, record(row.target), row.interval, primary, densities[name])
        for name in names
    }


def hypernetwork_of(row: Row, fit: Mapping[str, Any]) -> Hypernetwork:
    return Hypernetwork(row.functions(), torch.tensor(fit["hypernetwork"]))
