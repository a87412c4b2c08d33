"""The plan: every pair of a prior and an inference, on the same points."""

from collections.abc import Iterator
from itertools import product

from bnnexp.experiments.prior_transfer.config import Config
from bnnexp.experiments.prior_transfer.fitting import CHAINS, Subject, Transfer, transfer
from bnnexp.experiments.prior_transfer.inputs import check_points, noise_for, subjects_of, users_points
from bnnexp.experiments.prior_transfer.points import Points
from bnnexp.inference.rounds import DRAWS
from bnnexp.inference.settings import Training
from bnnexp.numerics.seeds import digest
from bnnexp.runner.unit import Plan, Unit
from bnnexp.shared_units.rows import Row, row_unit

INFERENCES = ("meanfield", "whitened", "nuts")
REPEATS_A_BATCH = 12
# Beyond so many coordinates a full factor is most of a step's cost, and a batch of them only fills memory.
WIDE = 100


def _unit(job: Transfer) -> Unit:
    subject, fits, size = job.subject, len(job.repeats), job.subject.architecture.size
    points, passes = (job.data, 1) if isinstance(job.data, int) else (len(job.data), 2)
    factor = subject.coordinates**2 if job.inference == "whitened" else 0
    if isinstance(job.effort, Training):
        draws, seconds = (
            DRAWS,
            job.effort.steps * (4e-4 + fits * (1e-8 * size * (points + 16) + 3e-9 * factor)),
        )
    else:
        draws = CHAINS * job.effort
        seconds = 1.5e-8 * size * (points + 16) * fits * draws * points**0.25
    return Unit(
        transfer,
        job,
        f"{subject.row} {subject.prior} {job.inference} repeat={job.repeats[0]}",
        passes * (seconds + 0.1 * fits),
        fits * (32 * draws * size + 40 * factor + 256 * points * sum(subject.architecture.sizes)),
        (row_unit(subject.source),) if isinstance(subject.source, Row) else (),
    )


def _jobs(config: Config, subjects: list[Subject], points: Points | None) -> Iterator[Transfer]:
    repeats = range(config.repeats)
    for subject, inference in product(subjects, (name for name in INFERENCES if name in config.inference)):
        # Each key reaches only the units that it changes, so the others stay in the cache.
        # A round of `steps` follows one half as long.
        training = Training(config.steps * 3 // 2, device=config.device)
        effort = config.draws if inference == "nuts" else training
        alone = inference == "nuts" or (inference == "whitened" and subject.coordinates > WIDE)
        batch, noise = 1 if alone else REPEATS_A_BATCH, noise_for(subject, config.noise)
        for first in repeats[::batch]:
            group = tuple(repeats[first : first + batch])
            yield Transfer(subject, inference, effort, points or config.points, noise, group, config.seed)


def plan(config: Config) -> Plan:
    subjects, notes = subjects_of(config)
    checksums = {"prior": digest(subjects[0].source)} if config.prior.path is not None else {}
    points = None
    if config.data.path is not None:
        points, checksums["data"], read = users_points(config)
        warnings = (text for subject in subjects for text in check_points(points, subject, config.noise))
        notes += [*read, *dict.fromkeys(warnings)]
    return Plan([_unit(job) for job in _jobs(config, subjects, points)], checksums, notes)
