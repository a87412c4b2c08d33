"""The plan: a cell for each network of each series, and for each repeat of it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bnnexp.comparison.cells import Cell, plan_of, read_own_methods
from bnnexp.experiments.function_space.config import Config, Series
from bnnexp.experiments.function_space.design import CLAIMED, Member, Place, places_of, repeats_of
from bnnexp.fitting.keys import FitSettings
from bnnexp.fitting.prepared import PreparedFit, prepare
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.numerics.seeds import seed_from
from bnnexp.problems.builtin import diabetes, problem_named
from bnnexp.problems.keys import TABLE
from bnnexp.problems.problem import Problem, Split
from bnnexp.problems.table import check_enough_splits, check_sweep_of_splits, file_problem
from bnnexp.runner.unit import Plan

CHAINS = 4
RESTARTS = 3  # one from each of mean-field's kinds of start
# A deep network's stiffness varies from place to place, and with a shallow one's tuning its chains diverge.
DEEP = 3
WARMUP, ACCEPTANCE = {False: 60, True: 120}, {False: 0.7, True: 0.88}
LINEAR = Member("diabetes", "linear", "fan_in", 0, 0, diabetes.ROWS)


@dataclass(frozen=True, eq=False)
class Design:
    cells: Sequence[Cell]
    places: Mapping[Series, Sequence[Place]]


def _problems(config: Config) -> dict[str, Problem]:
    names, data = {LINEAR.problem, *(series.problem for series in config.all_series)}, config.data
    problems = {name: problem_named(name) for name in names - {TABLE}}
    if data.path is not None:
        problems[TABLE] = replace(file_problem(data.path, data), keys={"noise": config.noise})
    for problem in problems.values():
        check_enough_splits(problem, "repeats", config.repeats)
    return problems


def _prepared(config: Config, problem: Problem, member: Member, split: Split) -> PreparedFit:
    scale = config.prior_scale if member.prior == "fan_in" else 1.0
    model = {"prior": member.prior, "prior_scale": scale, "noise": None, "scaling": "plain"}
    network = {"depth": member.depth, "width": member.width, "activation": member.activation}
    chains = {"chains": CHAINS, "warmup": min(WARMUP[member.depth >= DEEP], config.ess), "ess": config.ess}
    budget = {
        "gradients": config.gradients,
        "restarts": RESTARTS if member.depth else 1,
        "steps": config.steps,
    }
    # This experiment's keys have been checked, and reach wider networks than those of `fit` do.
    keys = {**model, **problem.keys, **network, **chains, **budget}
    return prepare(FitSettings(method=REFERENCE).model_copy(update=keys), split.data)


def _rows(config: Config, series: Series, problem: Problem) -> list[int]:
    """The counts of training rows, from the least. The splits of a table may differ by a few."""
    repeats = range(config.repeats if problem.name == TABLE else 1)
    own = min(len(problem.split(config.seed, repeat).data.train) for repeat in repeats)
    if series.networks != "map":
        return [own]
    return sorted({count if problem.drawn_with else min(count, own) for count in config.rows})


def _places(config: Config, series: Series, problem: Problem) -> list[Place]:
    linear = _prepared(config, problem, LINEAR, problem.split(config.seed, 0)).target.model.network
    return places_of(config, series, linear, _rows(config, series, problem))


def _has_bands(split: Split) -> bool:
    """They are drawn over one numeric feature."""
    first, *others = split.data.encoding.features
    return not (others or first.labels)


def _cells(
    config: Config, problems: Mapping[str, Problem], places: Mapping[Series, Sequence[Place]]
) -> Iterator[Cell]:
    own = read_own_methods(config)
    counts: dict[Member, Counter[str]] = defaultdict(Counter)
    counts[LINEAR].update(dict.fromkeys(CLAIMED, config.linear_repeats))
    for series in places:
        for member, repeats in repeats_of(config, series, places[series], own):
            # A network may be on several lines, and then runs as often as any of them asks.
            counts[member] |= repeats
    for member, repeats in counts.items():
        problem = problems[member.problem]
        for repeat in range(max(repeats.values())):
            split = problem.split_of(member.rows, config.seed, repeat)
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
                starts_from_draws=member.depth > 0,  # a linear model's ELBO has one optimum
            )


def _notes(config: Config, places: Mapping[Series, Sequence[Place]]) -> Iterator[str]:
    if (names := tuple(series.name for series in places)) != config.series:
        yield f"With data.path and activation as they are set, the series are {', '.join(names)}."
    for series, own in places.items():
        if series.networks == "map" and (most := max(place.member.rows for place in own)) < config.rows[-1]:
            yield f"The map of {series.problem} goes up to {most:,} training rows, since it has no more."
        elif series.networks == "map" and series.problem == TABLE:
            yield f"The map takes samples of up to {most:,} of your table's rows; the key rows sets how many."


def plan(config: Config) -> Plan:
    problems = _problems(config)
    places = {own: _places(config, own, problems[own.problem]) for own in config.all_series}
    compared = plan_of(cells := list(_cells(config, problems, places)))
    notes = [*compared.notes, *dict.fromkeys(_notes(config, places))]
    return replace(compared, notes=notes, inputs=Design(cells, places))


def check_sweep(swept: Collection[str], plans: Sequence[Plan]) -> None:
    check_sweep_of_splits(swept, (cell.split.data for plan in plans for cell in plan.inputs.cells))
