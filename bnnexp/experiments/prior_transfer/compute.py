"""Each pair of a prior and an inference, conditioned on the same points and set against the exact GP."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from bnnexp.experiments.prior_transfer import measures
from bnnexp.experiments.prior_transfer.inference import CHAINS, VI_DRAWS, Method, condition
from bnnexp.experiments.prior_transfer.inputs import (
    Subject,
    check_points,
    noise_for,
    subjects_of,
    users_points,
)
from bnnexp.experiments.prior_transfer.measures import Band, exact_band
from bnnexp.experiments.prior_transfer.points import Points, draw_points
from bnnexp.numerics.seeds import digest, seed_from
from bnnexp.runner.unit import Arrays, Plan, Unit
from bnnexp.shared_units.rows import Row, priors_of, row_unit

if TYPE_CHECKING:
    from bnnexp.experiments.prior_transfer.config import Config

INFERENCES = ("meanfield", "whitened", "nuts")
REPEATS_A_BATCH = 12
DIAGNOSTICS = ("converged", "elbo", "late_gain", "rhat", "ess", "divergences")


@dataclass(frozen=True, eq=False)
class Task:
    subject: Subject
    method: Method
    data: Points | int  # the user's points, or how many to draw
    noise: float
    repeats: tuple[int, ...]
    seed: int


def _data(task: Task, repeat: int) -> tuple[Points, Points, Points]:
    """The points to condition on; and, for the held-out measures, those to condition on and to predict."""
    rng = np.random.default_rng(seed_from(task.seed, "points", repeat))
    if isinstance(task.data, int):
        given, unseen = draw_points(task.subject.target, task.data, task.subject.grid, task.noise, rng)
        return given, given, unseen
    return task.data, *task.data.split(rng)


def transfer(task: Task, fit: Arrays | None = None) -> dict[str, Any]:
    """Every array's first axis runs over the task's repeats."""
    subject, noise = task.subject, task.noise
    source, target, grid = subject.source, subject.target, subject.grid
    prior = priors_of(source, fit or {})[subject.prior] if isinstance(source, Row) else source
    seeds = [seed_from(task.seed, subject.row, subject.prior, repeat) for repeat in task.repeats]
    whole, seen, unseen = zip(*(_data(task, repeat) for repeat in task.repeats), strict=True)
    posteriors = partial = condition(prior, whole, noise, task.method, seeds)
    if seen[0] is not whole[0] and len(seen[0]):
        partial = condition(prior, seen, noise, task.method, seeds)

    records = []
    for index, posterior in enumerate(posteriors):
        data, test = whole[index], unseen[index]
        band, exact = Band.of(prior.primary(posterior.weights, grid)), exact_band(target, data, noise, grid)
        scores = exact_scores = (math.nan, math.nan)
        if len(seen[index]):
            predicted = band if test.x is grid else Band.of(prior.primary(partial[index].weights, test.x))
            scores = measures.held_out(predicted, test.y, noise)
            exact_scores = measures.held_out(exact_band(target, seen[index], noise, test.x), test.y, noise)
        names = "log_density", "coverage", "exact_log_density", "exact_coverage"
        records.append(
            measures.agreement(band, exact, measures.target_sd(target, grid))
            | dict(zip(names, (*scores, *exact_scores), strict=True))
            | {name: getattr(posterior, name) for name in DIAGNOSTICS}
            | {"converged": posterior.converged and partial[index].converged}
            | {"mean": band.mean, "sd": band.sd, "exact_mean": exact.mean, "exact_sd": exact.sd}
            | {"x": data.x, "y": data.y}
        )
    return {name: np.array([record[name] for record in records]) for name in records[0]}


def _unit(task: Task) -> Unit:
    subject, method, fits = task.subject, task.method, len(task.repeats)
    points, passes = (task.data, 1) if isinstance(task.data, int) else (len(task.data), 2)
    products = subject.architecture.size * (points + 16)
    if method.inference == "nuts":
        draws = CHAINS * method.draws
        gradients = fits * draws * 50 * points**0.25
        seconds, memory = 3e-10 * products * gradients, 0
    else:
        draws, schedule = VI_DRAWS, method.schedule(subject.coordinates)
        factor = subject.coordinates**2 if method.inference == "whitened" else 0
        a_step = 4e-4 + fits * (1e-9 * schedule.samples * products + 3e-9 * factor)
        seconds = 1.5 * schedule.epochs * schedule.passes * a_step
        memory = fits * (40 * factor + 16 * schedule.samples * points * sum(subject.architecture.sizes))
    return Unit(
        transfer,
        task,
        f"{subject.row} {subject.prior} {method.inference} repeat={task.repeats[0]}",
        passes * (seconds + 0.1 * fits),
        memory + 32 * fits * draws * subject.architecture.size,
        (row_unit(subject.source),) if isinstance(subject.source, Row) else (),
    )


def _tasks(config: "Config", subjects: list[Subject], points: Points | None) -> Iterator[Task]:
    repeats = range(config.repeats)
    for subject, inference in product(subjects, (name for name in INFERENCES if name in config.inference)):
        # Each key reaches only the units that it changes, so the others stay in the cache.
        sampled = inference == "nuts"
        method = Method(
            inference, *((0, config.draws, "cpu") if sampled else (config.steps, 0, config.device))
        )
        batch = 1 if sampled or method.is_wide(subject.coordinates) else REPEATS_A_BATCH
        noise = noise_for(subject, config.noise)
        for first in repeats[::batch]:
            group = tuple(repeats[first : first + batch])
            yield Task(subject, method, points or config.points, noise, group, config.seed)


def plan(config: "Config") -> Plan:
    subjects, notes = subjects_of(config)
    checksums = {"prior": digest(subjects[0].source)} if config.prior.path is not None else {}
    points = None
    if config.data.path is not None:
        points, checksums["data"], read = users_points(config)
        warnings = (text for subject in subjects for text in check_points(points, subject, config.noise))
        notes += [*read, *dict.fromkeys(warnings)]
    return Plan([_unit(task) for task in _tasks(config, subjects, points)], checksums, notes)
