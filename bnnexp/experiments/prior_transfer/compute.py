"""The plan: every pair of a prior and an inference, on the same points."""

from collections.abc import Iterator

from bnnexp.experiments.prior_transfer.config import Config
from bnnexp.experiments.prior_transfer.fitting import CHAINS, METHODS, Subject, Transfer, transfer
from bnnexp.experiments.prior_transfer.inputs import check_points, noise_for, subjects_of, users_points
from bnnexp.experiments.prior_transfer.points import Points
from bnnexp.inference.rounds import DRAWS
from bnnexp.inference.settings import Training
from bnnexp.numerics.seeds import digest
from bnnexp.runner.unit import Plan, Unit
from bnnexp.warping.cases import Case, case_unit

REPEATS_A_BATCH = 12


def _unit(job: Transfer) -> Unit:
    subject, fits, size = job.subject, len(job.repeats), job.subject.architecture.size
    points, passes = (job.data, 1) if isinstance(job.data, int) else (len(job.data), 2)
    factor = subject.coordinates**2 if "whitened" in job.inferences else 0
    if isinstance(job.budget, Training):
        draws = 2 * DRAWS
        seconds = job.budget.steps * (8e-4 + fits * (2e-8 * size * (points + 16) + 3e-9 * factor))
    else:
        draws = CHAINS * job.budget
        seconds = 1.5e-8 * size * (points + 16) * fits * draws * points**0.25
    return Unit(
        transfer,
        job,
        f"{subject.case} {subject.prior} {' '.join(job.inferences)} repeat={job.repeats[0]}",
        passes * (seconds + 0.1 * fits),
        fits * (16 * draws * size + 40 * factor),
        (case_unit(subject.source),) if isinstance(subject.source, Case) else (),
        tuple(METHODS[inference].module for inference in job.inferences),
    )


def _jobs(config: Config, subject: Subject, points: Points | None) -> Iterator[Transfer]:
    """Each key reaches only the units that it changes, so the others stay in the cache."""
    repeats, given = tuple(range(config.repeats)), (points or config.points, noise_for(subject, config.noise))
    if variational := tuple(name for name in ("meanfield", "whitened") if name in config.inference):
        # A round of `steps` follows one half as long.
        training = Training(config.steps * 3 // 2, device=config.device)
        for first in repeats[::REPEATS_A_BATCH]:
            batch = repeats[first : first + REPEATS_A_BATCH]
            yield Transfer(subject, variational, training, *given, batch, config.seed)
    if "nuts" in config.inference:
        yield from (Transfer(subject, ("nuts",), config.draws, *given, (n,), config.seed) for n in repeats)


def plan(config: Config) -> Plan:
    subjects, notes = subjects_of(config)
    checksums = {"prior": digest(subjects[0].source)} if config.prior.path is not None else {}
    points = None
    if config.data.path is not None:
        points, checksums["data"], read = users_points(config)
        warnings = (text for subject in subjects for text in check_points(points, subject, config.noise))
        notes += [*read, *dict.fromkeys(warnings)]
    units = [_unit(job) for subject in subjects for job in _jobs(config, subject, points)]
    return Plan(units, checksums, notes)
