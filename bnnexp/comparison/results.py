"""What a finished plan of cells gives: each cell's assessments, the long table, and the timing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.comparison.assessment import Assessment
from bnnexp.comparison.cells import Cell
from bnnexp.comparison.measures import Comparison
from bnnexp.comparison.scores import Bootstrap
from bnnexp.comparison.verdicts import judged
from bnnexp.data.dataset.holdout import duplicate_groups
from bnnexp.inference.methods import REFERENCE
from bnnexp.numerics.seeds import seed_from
from bnnexp.reasons import Code, Reason
from bnnexp.runner.unit import Results, with_needs

Assessed = dict[Cell, dict[str, Assessment]]  # by method, the reference first


def assessed(cells: Sequence[Cell], results: Results) -> Assessed:
    """A method of the user's that failed in one repeat is left out of that cell's other repeats too."""
    finished = set(results.plan.units)
    failed = [
        (cell.labels, name) for cell in cells for name, unit in cell.units.items() if unit not in finished
    ]
    found: Assessed = {}
    for cell in cells:
        methods = {
            name: Assessment.load(cell.fit.target.model, results.load(unit))
            for name, unit in cell.units.items()
            if (cell.labels, name) not in failed
        }
        methods |= {name: own for name, own in cell.given.items() if isinstance(own, Assessment)}
        found[cell] = {name: methods[name] for name in sorted(methods, key=lambda name: name != REFERENCE)}
    return found


def _as_reference(cell: Cell, reference: Assessment) -> Assessment:
    if cell.mixed_only:
        reference = replace(reference, reason=reference.reason_in("away"))
    if cell.split.shifted and cell.split.away.shape[1] == 1:
        reference = replace(reference, away_reason=Reason(Code.ONE_FEATURE))
    return reference


def _comparison(cell: Cell, methods: Mapping[str, Assessment]) -> Comparison:
    split = cell.split
    if cell.has_reference:
        methods = {**methods, REFERENCE: _as_reference(cell, methods[REFERENCE])}
    groups = duplicate_groups(split.data.test)
    regions = {"data": groups, "away": groups if split.shifted else np.arange(len(split.away))}
    seed = seed_from(cell.seed, "bootstrap")
    bootstraps = {region: Bootstrap.of(own, np.random.default_rng(seed)) for region, own in regions.items()}
    return Comparison(methods, cell.regions.test_y, bootstraps, cell.mixed_only, cell.has_reference)


def _cpu_seconds(cell: Cell, method: str, own: Assessment, results: Results) -> float:
    """With the fits that it starts from, but for any chains. A method of the user's has timed itself."""
    if method not in cell.units or not (fit := with_needs(cell.units[method].needs[:1])):
        return own.diagnostics.get("cpu_seconds", np.nan)
    chains = with_needs([cell.chains]) if cell.starts_from_draws and method != REFERENCE else {}
    return sum(results.cpu_seconds(unit) for key, unit in fit.items() if key not in chains)


def long_table(cells: Assessed, results: Results, smoke: bool) -> pd.DataFrame:
    """A row for each cell, repeat, region and method."""
    rows = []
    for cell, methods in cells.items():
        labels = {**cell.labels, "repeat": cell.repeat, "parameters": cell.fit.target.size}
        seconds = {name: _cpu_seconds(cell, name, own, results) for name, own in methods.items()}
        for row in _comparison(cell, methods).rows():
            rows.append(labels | row | {"cpu_seconds": seconds[row["method"]]})
    return judged(pd.DataFrame(rows), [*next(iter(cells)).labels, "repeat"], smoke)


def timing(cells: Assessed, results: Results) -> pd.DataFrame:
    """Each unit's seconds. A method's last unit also has its cell, and the seconds of its whole fit."""
    rows: dict[str, dict[str, Any]] = {
        key: {"unit": unit.label, "cpu_seconds": results.cpu_seconds(unit)}
        for key, unit in with_needs(results.plan.units).items()
    }
    for cell, methods in cells.items():
        for name in methods.keys() & cell.units.keys():
            seconds = _cpu_seconds(cell, name, methods[name], results)
            rows[cell.units[name].key] |= {**cell.labels, "method": name, "fit_seconds": seconds}
    return pd.DataFrame(rows.values(), dtype=object)
