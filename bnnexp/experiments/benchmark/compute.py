"""The plan: a cell for each problem and split, whose reference is stored or else computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bnnexp.comparison.assessment import Assessment
from bnnexp.comparison.cells import Cell, plan_of, read_own_methods
from bnnexp.comparison.keys import FRESH, built_in_methods
from bnnexp.comparison.own_methods import OwnFunction
from bnnexp.errors import UserError
from bnnexp.experiments.benchmark.config import Config
from bnnexp.experiments.benchmark.entries import Entry, entries
from bnnexp.experiments.benchmark.prose import PROSE
from bnnexp.experiments.benchmark.published import published_results
from bnnexp.experiments.benchmark.stored import Identity, stored_references
from bnnexp.experiments.benchmark.suites import PRECISE_CHAINS
from bnnexp.fitting.keys import FitSettings
from bnnexp.fitting.prepared import prepare
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.numerics.seeds import seed_from
from bnnexp.report.methods import METHOD_STYLES
from bnnexp.runner.unit import Plan, Unit


@dataclass(frozen=True, eq=False)
class Planned:
    """A problem's cells, by split."""

    entry: Entry
    cells: Sequence[Cell]
    identities: Sequence[Identity]
    stored: bool  # whether their references are


def _chains(config: Config, entry: Entry, cell: Cell, seed: int) -> Unit:
    """The assessment of exact chains, which for a named problem have a budget of their own."""
    cell, standard = replace(cell, seed=seed_from(seed, entry.name, cell.repeat)), entry.standard
    if standard and standard.floors and config.budget != "smoke":
        settings = cell.fit.settings.model_copy(update=PRECISE_CHAINS)
        fit = replace(cell.fit, settings=settings)
        cell = replace(cell, fit=fit, acceptance=standard.acceptance, mixed_only=True, floors=standard.floors)
    return cell.units[REFERENCE]


def _with_methods(
    config: Config, entry: Entry, cell: Cell, stored: Assessment | None, own: Mapping[str, OwnFunction]
) -> Cell:
    # A computed reference ignores the run's seed, so that it stays in the cache.
    given = {REFERENCE: stored or _chains(config, entry, cell, seed_from("reference"))}
    if stored and config.reference == "recompute":
        given[FRESH] = _chains(config, entry, cell, seed_from(config.seed, FRESH))
    methods = built_in_methods((*(config.method or ()), *[CONTROL] * (not stored)))
    return replace(cell, methods=methods, own_methods=own, given=given)


def _planned(config: Config, entry: Entry, own: Mapping[str, OwnFunction]) -> Planned:
    settings = FitSettings.model_validate({**entry.keys, "method": REFERENCE})
    bare = [
        Cell(
            labels={"problem": entry.name},
            repeat=number,
            split=split,
            fit=prepare(settings, split.data, entry.network),
            seed=seed_from(config.seed, entry.name, number),
            methods=(),
            device=config.device,
        )
        for number, split in enumerate(entry.splits)
    ]
    identities = [Identity.of(cell, whole=not entry.standard) for cell in bare]
    stored = stored_references(entry.name, entry.standard.version, bare, identities) if entry.standard else []
    cells = [
        _with_methods(config, entry, cell, stored[cell.repeat] if stored else None, own) for cell in bare
    ]
    return Planned(entry, cells, identities, bool(stored))


def _check_names(config: Config) -> None:
    shown = {style.label for style in METHOD_STYLES.values()}
    if config.published:
        shown |= set(published_results().method)
    if taken := shown & {*config.own_methods, *dict(config.labels).values()}:
        raise UserError(f"Another method of the benchmark is called {min(taken)}. Give yours another label.")


def plan(config: Config) -> Plan:
    _check_names(config)
    own = read_own_methods(config)
    planned = [_planned(config, entry, own) for entry in entries(config)]
    users = next((problem.cells[0] for problem in planned if not problem.entry.standard), None)
    compared = plan_of([cell for problem in planned for cell in problem.cells], users)
    named = [problem for problem in planned if problem.entry.standard]
    notes = PROSE.paragraphs(
        "notes",
        unmatched=[problem.entry.name for problem in named if not problem.stored],
        own_keys=config.own_keys if named else [],
    )
    return replace(compared, notes=[*compared.notes, *notes], inputs=planned)
