"""The units: the construction's repeats, and at each depth two VI fits and four chains."""

import numpy as np

from bnnexp.experiments.in_between import gap
from bnnexp.experiments.in_between.config import Config
from bnnexp.experiments.in_between.construction import MOST_STEPS, Construction, construct
from bnnexp.experiments.in_between.targets import CHAINS, GRID, IN_GAP
from bnnexp.inference.methods import nuts
from bnnexp.inference.rounds import Rounds
from bnnexp.inference.settings import Sampling, Training
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Plan, Unit

MOST_WARMUP = 500
# Small noise makes the stiffness vary with the layers' norms, and longer steps than these then diverge.
ACCEPTANCE = 0.85


def _gap_units(config: Config, depth: int) -> list[Unit]:
    problem = gap.gap_problem(depth, config.width, config.activation, config.seed)
    seed = seed_from(config.seed, "gap", depth)
    diagonal = Rounds(problem, "meanfield", Training(config.steps, config.repeats, config.device))
    dense = Rounds(problem, "full", Training(config.steps // 2, 1, config.device))
    meanfield = Unit(
        gap.fit_meanfield,
        gap.VariationalJob(diagonal, seed),
        f"meanfield depth={depth}",
        *diagonal.cost(config.repeats),
    )
    full = Unit(
        gap.fit_full, gap.VariationalJob(dense, seed), f"full depth={depth}", *dense.cost(1), (meanfield,)
    )
    watched = np.concatenate([GRID[IN_GAP][5::8, None], problem.x[5::10]])
    sampling = Sampling(CHAINS, min(MOST_WARMUP, config.draws), config.draws, watched, acceptance=ACCEPTANCE)
    chains = nuts.staged(problem, sampling, seed)
    return [
        meanfield,
        full,
        Unit(gap.assess_chains, problem, f"assess nuts depth={depth}", 0.1, needs=(chains,)),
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
