"""The plan: a cell for each depth and split of the user's table."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace

from bnnexp.comparison.cells import Cell, plan_of, read_own_methods
from bnnexp.comparison.keys import SCORED, built_in_methods
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.example import two_moons
from bnnexp.experiments.meanfield_cost.scored_file import read_scored
from bnnexp.fitting.building import builder_of
from bnnexp.fitting.prepared import prepare
from bnnexp.paths import typed_path
from bnnexp.problems.builtin import problem_named
from bnnexp.problems.problem import Problem
from bnnexp.problems.table import (
    check_enough_splits,
    check_sweep_of_splits,
    file_problem,
    split_seed,
    table_problem,
)
from bnnexp.runner.unit import Plan


def _problem(config: Config) -> Problem:
    if config.problem:
        return problem_named(config.problem)
    if config.data.path is None:
        return table_problem(two_moons(), config.data, config.network)
    return file_problem(config.data.path, config.data, config.network)


def _cells(config: Config) -> list[Cell]:
    problem = _problem(config)
    check_enough_splits(problem, "splits", count := config.splits or problem.splits or 1)
    build, methods = builder_of(config.network) or problem.network, built_in_methods(config.method)
    splits = [problem.split(config.seed, number) for number in range(count)]
    own, cells = read_own_methods(config), []
    for depth in config.depth if config.has_depths else [0]:
        for number, split in enumerate(splits):
            fit = prepare(config.fit_settings(depth), split.data, build)
            labels, seed = {"depth": fit.target.model.network.depth}, split_seed(config.seed, number)
            cell = Cell(labels, number, split, fit, seed, methods, own, config.device)
            cells.append(replace(cell, has_reference=config.has_reference))
    return cells


def plan(config: Config) -> Plan:
    cells, notes, checksums = _cells(config), list[str](), dict[str, str]()
    if config.prior_file:
        path = typed_path(config.prior_file)
        checksums[path.name] = hashlib.sha256(path.read_bytes()).hexdigest()
    scored = {} if config.score.path is None else read_scored(config, cells, notes, checksums)
    compared = plan_of([replace(own, given={SCORED: scored[own]}) if own in scored else own for own in cells])
    example = ["No data.path was given, so this is a built-in example."] * (
        config.data.path is None and not config.problem
    )
    return replace(
        compared, checksums={**compared.checksums, **checksums}, notes=[*example, *compared.notes, *notes]
    )


def check_sweep(swept: Collection[str], plans: Sequence[Plan]) -> None:
    check_sweep_of_splits(swept, (plan.inputs[0].split.data for plan in plans))
