"""The units of the regression on two clusters: batches of variational fits, and each chain's own spread."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnnexp.comparison.assessment import Assessment
from bnnexp.inference.methods import full, meanfield
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.regions import Regions
from bnnexp.inference.rounds import negated
from bnnexp.inference.settings import Budget, Training
from bnnexp.numerics.model import Model
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Arrays


@dataclass(frozen=True, eq=False)
class VariationalJob:
    target: Target
    regions: Regions
    training: Training
    seeds: tuple[int, ...]  # one for each repeat


def _with_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """Those whose names have it, without it."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def saved_together(posteriors: Sequence[Posterior], regions: Regions) -> dict[str, Any]:
    """Their assessments, as one unit's result."""
    arrays: dict[str, Any] = {"count": len(posteriors)}
    for number, posterior in enumerate(posteriors):
        arrays |= {f"{number}.{name}": own for name, own in Assessment.of(posterior, regions).saved().items()}
    return arrays


def loaded_together(model: Model, arrays: Arrays) -> list[Assessment]:
    return [
        Assessment.load(model, _with_prefix(f"{number}.", arrays)) for number in range(int(arrays["count"]))
    ]


def _with_traces(fits: Sequence[Posterior], regions: Regions) -> dict[str, Any]:
    """Traces differ in length, so they are joined end to end."""
    traces = [
        (repeat, *point)
        for repeat, fit in enumerate(fits)
        for point in zip(fit.arrays["trace_steps"], fit.arrays["trace"], strict=True)
    ]
    return saved_together(fits, regions) | {"traces": np.array(traces)}


def fit_meanfield(job: VariationalJob) -> dict[str, Any]:
    """With the repeat of the best ELBO as a saved posterior, under the prefix `best.`."""
    fits = meanfield.fit_each(job.target, Budget(training=job.training), job.seeds)
    best = min(fits, key=lambda fit: negated(fit.diagnostics["elbo"]))
    start = replace(best, arrays={"restarts": best.arrays["restarts"][:1]}).saved()
    return _with_traces(fits, job.regions) | {f"best.{name}": array for name, array in start.items()}


def fit_full(job: VariationalJob, diagonal: Arrays) -> dict[str, Any]:
    """From the best mean-field fit, so that the two differ by family and not by luck."""
    start = Posterior.load(job.target.model, _with_prefix("best.", diagonal))
    return _with_traces(
        full.fit_each(job.target, Budget(training=job.training), job.seeds, [start]), job.regions
    )


def assess_each_chain(params: tuple[Model, Regions], saved: Arrays) -> dict[str, Any]:
    model, regions = params
    return saved_together([Posterior(model, {"draws": draws}) for draws in saved["draws"]], regions)
