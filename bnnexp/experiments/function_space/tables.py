"""The tables of function_space; docs/experiments/function_space.md lists their columns."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.comparison.distances import against_reference, behind
from bnnexp.comparison.scores import Bootstrap
from bnnexp.comparison.verdicts import PREDICTION, WORDS, agreement
from bnnexp.experiments.function_space.compute import LINEAR, Trial, cells_of
from bnnexp.experiments.function_space.config import Config, Series
from bnnexp.experiments.function_space.linear import known_distances
from bnnexp.experiments.function_space.problems import DIABETES_NOISE, problem_of
from bnnexp.inference.distances import total_variation
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.inference.posterior import Posterior
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.tables import TableRows, Tables, collect
from bnnexp.runner.unit import Results

PREFIXES = {"data": "", "away": "shifted_"}  # of each region's arrays in an assessment


def _keys(trial: Trial) -> dict[str, Any]:
    return trial.cell._asdict() | {"repeat": trial.repeat}


def _distances(config: Config, trial: Trial, found: dict[str, Posterior], fault: str) -> Iterator[TableRows]:
    """`fault` is why the reference does not count. Its cell then keeps its rows, with no distances."""
    rng = np.random.default_rng(seed_from(config.seed, "bootstrap", *trial.cell, trial.repeat))
    reference, prior = found[REFERENCE].arrays, found[CONTROL].arrays
    for region, prefix in PREFIXES.items():
        rows = Bootstrap.of(np.arange(len(reference[f"{prefix}mean"])), rng)
        for method, fit in found.items():
            if method == REFERENCE:
                continue
            numbers = against_reference(fit.arrays, reference, rows, prefix)
            from_prior = total_variation(behind(prefix, fit.arrays), behind(prefix, prior))
            numbers["distance_from_prior"] = from_prior.mean()
            numbers = dict.fromkeys(numbers, math.nan) if fault else numbers
            verdict = agreement(PREDICTION, pd.Series(numbers), fault, fit.reason).verdict
            labels = {"method": method, "region": region, "reference": "none" if fault else "mixed"}
            judged = {
                "verdict": WORDS["inconclusive" if config.budget == "smoke" else verdict],
                "converged": not fit.reason,
                "doubt": fit.reason,
                "elbo": fit.diagnostics.get("elbo", math.nan),
            }
            yield "distances", _keys(trial) | labels | numbers | judged


def _pieces(config: Config, trial: Trial, results: Results) -> Iterator[TableRows]:
    found = {
        name: Posterior.load(trial.target.model, results.load(unit)) for name, unit in trial.units.items()
    }
    chains = found[REFERENCE].diagnostics
    regions = problem_of(trial.cell.problem, trial.repeat, config.seed).regions
    fault = chains["shifted_doubt"]  # which includes any on the held-out rows
    yield from _distances(config, trial, found, fault)
    counts = {name: chains[name] for name in ("rhat", "ess", "gradients", "transitions", "divergences")}
    kind = {"parameters": trial.target.size, "reference": "none" if fault else "mixed"}
    yield "references", _keys(trial) | kind | counts | {"reason": fault}
    if trial.cell == LINEAR:
        for region, x in ("data", regions.test_x), ("away", regions.shifted_x):
            known = known_distances(trial.target, DIABETES_NOISE, x)
            columns = {f"known_{name}_distance": value for name, value in known.items()}
            yield "linear", {"repeat": trial.repeat, "region": region} | columns
    if trial.repeat == 0 and len(regions.grid_x):
        for method in (REFERENCE, "meanfield", "full"):
            if method in found and not (fault and method == REFERENCE):
                arrays, labels = found[method].arrays, trial.cell._asdict() | {"method": method}
                band = {name: arrays[f"grid_{name}"][:, 0].astype(np.float32) for name in ("mean", "sd")}
                yield "bands", pd.DataFrame(labels | {"x": regions.grid_x[:, 0]} | band)


def make_tables(config: Config, results: Results) -> Tables:
    members = [
        ("series", {"series": name} | cell._asdict())
        for name in config.series
        for cell in cells_of(config, Series.named(name))
    ]
    tables = collect(*(_pieces(config, trial, results) for trial in results.plan.inputs), members)
    if "bands" in tables:
        gap = problem_of("gap", 0, config.seed)
        tables["points"] = pd.DataFrame({"x": gap.x[:, 0], "y": gap.y})
    return tables
