"""The units: the construction's repeats, and at each depth the variational fits and four chains."""

import numpy as np

from bnnexp.data.gap import GRID, IN_GAP
from bnnexp.experiments.in_between import gap
from bnnexp.experiments.in_between.config import Config
from bnnexp.experiments.in_between.construction import MOST_STEPS, Construction, construct
from bnnexp.experiments.in_between.rich_start import fit_from_construction
from bnnexp.experiments.in_between.targets import CHAINS
from bnnexp.inference.registry import Method
from bnnexp.inference.rounds import Rounds
from bnnexp.inference.settings import Budget, Sampling, Training
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Plan, Unit

MOST_WARMUP = 500
# Small noise makes the stiffness vary with the layers' norms, and longer steps than these then diverge.
ACCEPTANCE = 0.9
# It also makes mean-field creep along narrow valleys. At the usual rate a fit takes five times as many steps.
RATE = 5e-2


def _gap_units(config: Config, depth: int) -> list[Unit]:
    target = gap.gap_target(depth, config.width, config.activation, config.seed)
    seed = seed_from(config.seed, "gap", depth)
    seeds = tuple(seed_from(seed, repeat) for repeat in range(config.repeats))
    diagonal = gap.VariationalJob(target, Training(config.steps, gap.RESTARTS, config.device, RATE), seeds)
    dense = gap.VariationalJob(target, Training(config.steps // 2, 1, config.device), seeds[:1])
    cost = Rounds(target, "meanfield", diagonal.training).cost(config.repeats)
    meanfield = Unit(gap.fit_meanfield, diagonal, f"meanfield depth={depth}", *cost)
    cost = Rounds(target, "full", dense.training).cost(1)
    full = Unit(gap.fit_full, dense, f"full depth={depth}", *cost, (meanfield,))
    watched = np.concatenate([GRID[IN_GAP][5::8, None], target.x[5::10]])
    sampling = Sampling(CHAINS, min(MOST_WARMUP, config.draws), config.draws, watched, acceptance=ACCEPTANCE)
    chains = Method("nuts").unit(target, Budget(sampling), seed)
    assessed = Unit(gap.assess_chains, target, f"assess nuts depth={depth}", 0.1, needs=(chains,))
    label, cost = f"meanfield from the construction depth={depth}", (meanfield.seconds, meanfield.memory)
    # The construction needs a second hidden layer, to scale the first one's noise.
    rich = [Unit(fit_from_construction, diagonal, label, *cost, (assessed,))] if depth > 1 else []
    return [meanfield, full, assessed, *rich]


def plan(config: Config) -> Plan:
    steps = min(config.steps, MOST_STEPS)
    jobs = [Construction(steps, repeat, config.seed, config.device) for repeat in range(config.repeats)]
    constructions = [Unit(construct, job, f"construction repeat={job.repeat}") for job in jobs]
    return Plan(constructions + [unit for depth in config.depth for unit in _gap_units(config, depth)])
