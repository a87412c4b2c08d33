"""The unit: a pair of a prior and an inference, conditioned on points and set against the exact GP."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from bnnexp.experiments.prior_transfer import measures
from bnnexp.experiments.prior_transfer.measures import exact_prediction
from bnnexp.experiments.prior_transfer.points import Points, draw_points
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Budget, Sampling, Training
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prediction import Prediction
from bnnexp.numerics.scaling import Scaling
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Arrays
from bnnexp.warping.cases import Case, priors_of
from bnnexp.warping.function_prior import FunctionPrior
from bnnexp.warping.primary import Primary
from bnnexp.warping.processes import GaussianProcess

GRID_POINTS, WATCHED_POINTS = 100, 12
CHAINS = 2


@dataclass(frozen=True, eq=False)
class TestedPrior:
    """One prior for a GP: saved, or still to be fitted with its case."""

    source: FunctionPrior | Case
    prior: str
    target: GaussianProcess
    architecture: Perceptron
    coordinates: int  # of z

    @property
    def case(self) -> str:
        return f"{self.architecture.activation}_{self.target.name}"

    @property
    def grid(self) -> Floats:
        return np.linspace(*self.source.interval, GRID_POINTS)


@dataclass(frozen=True, eq=False)
class Transfer:
    tested: TestedPrior
    inferences: tuple[str, ...]  # nuts alone, or those of VI, which share their mean-field fit
    budget: Training | int  # of VI, or the draws of a chain
    data: Points | int  # the user's points, or how many to draw
    noise: float
    repeats: tuple[int, ...]
    seed: int


def _condition(job: Transfer, prior: FunctionPrior, data: Sequence[Points]) -> dict[str, list[Posterior]]:
    """By inference, a posterior for each repeat's points."""
    primary, tested = prior.primary, job.tested
    model = Model(primary.architecture, FixedNoise(job.noise / primary.y_scale), prior.density.as_prior())
    x, y = np.stack([points.x for points in data]), np.stack([points.y for points in data])
    target = Target(model, primary.inputs(x), (y - primary.y_centre) / primary.y_scale)
    seeds = [seed_from(job.seed, tested.case, tested.prior, repeat) for repeat in job.repeats]
    if isinstance(job.budget, Training):
        budget = Budget(training=job.budget)
    else:
        watched = primary.inputs(np.linspace(*prior.interval, WATCHED_POINTS))
        budget = Budget(Sampling(CHAINS, max(20, job.budget // 2), job.budget, watched))
    found: dict[str, list[Posterior]] = {}
    for inference in job.inferences:
        found[inference] = Method(inference).fit_each(target, budget, seeds, next(iter(found.values()), ()))
    return found


def _band(posterior: Posterior, primary: Primary, x: Floats) -> Prediction:
    return predict(posterior, primary.inputs(x), scaling=Scaling(primary.y_centre, primary.y_scale))


def _data(job: Transfer, repeat: int) -> tuple[Points, Points, Points]:
    """The points to condition on; and, for the held-out measures, those to condition on and to predict."""
    rng = np.random.default_rng(seed_from(job.seed, "points", repeat))
    if isinstance(job.data, int):
        given, unseen = draw_points(job.tested.target, job.data, job.tested.grid, job.noise, rng)
        return given, given, unseen
    return job.data, *job.data.split(rng)


def transfer(job: Transfer, fit: Arrays | None = None) -> dict[str, Any]:
    """Every array's first axis runs over the job's inferences, and within each over its repeats."""
    tested, noise = job.tested, job.noise
    source, target, grid = tested.source, tested.target, tested.grid
    prior = priors_of(source, fit or {})[tested.prior] if isinstance(source, Case) else source
    whole, seen, unseen = zip(*(_data(job, repeat) for repeat in job.repeats), strict=True)
    posteriors = partial = _condition(job, prior, whole)
    if seen[0] is not whole[0] and len(seen[0]):
        partial = _condition(job, prior, seen)

    records = []
    for inference, index in product(job.inferences, range(len(job.repeats))):
        posterior, without = posteriors[inference][index], partial[inference][index]
        data, test, found = whole[index], unseen[index], posterior.diagnostics
        band, exact = _band(posterior, prior.primary, grid), exact_prediction(target, data, noise, grid)
        scores = exact_scores = (math.nan, math.nan)
        if len(seen[index]):
            predicted = _band(without, prior.primary, test.x)
            scores = measures.held_out(predicted, test.y, noise)
            exact_scores = measures.held_out(
                exact_prediction(target, seen[index], noise, test.x), test.y, noise
            )
        names = "log_density", "coverage", "exact_log_density", "exact_coverage"
        records.append(
            {"inference": inference, "repeat": job.repeats[index]}
            | measures.agreement(band, exact, measures.target_sd(target, grid))
            | dict(zip(names, (*scores, *exact_scores), strict=True))
            | {"converged": not (posterior.reason or without.reason)}
            | {"elbo": found.get("elbo", math.nan) - len(data) * math.log(prior.primary.y_scale)}
            | {"late_gain": found.get("elbo_change", math.nan)}
            | {name: found.get(name, math.nan) for name in ("rhat", "ess", "divergences")}
            | {"mean": band.mean[:, 0], "sd": band.spread[:, 0]}
            | {"exact_mean": exact.mean[:, 0], "exact_sd": exact.spread[:, 0]}
            | {"x": data.x, "y": data.y}
        )
    return {name: np.array([record[name] for record in records]) for name in records[0]}
