"""Regression on two clusters by mean-field VI, full-covariance VI and NUTS, under one model."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.experiments.in_between.targets import CONVERGED_NATS, GRID, IN_GAP, NOISE, clusters
from bnnexp.numerics.hmc.diagnostics import diagnose
from bnnexp.numerics.hmc.network import monitored, predict, run_chain
from bnnexp.numerics.hmc.settings import Sampler, Statistics
from bnnexp.numerics.model import Architecture, Model, prior_scales
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.variational import Family, Fit, Problem, Schedule, train
from bnnexp.runner.unit import Arrays

PRIOR_GAIN = 2.0
EPOCHS = 50
VI_DRAWS = 2000
KEPT_DRAWS = 1000
MOST_WARMUP = 500


@dataclass(frozen=True)
class Regression:
    depth: int
    width: int
    activation: str
    seed: int

    @property
    def model(self) -> Model:
        architecture = Architecture((1, *[self.width] * self.depth, 1), self.activation)
        scales = tuple(PRIOR_GAIN * scale for scale in prior_scales(architecture, "fan_in"))
        return Model(architecture, "gaussian", scales, NOISE)

    @property
    def problem(self) -> Problem:
        x, y = clusters(self.seed)
        return Problem(self.model, x[:, None], y)


@dataclass(frozen=True)
class Training:
    regression: Regression
    steps: int
    repeats: int
    device: str


@dataclass(frozen=True)
class Chain:
    regression: Regression
    draws: int
    index: int

    @property
    def sampler(self) -> Sampler:
        """A long chain is thinned, so that what it stores does not grow."""
        thin = -(-self.draws // KEPT_DRAWS)
        return Sampler("nuts", min(MOST_WARMUP, self.draws // 2), self.draws // thin, thin)


def _functions(regression: Regression, weights: NDArray[np.floating]) -> NDArray[np.float32]:
    """(..., weights) -> (..., points): on the grid, and then at the data."""
    x = np.concatenate([GRID, clusters(regression.seed)[0]])
    return predict(regression.model.architecture, weights, x[:, None])[..., 0]


def summarise(functions: NDArray[np.floating], y: NDArray[np.floating]) -> dict[str, Any]:
    """Of (fits, draws, grid and data points); every result starts with the axis of fits."""
    mean, sd = functions.mean(axis=1, dtype=np.float64), functions.std(axis=1, dtype=np.float64)
    (mean_on_grid, mean_on_data), (on_grid, on_data) = (np.hsplit(a, [len(GRID)]) for a in (mean, sd))
    in_gap = on_grid[:, IN_GAP]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = in_gap.mean(axis=1) / on_data.mean(axis=1)
    return {
        "mean": mean_on_grid,
        "sd": on_grid,
        "sd_gap": in_gap.mean(axis=1),
        "sd_data": on_data.mean(axis=1),
        "sd_ratio": ratio,
        "predictive_sd_ratio": np.hypot(in_gap, NOISE).mean(axis=1) / np.hypot(on_data, NOISE).mean(axis=1),
        "rmse": np.sqrt(np.square(mean_on_data - y).mean(axis=1)),
    }


def _describe(regression: Regression, fit: Fit) -> dict[str, Any]:
    return {
        **summarise(_functions(regression, fit.sample(VI_DRAWS, seed=0).numpy()), fit.problem.y),
        "elbo": fit.elbo(VI_DRAWS, seed=1),
        "late_gain": fit.late_gain()[0],
        "converged": fit.converged(CONVERGED_NATS),
        "trace": fit.trace,
        "weight_means": fit.mean.numpy(),
    }


def fit_meanfield(job: Training) -> dict[str, Any]:
    schedule = Schedule(EPOCHS, 2e-2, 0.0, passes=job.steps // EPOCHS, samples=8, mean_epochs=1, beta2=0.99)
    seeds = [seed_from(job.regression, "meanfield", repeat) for repeat in range(job.repeats)]
    fit = train(job.regression.problem, Family("meanfield", 1e-3), schedule, seeds, device=job.device)
    return _describe(job.regression, fit)


def fit_full(job: Training, meanfield: Arrays) -> dict[str, Any]:
    """From the means of the best mean-field fit, so that the two differ by family and not by luck."""
    best = np.nan_to_num(meanfield["elbo"], nan=-np.inf).argmax()
    start = meanfield["weight_means"][best]
    problem = job.regression.problem
    # Adam shakes every entry of the factor alike, so a larger factor needs a lower rate.
    share = min(1.0, 10 / problem.size)
    schedule = Schedule(
        EPOCHS, 1e-2, 0.0, passes=job.steps // EPOCHS, samples=32, beta2=0.99, correlation_rate=share
    )
    seeds = [seed_from(job.regression, "full")]
    fit = train(problem, Family("full"), schedule, seeds, means=start, device=job.device)
    described = _describe(job.regression, fit)
    # This family contains the other, so a lower ELBO is an unfinished fit however flat its trace.
    described["converged"] &= described["elbo"] >= meanfield["elbo"][best]
    return described


def sample_chain(job: Chain) -> dict[str, Any]:
    problem = job.regression.problem
    seed = seed_from(job.regression, "chain", job.index)
    trace = run_chain(problem.model, problem.x, problem.y, job.sampler, seed)
    probes = np.concatenate([GRID[IN_GAP][5::8, None], problem.x[5::10]])
    return {
        "functions": _functions(job.regression, trace.draws),
        "monitored": monitored(problem.model, trace, probes),
        **asdict(trace.statistics),
    }


def pool_chains(regression: Regression, *chains: Arrays) -> dict[str, Any]:
    """The summary of all draws together and how they mixed, with each chain's own ratio."""
    functions, y = np.stack([chain["functions"] for chain in chains]), clusters(regression.seed)[1]
    statistics = [Statistics(*(chain[field.name].item() for field in fields(Statistics))) for chain in chains]
    diagnostics = diagnose(np.stack([chain["monitored"] for chain in chains]), statistics)
    return {
        **summarise(np.concatenate(functions)[None], y),
        "converged": np.array([diagnostics.mixed]),
        "rhat": diagnostics.rhat.max(),
        "ess": diagnostics.ess.min(),
        "warnings": " ".join(diagnostics.warnings),
        "chain_sd_ratio": summarise(functions, y)["sd_ratio"],
    }
