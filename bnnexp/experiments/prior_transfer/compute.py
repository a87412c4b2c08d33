"""The plan: every pair of a prior and an inference, on the same points."""

from collections.abc import Iterator

from bnnexp.experiments.prior_transfer.config import SAMPLED, VARIATIONAL, Config
from bnnexp.experiments.prior_transfer.fitting import CHAINS, TestedPrior, Transfer, transfer
from bnnexp.experiments.prior_transfer.inputs import check_points, noise_for, priors_to_test, users_points
from bnnexp.experiments.prior_transfer.points import Points
from bnnexp.inference.reduction import DRAWS
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Training
from bnnexp.numerics.seeds import digest
from bnnexp.runner.unit import Plan, Unit
from bnnexp.warping.cases import Case, case_unit

REPEATS_A_BATCH = 12


def _unit(job: Transfer) -> Unit:
    tested, fits, size = job.tested, len(job.repeats), job.tested.architecture.size
    points, passes = (job.data, 1) if isinstance(job.data, int) else (len(job.data), 2)
    factor = tested.coordinates**2  # at most, of a covariance
    if isinstance(job.budget, Training):
        draws = 2 * DRAWS
        seconds = job.budget.steps * (8e-4 + fits * (2e-8 * size * (points + 16) + 3e-9 * factor))
    else:
        draws = CHAINS * job.budget
        seconds = 1.5e-8 * size * (points + 16) * fits * draws * points**0.25
    return Unit(
        transfer,
        job,
        f"{tested.case} {tested.prior} {' '.join(job.inferences)} repeat={job.repeats[0]}",
        passes * (seconds + 0.1 * fits),
        fits * (16 * draws * size + 40 * factor),
        (case_unit(tested.source),) if isinstance(tested.source, Case) else (),
        tuple(Method(inference).module for inference in job.inferences),
    )


def _jobs(config: Config, tested: TestedPrior, points: Points | None) -> Iterator[Transfer]:
    """Each key reaches only the units that it changes, so the others stay in the cache."""
    repeats, given = tuple(range(config.repeats)), (points or config.points, noise_for(tested, config.noise))
    if variational := tuple(name for name in VARIATIONAL if name in config.inference):
        # A round of `steps` follows one half as long.
        training = Training(config.steps * 3 // 2, device=config.device)
        for first in repeats[::REPEATS_A_BATCH]:
            batch = repeats[first : first + REPEATS_A_BATCH]
            yield Transfer(tested, variational, training, *given, batch, config.seed)
    if sampled := tuple(name for name in SAMPLED if name in config.inference):
        yield from (Transfer(tested, sampled, config.draws, *given, (n,), config.seed) for n in repeats)


def plan(config: Config) -> Plan:
    priors, notes = priors_to_test(config)
    checksums = {"prior": digest(priors[0].source)} if config.prior.path is not None else {}
    points = None
    if config.data.path is not None:
        points, checksums["data"], read = users_points(config)
        warnings = (text for tested in priors for text in check_points(points, tested, config.noise))
        notes += [*read, *dict.fromkeys(warnings)]
    units = [_unit(job) for tested in priors for job in _jobs(config, tested, points)]
    return Plan(units, checksums, notes)
