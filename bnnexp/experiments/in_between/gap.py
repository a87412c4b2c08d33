"""Regression on two clusters by mean-field VI, full-covariance VI and NUTS, under one model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnnexp.data.gap import GRID, IN_GAP
from bnnexp.experiments.in_between.targets import NOISE, gap_data
from bnnexp.inference.methods import full, meanfield
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.inference.settings import Budget, Training
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Arrays

PRIOR_GAIN = 2.0
RESTARTS = 2  # one from each of mean-field's two kinds of start


@dataclass(frozen=True, eq=False)
class VariationalJob:
    target: Target
    training: Training
    seeds: tuple[int, ...]  # one for each repeat


def gap_target(depth: int, width: int, activation: str, seed: int) -> Target:
    network, (x, y) = Perceptron((1, *[width] * depth, 1), activation), gap_data(seed)
    prior = GaussianPrior.by_layer(network, "fan_in", PRIOR_GAIN)
    return Target(Model(network, FixedNoise(NOISE), prior), x[:, None], y)


def summarise(posterior: Posterior, target: Target) -> dict[str, Any]:
    """The function's `mean` and `sd` on the grid, and how its spread in the gap compares with the data's."""
    on_grid, on_data = predict(posterior, GRID[:, None]), predict(posterior, target.x)
    sd_gap, sd_data = on_grid["spread"][IN_GAP].mean(), on_data["spread"].mean()
    return {
        "mean": on_grid["mean"][:, 0],
        "sd": on_grid["spread"][:, 0],
        "sd_gap": sd_gap,
        "sd_data": sd_data,
        "sd_ratio": sd_gap / sd_data if sd_data else np.nan,
        "predictive_sd_ratio": on_grid["sd"][IN_GAP].mean() / on_data["sd"].mean(),
        "rmse": np.sqrt(np.square(on_data["mean"][:, 0] - target.y).mean()),
        "converged": not posterior.reason,
        "warnings": posterior.reason,
    }


def _stacked(posteriors: list[Posterior], target: Target) -> dict[str, Any]:
    """Each array's first axis runs over the fits. Traces differ in length, so are joined end to end."""
    fits = [
        summarise(posterior, target)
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
    """With the repeat of the best ELBO behind `best_`, as a saved posterior."""
    fits = meanfield.fit_each(job.target, Budget(training=job.training), job.seeds)
    best = max(fits, key=lambda fit: np.nan_to_num(fit.diagnostics["elbo"], nan=-np.inf))
    start = replace(best, arrays={"restarts": best.arrays["restarts"][:1]}).saved()
    return _stacked(fits, job.target) | {f"best_{name}": array for name, array in start.items()}


def fit_full(job: VariationalJob, diagonal: Arrays) -> dict[str, Any]:
    """From the best mean-field fit, so that the two differ by family and not by luck."""
    saved = {
        name.removeprefix("best_"): array for name, array in diagonal.items() if name.startswith("best_")
    }
    start = Posterior.load(job.target.model, saved)
    return _stacked(full.fit_each(job.target, Budget(training=job.training), job.seeds, [start]), job.target)


def assess_chains(target: Target, saved: Arrays) -> dict[str, Any]:
    """The summary of all draws together, as that of one fit, and each chain's counts and own ratio."""
    pooled = Posterior.load(target.model, saved)
    summary = summarise(pooled, target) | {name: pooled.diagnostics[name] for name in ("rhat", "ess")}
    each = [summarise(Posterior(target.model, {"draws": draws}), target) for draws in saved["draws"]]
    chains = {name: array for name, array in pooled.arrays.items() if array.ndim == 1}
    chains["sd_ratio"] = np.array([chain["sd_ratio"] for chain in each])
    return {name: [value] for name, value in summary.items()} | {f"chain_{k}": v for k, v in chains.items()}
