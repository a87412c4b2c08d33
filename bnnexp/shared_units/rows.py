"""The unit that fits a row, a pair of an activation and a target: its hypernetwork and all its priors."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch

from bnnexp.numerics.covariance_functions import Kernel
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.hypernet import Functions, Hypernetwork, HyperTraining, train
from bnnexp.numerics.model import Architecture
from bnnexp.numerics.priors import fitting
from bnnexp.numerics.priors.primary import Primary
from bnnexp.numerics.priors.prior import Density, Prior
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.targets import AbsoluteValues, Curves, GaussianProcess, Target, record
from bnnexp.runner.unit import Unit

FITTED = ("diagonal", "full", "low_rank", "mixture", "direct")
INTERVAL, POINTS, SIZES = (-10.0, 10.0), 50, (1, 20, 20, 1)
STEPS, SMOKE_STEPS = 1500, 30
PAPER_ROWS: dict[str, Target] = {
    "relu_rbf": GaussianProcess(Kernel("rbf")),
    "sigmoid_periodic": GaussianProcess(Kernel("periodic", lengthscale=1.0)),
    "sigmoid_rbf": GaussianProcess(Kernel("rbf")),
    "tanh_abs": AbsoluteValues(*INTERVAL),
}


@dataclass(frozen=True, eq=False)
class Row:
    """All that a row's fit depends on."""

    architecture: Architecture
    target: Target
    x: Floats  # the grid, increasing
    training: HyperTraining
    seed: int
    device: str = "cpu"
    rank: int = 30
    components: int = 5
    repeat: int = 0

    @property
    def name(self) -> str:
        return f"{self.architecture.activation}_{self.target.name}"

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
        return Functions(self.target, self.x, self.architecture, self.training.inputs == "random")


def paper_row(name: str, budget: str, seed: int, device: str) -> Row:
    """One of `PAPER_ROWS`, exactly as the experiment `warping` fits it by default."""
    architecture = Architecture(SIZES, name.split("_")[0])
    training = HyperTraining(SMOKE_STEPS if budget == "smoke" else STEPS)
    return Row(architecture, PAPER_ROWS[name], np.linspace(*INTERVAL, POINTS), training, seed, device)


def fit_row(row: Row) -> dict[str, Any]:
    """Read the result with `priors_of` and `hypernetwork_of`."""
    functions, target, rng = row.functions(), row.target.moments(row.x), row.rng("fit")
    hypernetwork, primary = train(functions, row.training, rng, row.device), functions.primary
    weights = hypernetwork.fit(functions.sample(row.distinct, rng), rng)
    if not np.isfinite(weights).all():
        raise FloatingPointError(f"the hypernetwork of {row.name} diverged; try a smaller depth or width")
    cloud = fitting.Cloud.of(weights, hypernetwork.span())
    floor = fitting.harmless_floor(primary, weights[:256], row.x, target, row.seed_for("floor"))
    diagonal = fitting.diagonal(cloud)
    # A component with a handful of members would only repeat them.
    components = max(1, min(row.components, len(weights) // 20))
    steps = row.training.steps // 2
    densities = {
        "diagonal": diagonal,
        "full": fitting.correlated(cloud, floor),
        "low_rank": fitting.correlated(cloud, floor, row.rank),
        "mixture": fitting.mixture(cloud, floor, row.rank, components, row.seed_for("mixture")),
        "direct": fitting.direct(diagonal, primary, row.x, target, steps, row.seed_for("direct"), row.device),
    }
    arrays = {f"{name}_{part}": value for name in FITTED for part, value in vars(densities[name]).items()}
    return {"hypernetwork": hypernetwork.parameters.numpy(), **arrays}


def row_unit(row: Row) -> Unit:
    size, points = row.architecture.size, len(row.x)
    seconds = 0.5 + row.training.steps * (1e-3 + 1e-7 * size * points)
    memory = 24 * size * row.draws + 4000 * points * sum(row.architecture.sizes)
    return Unit(fit_row, row, f"fit {row.name} repeat={row.repeat}", seconds, memory)


def priors_of(row: Row, fit: Mapping[str, Any]) -> dict[str, Prior]:
    """The `FITTED` priors, by name, from the result of `fit_row`."""
    primary = Primary.standardised(row.architecture, row.x, row.target.moments(row.x))
    densities = {name: Density(*(fit[f"{name}_{part.name}"] for part in fields(Density))) for name in FITTED}
    return {name: Prior(name, record(row.target), row.interval, primary, densities[name]) for name in FITTED}


def hypernetwork_of(row: Row, fit: Mapping[str, Any]) -> Hypernetwork:
    return Hypernetwork(row.functions(), torch.tensor(fit["hypernetwork"]))
