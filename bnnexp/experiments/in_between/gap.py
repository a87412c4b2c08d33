"""Regression on two clusters by mean-field VI, full-covariance VI and NUTS, under one model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bnnexp.experiments.in_between.targets import GRID, IN_GAP, NOISE, clusters
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.inference.rounds import Rounds, Start
from bnnexp.numerics.model import Architecture, Model, Problem, WeightPrior
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Arrays

PRIOR_GAIN = 2.0
START_SD = 1e-3


@dataclass(frozen=True, eq=False)
class VariationalJob:
    rounds: Rounds
    seed: int


def gap_problem(depth: int, width: int, activation: str, seed: int) -> Problem:
    architecture, (x, y) = Architecture((1, *[width] * depth, 1), activation), clusters(seed)
    prior = WeightPrior.by_layer(architecture, "fan_in", PRIOR_GAIN)
    return Problem(Model(architecture, "gaussian", prior, NOISE), x[:, None], y)


def summarise(posterior: Posterior, problem: Problem) -> dict[str, Any]:
    """The function's `mean` and `sd` on the grid, and how its spread in the gap compares with the data's."""
    on_grid, on_data = predict(posterior, GRID[:, None]), predict(posterior, problem.x)
    sd_gap, sd_data = on_grid["spread"][IN_GAP].mean(), on_data["spread"].mean()
    return {
        "mean": on_grid["mean"][:, 0],
        "sd": on_grid["spread"][:, 0],
        "sd_gap": sd_gap,
        "sd_data": sd_data,
        "sd_ratio": sd_gap / sd_data if sd_data else np.nan,
        "predictive_sd_ratio": on_grid["sd"][IN_GAP].mean() / on_data["sd"].mean(),
        "rmse": np.sqrt(np.square(on_data["mean"][:, 0] - problem.y).mean()),
        "converged": not posterior.reason,
        "warnings": posterior.reason,
    }


def _stacked(posteriors: list[Posterior], problem: Problem) -> dict[str, Any]:
    """Each array's first axis runs over the fits. Traces differ in length, so are joined end to end."""
    fits = [
        summarise(posterior, problem)
        | {"elbo": posterior.diagnostics["elbo"], "late_gain": posterior.diagnostics["elbo_change"]}
        for posterior in posteriors
    ]
    traces = [
        (repeat, *point)
        for repeat, posterior in enumerate(posteriors)
        for point in zip(posterior.arrays["trace_steps"], posterior.arrays["trace"], strict=True)
    ]
    return {name: np.array([fit[name] for fit in fits]) for name in fits[0]} | {"traces": np.array(traces)}


def fit_meanfield(job: VariationalJob) -> dict[str, Any]:
    rounds = job.rounds
    seeds = [seed_from(job.seed, "meanfield", repeat) for repeat in range(rounds.training.restarts)]
    fits = rounds.fit_each(seeds, Start(rounds.fitted_means(seeds, rounds.first_steps // 5), START_SD))
    starts = {f"weight_{name}s": np.stack([fit.arrays[name] for fit in fits]) for name in ("mean", "sd")}
    return _stacked(fits, rounds.problem) | starts


def fit_full(job: VariationalJob, meanfield: Arrays) -> dict[str, Any]:
    """From the best mean-field fit, so that the two differ by family and not by luck."""
    best = np.nan_to_num(meanfield["elbo"], nan=-np.inf).argmax(axis=0, keepdims=True)
    start = Start(meanfield["weight_means"][best], meanfield["weight_sds"][best])
    fits = job.rounds.fit_each([seed_from(job.seed, "full")], start, meanfield["elbo"][best].item())
    return _stacked(fits, job.rounds.problem)


def assess_chains(problem: Problem, saved: Arrays) -> dict[str, Any]:
    """The summary of all draws together, as that of one fit, and each chain's counts and own ratio."""
    pooled = Posterior.load(problem.model, saved)
    summary = summarise(pooled, problem) | {name: pooled.diagnostics[name] for name in ("rhat", "ess")}
    each = [summarise(Posterior(problem.model, {"draws": draws}), problem) for draws in saved["draws"]]
    chains = {name: array for name, array in pooled.arrays.items() if array.ndim == 1}
    chains["sd_ratio"] = np.array([chain["sd_ratio"] for chain in each])
    return {name: [value] for name, value in summary.items()} | {f"chain_{k}": v for k, v in chains.items()}
