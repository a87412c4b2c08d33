"""The plan: in each cell and repeat, the reference, the methods and the prior, each with its assessment."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bnnexp.comparison.assessment import Assessment, Regions, assessment_unit
from bnnexp.experiments.function_space.problems import problem_of
from bnnexp.fitting.networks import check_size
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Budget, Sampling, Training
from bnnexp.inference.stages import LEAST_DRAWS
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.perceptron import Perceptron, width_for
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Plan, Unit

if TYPE_CHECKING:
    from bnnexp.experiments.function_space.config import Config, Series

CHAINS, RESTARTS = 4, 2
# A deep network's stiffness varies from place to place, and with a shallow one's tuning its chains diverge.
DEEP = 3
WARMUP, ACCEPTANCE = {False: 60, True: 120}, {False: 0.7, True: 0.88}
CLAIMED = ("meanfield", "full")  # the methods that the claims are about


class Cell(NamedTuple):
    problem: str
    activation: str
    depth: int
    width: int


LINEAR = Cell("diabetes", "linear", 0, 0)


@dataclass(frozen=True, eq=False)
class Trial:
    """One repeat of a cell."""

    cell: Cell
    repeat: int
    target: Target
    units: dict[str, Unit]  # the assessments, by method


def _ends(name: str) -> tuple[int, int]:
    """A problem's numbers of inputs and of outputs."""
    problem = problem_of(name, 0, 0)
    return problem.x.shape[1], problem.likelihood.outputs


def cells_of(config: "Config", series: "Series") -> list[Cell]:
    name, activation, networks = series
    if networks == "widths":
        return [Cell(name, activation, 1, width) for width in config.widths]
    deepest = max(config.deepest_paper, config.depth[0])
    depths = [depth for depth in config.depth if name != "paper_moons" or depth <= deepest]
    if networks == "one_width":
        return [Cell(name, activation, depth, config.width) for depth in depths]
    return [Cell(name, activation, depth, width_for(config.weights, depth, *_ends(name))) for depth in depths]


def _network(cell: Cell) -> Perceptron:
    inputs, outputs = _ends(cell.problem)
    return Perceptron((inputs, *[cell.width] * cell.depth, outputs), cell.activation)


def _sampling(config: "Config", cell: Cell, regions: Regions) -> Sampling:
    """Chains must mix in both regions, so both are watched from the start."""
    watched, deep = np.vstack([regions.test_x, regions.shifted_x]), cell.depth >= DEEP
    warmup, draws = min(WARMUP[deep], config.ess), max(LEAST_DRAWS, config.ess)
    return Sampling(
        CHAINS, warmup, draws, watched, config.ess, config.gradients, ACCEPTANCE[deep], pooling=False
    )


def _trial(config: "Config", cell: Cell, repeat: int, methods: list[str]) -> Trial:
    problem, network = problem_of(cell.problem, repeat, config.seed), _network(cell)
    regions = problem.regions
    check_size(network)
    if cell.problem == "paper_moons":
        prior = GaussianPrior.by_layer(network, "unit")
    else:
        prior = GaussianPrior.by_layer(network, "fan_in", config.prior_scale)
    target = Target(Model(network, problem.likelihood, prior), problem.x, problem.y)
    budget = Budget(_sampling(config, cell, regions), Training(config.steps, RESTARTS, config.device))
    seed, units = seed_from(config.seed, *cell, repeat), {}
    for method in map(Method, (REFERENCE, *methods, CONTROL)):
        job = Assessment(method, target.model, regions, repeat)
        units[method.name] = assessment_unit(job, method.unit(target, budget, seed))
    return Trial(cell, repeat, target, units)


def _repeats(config: "Config", series: "Series") -> Iterator[tuple[Cell, str, int]]:
    """How often each method runs in each cell of a series."""
    cells, other = cells_of(config, series), min(config.other_repeats, config.repeats)
    for cell in cells:
        small = series.axis == "depth" and _network(cell).size <= config.largest
        for method in config.methods if small else ["meanfield"]:
            if cell in (cells[0], cells[-1]):
                yield cell, method, config.repeats if method in CLAIMED else other
            elif method == "meanfield":
                yield cell, method, other


def _trials(config: "Config") -> Iterator[Trial]:
    counts: dict[Cell, dict[str, int]] = {LINEAR: dict.fromkeys(CLAIMED, config.linear_repeats)}
    for series in (*config.along("depth"), *config.along("width")):
        for cell, method, count in _repeats(config, series):
            # A cell may be in several series.
            own = counts.setdefault(cell, {})
            own[method] = max(own.get(method, 0), count)
    for cell, own in counts.items():
        for repeat in range(max(own.values())):
            yield _trial(config, cell, repeat, [method for method, count in own.items() if repeat < count])


def plan(config: "Config") -> Plan:
    trials = list(_trials(config))
    return Plan([unit for trial in trials for unit in trial.units.values()], inputs=trials)
