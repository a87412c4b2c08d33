"""The plan: a cell for each depth and split of the user's table."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bnnexp.comparison.assessment import Assessment
from bnnexp.comparison.cells import Cell, plan_of, read_own_methods
from bnnexp.comparison.keys import built_in_methods
from bnnexp.data.table.reader import read_table
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.example import two_moons
from bnnexp.experiments.meanfield_cost.scored_file import read_scored
from bnnexp.fitting.building import builder_of
from bnnexp.fitting.prepared import prepare
from bnnexp.problems.table import check_enough_splits, check_sweep_of_splits, split_seed, table_problem
from bnnexp.runner.unit import Plan, with_needs

# Of loading the libraries and drawing the figures; and of compiling the kernel, which happens once.
OVERHEAD_SECONDS = 45


@dataclass(frozen=True, eq=False)
class Inputs:
    cells: Sequence[Cell]
    scored: dict[Cell, Assessment]  # the predictions of score.path


def _cells(config: Config) -> list[Cell]:
    data = config.data
    table = two_moons() if data.path is None else read_table(data.path, data.options("data"))
    problem = table_problem(table, data, config.network)
    check_enough_splits(problem, "splits", count := config.splits or problem.splits or 1)
    build, methods = builder_of(config.network), built_in_methods(config.method)
    own, cells = read_own_methods(config.method), []
    for depth in config.depth if config.has_depths else [0]:
        for number in range(count):
            split, seed = problem.split(config.seed, number), split_seed(config.seed, number)
            fit = prepare(config.fit_settings(depth), split.data, build)
            labels = {"depth": fit.target.model.network.depth}
            cells.append(Cell(labels, number, split, fit, seed, methods, own, config.device))
    return cells


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * 3600 else f"{seconds / 3600:.0f} hours"


def plan(config: Config) -> Plan:
    compared = plan_of(cells := _cells(config))
    notes, checksums = list(compared.notes), dict(compared.checksums)
    if config.data.path is None:
        notes.insert(0, "No data.path was given, so this is a built-in example.")
    if config.prior_file:
        path = Path(config.prior_file).expanduser()
        checksums[path.name] = hashlib.sha256(path.read_bytes()).hexdigest()
    scored = {} if config.score.path is None else read_scored(config, cells, notes, checksums)
    most = OVERHEAD_SECONDS + sum(unit.seconds for unit in with_needs(compared.units).values())
    notes.append(
        f"Estimated time on one core, which the workers share: {_duration(most)} if nothing converges, and "
        "usually a fraction of that. "
        f"To shorten it, {'give fewer depths (depth=1), ' * config.has_depths}lower gradients and steps, or "
        "use a sample of the rows."
    )
    return replace(compared, checksums=checksums, notes=notes, inputs=Inputs(cells, scored))


def check_sweep(swept: Collection[str], plans: Sequence[Plan]) -> None:
    check_sweep_of_splits(swept, (plan.inputs.cells[0].split.data for plan in plans))
