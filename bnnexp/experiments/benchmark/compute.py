"""The plan: a cell for each problem and split, whose reference is stored or else computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bnnexp.comparison.assessment import Assessment
from bnnexp.comparison.cells import Cell, plan_of, read_own_methods
from bnnexp.comparison.keys import FRESH, built_in_methods
from bnnexp.comparison.own_methods import OwnFunction
from bnnexp.experiments.benchmark.config import Config
from bnnexp.experiments.benchmark.entries import Entry, entries
from bnnexp.experiments.benchmark.prose import PROSE
from bnnexp.experiments.benchmark.stored import Identity, stored_references
from bnnexp.experiments.benchmark.suites import FLOOR_SHARE, PRECISE_CHAINS
from bnnexp.fitting.keys import FitSettings
from bnnexp.fitting.prepared import prepare
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Plan, Unit


@dataclass(frozen=True, eq=False)
class Planned:
    """A problem's cells, by split."""

    entry: Entry
    cells: Sequence[Cell]
    identities: Sequence[Identity]

    @property
    def stored(self) -> list[bool]:
        return [isinstance(cell.given[REFERENCE], Assessment) for cell in self.cells]


def _chains(config: Config, entry: Entry, cell: Cell, seed: int) -> Unit:
    """The assessment of exact chains, which for a named problem have a budget of their own."""
    cell, standard = replace(cell, seed=seed_from(seed, entry.name, cell.repeat)), entry.standard
    if standard and standard.precise and config.budget != "smoke":
        settings = cell.fit.settings.model_copy(update=PRECISE_CHAINS)
        fit = replace(cell.fit, settings=settings)
        cell = replace(cell, fit=fit, acceptance=standard.acceptance, mixed_only=True, floor=FLOOR_SHARE)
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
    identities = list(map(Identity.of, bare))
    stored: Sequence[Assessment | None] = [None] * len(bare)
    if entry.standard:
        stored = stored_references(entry.name, entry.standard.version, bare, identities)
    cells = [_with_methods(config, entry, *pair, own) for pair in zip(bare, stored, strict=True)]
    return Planned(entry, cells, identities)


def plan(config: Config) -> Plan:
    own = read_own_methods(config)
    planned = [_planned(config, entry, own) for entry in entries(config)]
    compared = plan_of([cell for problem in planned for cell in problem.cells])
    named = [problem for problem in planned if problem.entry.standard]
    notes = PROSE.paragraphs(
        "notes",
        unmatched=[problem.entry.name for problem in named if not all(problem.stored)],
        own_keys=config.own_keys if named else [],
    )
    return replace(compared, notes=[*compared.notes, *notes], inputs=planned)
