"""A row for each problem, split and method, a row for each reference, and recomputed references."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.comparison.assessment import Assessment
from bnnexp.comparison.cells import Cell
from bnnexp.comparison.keys import FRESH
from bnnexp.comparison.measures import REGIONS
from bnnexp.comparison.repeats import SCORES
from bnnexp.comparison.results import Assessed, assessed, long_table, timing
from bnnexp.comparison.verdicts import reason_columns
from bnnexp.experiments.benchmark.compute import Planned
from bnnexp.experiments.benchmark.config import Config
from bnnexp.experiments.benchmark.published import not_rerun, published_results
from bnnexp.experiments.benchmark.ranking import WHERE
from bnnexp.experiments.benchmark.stored import packed, shortcoming
from bnnexp.inference.methods import REFERENCE
from bnnexp.reasons import Code, Reason
from bnnexp.runner.tables import Tables, select, without
from bnnexp.runner.unit import Results

CHECKSUM_DIGITS = 12
OF_EACH_REGION = [
    "prediction_distance",
    "spread_distance",
    "spread_ratio",
    "prediction_verdict",
    "spread_verdict",
]
WORK = ["cpu_seconds", "machine", "gradients", "converged", "reason_code", "reason"]
OF_THE_CHAINS = ["reference", "prediction_floor", "spread_floor", "rhat", "ess", "reason"]


def _cells(results: Results) -> Assessed:
    return assessed([cell for problem in results.plan.inputs for cell in problem.cells], results)


def _side_by_side(table: pd.DataFrame, both: Sequence[str], near: Sequence[str]) -> pd.DataFrame:
    """One row for a method's two regions. What is of the second has `away_` in front."""
    data, away = (select(table, region=region).set_index([*WHERE, "method"]) for region in REGIONS)
    parts = data.reindex(columns=both), away.reindex(columns=both).add_prefix("away_")
    return pd.concat([*parts, data.reindex(columns=near)], axis=1).reset_index()


def _described(problem: Planned) -> Iterator[dict[str, Any]]:
    standard = problem.entry.standard
    for cell, identity in zip(problem.cells, problem.identities, strict=True):
        target, settings = cell.fit.target, cell.fit.settings
        yield {
            "problem": problem.entry.name,
            "split": cell.repeat,
            "version": standard.version if standard else np.nan,
            "checksum": identity.checksum[:CHECKSUM_DIGITS],
            "stored": problem.stored,
            "tests": standard.tests if standard else "",
            "rows": target.rows,
            "parameters": target.size,
            "noise": settings.noise if isinstance(settings.noise, float) else np.nan,
            "overlap": cell.split.overlap,
        }


def _shortcomings(config: Config, planned: Sequence[Planned], cells: Assessed) -> list[str]:
    """For each split, why its recomputed chains may not be stored."""
    return [
        shortcoming(problem.entry.standard, _newest(cells[cell]))
        if problem.entry.standard and config.stores
        else ""
        for problem in planned
        for cell in problem.cells
    ]


def _references(table: pd.DataFrame, planned: Sequence[Planned]) -> pd.DataFrame:
    chains = table[table.is_reference]
    chains = chains.assign(reference=chains.reference.where(chains.reason_code == "", "none"))
    found = _side_by_side(chains, OF_THE_CHAINS, ["gradients"]).drop(columns="method")
    return pd.DataFrame(row for problem in planned for row in _described(problem)).merge(found, on=WHERE)


def _machine(cell: Cell, method: str, results: Results) -> str:
    """That of its fit. A stored reference has none."""
    unit = cell.units.get(method)
    return results.machine(next(iter(unit.needs), unit)) if unit else ""


def _arguments(config: Config, method: str) -> dict[str, Any]:
    if not (own := config.own_methods.get(method)):
        return {"label": method, "arguments": ""}
    given = dict(own.arguments)
    return {"label": own.label, "arguments": json.dumps(given, ensure_ascii=False) if given else ""}


def _with_failures(config: Config, run: pd.DataFrame) -> pd.DataFrame:
    """A method of the user's that failed on a problem keeps its rows there, with no numbers."""
    asked = (
        run[WHERE]
        .drop_duplicates()
        .merge(pd.DataFrame({"method": list(config.own_methods)}, dtype=str), "cross")
    )
    failed = without(asked, run, [*WHERE, "method"]).assign(
        converged=False, **reason_columns(Reason(Code.FAILED))
    )
    return pd.concat([run, failed], ignore_index=True) if len(failed) else run


def _with_published(run: pd.DataFrame, references: pd.DataFrame) -> pd.DataFrame:
    matching, ran = references[references.stored][[*WHERE, "checksum"]], run[run.method != REFERENCE]
    rows = not_rerun(published_results().merge(matching), ran)
    if len(ran):  # seconds from different machines cannot be compared
        rows = rows.assign(cpu_seconds=np.nan, machine="")
    return pd.concat([run, rows.dropna(axis=1, how="all")], ignore_index=True) if len(rows) else run


def _results(config: Config, table: pd.DataFrame, references: pd.DataFrame) -> pd.DataFrame:
    run = _with_failures(config, _side_by_side(table, OF_EACH_REGION, [*SCORES, *WORK]))
    named = pd.DataFrame([_arguments(config, method) for method in run.method]).assign(published=False)
    run = pd.concat([run.iloc[:, :3], named, run.iloc[:, 3:]], axis=1)
    run = run.merge(references[[*WHERE, "checksum"]])
    rows = _with_published(run, references) if config.published else run
    return references[[*WHERE, "version"]].merge(rows).astype({"version": "Int64", "gradients": float})


def make_tables(config: Config, results: Results) -> Tables:
    cells = _cells(results)
    table = long_table(cells, results, config.budget == "smoke").rename(columns={"repeat": "split"})
    places = {(cell.labels["problem"], cell.repeat): cell for cell in cells}
    table["machine"] = [
        _machine(places[row.problem, row.split], row.method, results) for row in table.itertuples()
    ]
    references = _references(table, results.plan.inputs).astype({"version": "Int64"})
    references["shortcoming"] = _shortcomings(config, results.plan.inputs, cells)
    return {
        "results": _results(config, table, references),
        "references": references,
        "timing": timing(cells, results).reindex(columns=["unit", "cpu_seconds", "problem", "method"]),
    }


def _newest(methods: dict[str, Assessment]) -> Assessment:
    return methods.get(FRESH, methods[REFERENCE])


def make_files(config: Config, results: Results) -> Iterator[tuple[str, bytes]]:
    """Each recomputed reference that is good enough to be stored."""
    if not config.stores:
        return
    cells = _cells(results)
    for problem in results.plan.inputs:
        name, standard = problem.entry.name, problem.entry.standard
        chains = [_newest(cells[cell]) for cell in problem.cells]
        if standard and not any(shortcoming(standard, own) for own in chains):
            splits = list(zip(problem.identities, chains, strict=True))
            yield f"references/{name}.npz", packed(name, standard.version, splits)
