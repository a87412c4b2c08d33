"""The plan: the networks of each series, and how often each method is repeated on them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bnnexp.comparison.cells import Cell, plan_of, read_own_methods
from bnnexp.comparison.keys import MEANFIELD, built_in_methods
from bnnexp.errors import UserError
from bnnexp.experiments.function_space.config import Config, Series
from bnnexp.fitting.keys import FitSettings
from bnnexp.fitting.networks import MAX_PARAMETERS
from bnnexp.fitting.prepared import PreparedFit, prepare
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.perceptron import Perceptron, width_for
from bnnexp.numerics.seeds import seed_from
from bnnexp.problems.builtin import problem_named
from bnnexp.problems.keys import TABLE
from bnnexp.problems.problem import Problem, Split
from bnnexp.problems.table import check_enough_splits, check_sweep_of_splits, file_problem
from bnnexp.runner.unit import Plan

CHAINS, RESTARTS = 4, 2
# A deep network's stiffness varies from place to place, and with a shallow one's tuning its chains diverge.
DEEP = 3
WARMUP, ACCEPTANCE = {False: 60, True: 120}, {False: 0.7, True: 0.88}
CLAIMED = (MEANFIELD, "full")  # the methods that the claims are about
SIZE_KEYS = {"one_width": "width", "equal_weights": "weights", "widths": "widths"}


class Member(NamedTuple):
    """A network of a series. Its fields label its cells."""

    problem: str
    activation: str
    depth: int
    width: int


LINEAR = Member("diabetes", "linear", 0, 0)


@dataclass(frozen=True, eq=False)
class Design:
    cells: Sequence[Cell]
    members: Mapping[Series, Mapping[Member, int]]


def _problems(config: Config) -> dict[str, Problem]:
    names, data = {LINEAR.problem, *(series.problem for series in config.all_series)}, config.data
    problems = {name: problem_named(name) for name in names - {TABLE}}
    if data.path is not None:
        table = file_problem(data.path, data)
        check_enough_splits(table, "repeats", config.repeats)
        problems[TABLE] = replace(table, keys={"noise": config.noise})
    return problems


def _prepared(config: Config, problem: Problem, member: Member, split: Split) -> PreparedFit:
    model = {"prior": "fan_in", "prior_scale": config.prior_scale, "noise": None, "scaling": "plain"}
    network = {"depth": member.depth, "width": member.width, "activation": member.activation}
    chains = {"chains": CHAINS, "warmup": min(WARMUP[member.depth >= DEEP], config.ess), "ess": config.ess}
    budget = {"gradients": config.gradients, "restarts": RESTARTS, "steps": config.steps}
    # This experiment's keys have been checked, and reach wider networks than those of `fit` do.
    keys = {**model, **problem.keys, **network, **chains, **budget}
    return prepare(FitSettings(method=REFERENCE).model_copy(update=keys), split.data)


def _sizes(config: Config, series: Series, line: Network) -> list[tuple[int, int]]:
    """The depth and the width of each network. `line` is the problem's linear model."""
    if series.networks == "widths":
        return [(1, width) for width in config.widths]
    deepest = max(config.deepest_paper, config.depth[0])
    depths = [depth for depth in config.depth if series.problem != "paper_moons" or depth <= deepest]
    if series.networks == "one_width":
        return [(depth, config.width) for depth in depths]
    return [(depth, width_for(config.weights, depth, line.inputs, line.outputs)) for depth in depths]


def _members(config: Config, series: Series, problem: Problem) -> dict[Member, int]:
    """With their numbers of parameters. How wide a network may be depends on a table's columns."""
    line = _prepared(config, problem, LINEAR, problem.split(config.seed, 0)).target.model.network
    key, members = SIZE_KEYS[series.networks], {}
    for depth, width in _sizes(config, series, line):
        size = Perceptron((line.inputs, *[width] * depth, line.outputs)).size
        if width < 2:
            raise UserError(
                f"In {series.name}, {key}={config.weights} leaves a width of 1. Raise it, or change series."
            )
        if size > MAX_PARAMETERS:
            raise UserError(
                f"In {series.name}, depth {depth} and width {width:,} make {size:,} parameters, over the "
                f"limit of {MAX_PARAMETERS:,}. Lower {key}."
            )
        members[Member(series.problem, series.activation, depth, width)] = size
    return members


def _repeats(config: Config, own: Collection[str], at_an_end: bool, small: bool) -> Counter[str]:
    """How often each method runs on a network."""
    fewer, everywhere = min(config.other_repeats, config.repeats), [MEANFIELD, *own]
    if not at_an_end:
        return Counter(dict.fromkeys(everywhere, fewer))
    others = [name for name in built_in_methods(config.method) if small and name != CONTROL]
    claimed = {*CLAIMED, *own}
    return Counter({name: config.repeats if name in claimed else fewer for name in (*everywhere, *others)})


def _has_bands(split: Split) -> bool:
    """They are drawn over one numeric feature."""
    first, *others = split.data.encoding.features
    return not (others or first.labels)


def _cells(
    config: Config, problems: Mapping[str, Problem], members: Mapping[Series, Mapping[Member, int]]
) -> Iterator[Cell]:
    own = read_own_methods(config)
    counts: dict[Member, Counter[str]] = defaultdict(Counter)
    counts[LINEAR].update(dict.fromkeys(CLAIMED, config.linear_repeats))
    for series in (*config.along("depth"), *config.along("width")):
        each = list(members[series])
        for member, size in members[series].items():
            small = series.axis == "depth" and size <= config.largest
            # A network may be in several series, and then runs as often as any of them asks.
            counts[member] |= _repeats(config, own, member in (each[0], each[-1]), small)
    for member, repeats in counts.items():
        problem = problems[member.problem]
        for repeat in range(max(repeats.values())):
            split = problem.split(config.seed, repeat)
            names = [name for name, count in repeats.items() if repeat < count]
            yield Cell(
                labels=member._asdict(),
                repeat=repeat,
                split=split if _has_bands(split) else replace(split, grid=split.grid[:0]),
                fit=_prepared(config, problem, member, split),
                seed=seed_from(config.seed, *member, repeat),
                methods=[*(name for name in names if name not in own), CONTROL],
                own_methods={name: own[name] for name in names if name in own},
                device=config.device,
                acceptance=ACCEPTANCE[member.depth >= DEEP],
                mixed_only=True,
            )


def plan(config: Config) -> Plan:
    problems = _problems(config)
    members = {own: _members(config, own, problems[own.problem]) for own in config.all_series}
    compared = plan_of(cells := list(_cells(config, problems, members)))
    notes, names = list(compared.notes), tuple(series.name for series in members)
    if names != config.series:
        notes.append(f"With data.path and activation as they are set, the series are {', '.join(names)}.")
    return replace(compared, notes=notes, inputs=Design(cells, members))


def check_sweep(swept: Collection[str], plans: Sequence[Plan]) -> None:
    check_sweep_of_splits(swept, (cell.split.data for plan in plans for cell in plan.inputs.cells))
