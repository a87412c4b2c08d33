"""The units: the construction's repeats, and at each depth the variational fits and four chains."""

from dataclasses import dataclass, replace

import numpy as np

from bnnexp.comparison.assessment import AssessmentJob
from bnnexp.comparison.cells import regions_of
from bnnexp.experiments.in_between import gap
from bnnexp.experiments.in_between.config import Config
from bnnexp.experiments.in_between.construction import MOST_STEPS, Construction, construct
from bnnexp.experiments.in_between.rich_start import fit_from_construction
from bnnexp.experiments.in_between.targets import CHAINS, NOISE
from bnnexp.fitting.keys import FitSettings
from bnnexp.fitting.prepared import prepare
from bnnexp.inference.methods import REFERENCE
from bnnexp.inference.methods.full import FullCovariance
from bnnexp.inference.methods.meanfield import MeanField
from bnnexp.inference.settings import Budget, Sampling, Training
from bnnexp.numerics.seeds import seed_from
from bnnexp.problems.builtin.gap import draw
from bnnexp.problems.problem import Split
from bnnexp.runner.unit import Plan, Unit

PRIOR_SCALE = 2.0
RESTARTS = 2  # one from random means and one from fitted means
MOST_WARMUP = 500
# Small noise makes the stiffness vary with the layers' norms, and longer steps than these then diverge.
ACCEPTANCE = 0.9
# It also makes mean-field creep along narrow valleys. At the usual rate a fit takes five times as many steps.
RATE = 5e-2


@dataclass(frozen=True, eq=False)
class GapUnits:
    """Those of one depth."""

    job: gap.VariationalJob  # mean-field's
    variational: dict[str, Unit]  # by method
    reference: Unit
    each_chain: Unit
    from_construction: Unit | None

    @property
    def units(self) -> list[Unit]:
        return [
            *self.variational.values(),
            self.reference,
            self.each_chain,
            *filter(None, [self.from_construction]),
        ]


def gap_split(seed: int) -> Split:
    """Spreads in the gap are set against those on the training rows, so these are the region on the data."""
    split = draw(np.random.default_rng(seed_from(seed, "clusters")), NOISE)
    return replace(split, data=replace(split.data, test=split.data.train))


def _gap_units(config: Config, depth: int) -> GapUnits:
    network = {"depth": depth, "width": config.width, "activation": config.activation}
    keys = {"method": REFERENCE, "prior_scale": PRIOR_SCALE, "noise": NOISE, **network}
    fit = prepare(FitSettings.model_validate(keys), (split := gap_split(config.seed)).data)
    target, regions, seed = fit.target, regions_of(split, fit), seed_from(config.seed, "gap", depth)
    seeds = tuple(seed_from(seed, repeat) for repeat in range(config.repeats))

    diagonal = gap.VariationalJob(
        target, regions, Training(config.steps, RESTARTS, config.device, RATE), seeds
    )
    cost = MeanField(target, diagonal.training).cost(config.repeats)
    meanfield = Unit(gap.fit_meanfield, diagonal, f"meanfield depth={depth}", **cost._asdict())
    dense = gap.VariationalJob(target, regions, Training(config.steps // 2, 1, config.device), seeds[:1])
    full = Unit(
        gap.fit_full,
        dense,
        f"full depth={depth}",
        needs=(meanfield,),
        **FullCovariance(target, dense.training).cost(1)._asdict(),
    )

    watched = np.concatenate([regions.away_x[5::8], target.x[5::10]])
    sampling = Sampling(CHAINS, min(MOST_WARMUP, config.draws), config.draws, watched, acceptance=ACCEPTANCE)
    chains = fit.method.unit(target, Budget(sampling), seed)
    reference = AssessmentJob(fit.method, target.model, regions).unit(chains, is_reference=True)
    label = f"assess each chain depth={depth}"
    each_chain = Unit(gap.assess_each_chain, (target.model, regions), label, 0.1, needs=(chains,))

    label = f"meanfield from the construction depth={depth}"
    # The construction needs a second hidden layer, to scale the first one's noise.
    rich = (
        Unit(fit_from_construction, diagonal, label, needs=(reference,), **cost._asdict())
        if depth > 1
        else None
    )
    return GapUnits(diagonal, {"meanfield": meanfield, "full": full}, reference, each_chain, rich)


def plan(config: Config) -> Plan:
    steps = min(config.steps, MOST_STEPS)
    jobs = [Construction(steps, repeat, config.seed, config.device) for repeat in range(config.repeats)]
    constructions = [Unit(construct, job, f"construction repeat={job.repeat}") for job in jobs]
    depths = {depth: _gap_units(config, depth) for depth in config.depth}
    return Plan(constructions + [unit for own in depths.values() for unit in own.units], inputs=depths)
