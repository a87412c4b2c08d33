"""The units: the construction's repeats, and at each depth two VI fits and four chains."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bnnexp.experiments.in_between import gap
from bnnexp.experiments.in_between.construction import MOST_STEPS, Construction, construct
from bnnexp.experiments.in_between.targets import CHAINS
from bnnexp.runner.unit import Plan, Unit

if TYPE_CHECKING:
    from bnnexp.experiments.in_between.config import Config


def _gap_units(config: Config, depth: int) -> list[Unit]:
    regression = gap.Regression(depth, config.width, config.activation, config.seed)
    size = regression.model.size
    meanfield = Unit(
        gap.fit_meanfield,
        gap.Training(regression, config.steps, config.repeats, config.device),
        f"mean-field depth={depth}",
        seconds=config.steps * (3e-4 + 2e-7 * size * config.repeats),
        memory=16 * gap.VI_DRAWS * size * config.repeats,
    )
    full = Unit(
        gap.fit_full,
        gap.Training(regression, config.steps // 4, 1, config.device),
        f"full covariance depth={depth}",
        seconds=config.steps / 4 * (4e-4 + 7e-9 * size**2),
        memory=40 * size**2,
        needs=(meanfield,),
    )
    jobs = [gap.Chain(regression, config.draws, index) for index in range(CHAINS)]
    seconds = (config.draws + jobs[0].sampler.warmup) * (6e-4 + 1e-5 * size)
    chains = tuple(
        Unit(gap.sample_chain, job, f"chain depth={depth} index={job.index}", seconds) for job in jobs
    )
    return [
        meanfield,
        full,
        *chains,
        Unit(gap.pool_chains, regression, f"mixing depth={depth}", 0.1, needs=chains),
    ]


def plan(config: Config) -> Plan:
    steps = min(config.steps, MOST_STEPS)
    constructions = [
        Unit(
            construct,
            Construction(steps, repeat, config.seed, config.device),
            f"construction repeat={repeat}",
        )
        for repeat in range(config.repeats)
    ]
    return Plan(constructions + [unit for depth in config.depth for unit in _gap_units(config, depth)])
