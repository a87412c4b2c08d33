"""Long tables from the units."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from bnnexp.comparison.assessment import Assessment
from bnnexp.comparison.measures import Comparison
from bnnexp.comparison.scores import Bootstrap
from bnnexp.experiments.in_between import targets
from bnnexp.experiments.in_between.compute import GapUnits, gap_split
from bnnexp.experiments.in_between.config import Config
from bnnexp.experiments.in_between.construction import EDGES, SPREADS, construct
from bnnexp.experiments.in_between.gap import loaded_together
from bnnexp.experiments.in_between.targets import STAGES
from bnnexp.inference.methods import REFERENCE
from bnnexp.inference.regions import Regions
from bnnexp.numerics.model.prediction import ValuePrediction
from bnnexp.problems.builtin.gap import GRID
from bnnexp.runner.tables import TableRows, Tables, collect
from bnnexp.runner.unit import Results

OF_A_CHAIN = ("transitions", "acceptance", "divergences", "depth_limit_hits", "step_size", "gradients")


def _construction(results: Results) -> Iterator[TableRows]:
    y = (EDGES[1:] + EDGES[:-1]) / 2
    for job, arrays in results.of(construct):
        controls = {name: arrays[name] for name in ("ks_floor", "ks_gaussian")}
        for spread, ks, kl in zip(SPREADS, arrays["ks"], arrays["kl"], strict=True):
            labels = {"repeat": job.repeat, "weight_sd": spread, "x": targets.PROBES}
            yield "construction", pd.DataFrame({**labels, "ks": ks, **controls, "kl": kl})
        if job.repeat == 0:
            for x, sampled in zip(targets.PROBES, arrays["density"], strict=True):
                densities = {"network": sampled, "target": targets.density(y, x)}
                yield "densities", pd.DataFrame({"x": x, "y": y, **densities})


def summary(fit: Assessment, regions: Regions) -> dict[str, Any]:
    """The comparison's two rows for a fit as one, which sets its spread in the gap against the data's."""
    rows = {"data": Bootstrap.plain(len(regions.test_x)), "away": Bootstrap.plain(len(regions.away_x))}
    comparison = Comparison({}, regions.test_y, rows, has_reference=False)
    data, gap = (comparison.row(fit, region) for region in rows)
    data_sd, gap_sd = (cast(ValuePrediction, fit.predictions[region]).sd.mean() for region in rows)
    return {
        "sd_gap": gap["spread"],
        "sd_data": data["spread"],
        "sd_ratio": gap["spread"] / data["spread"] if data["spread"] else np.nan,
        "predictive_sd_ratio": gap_sd / data_sd,
        "rmse": data["rmse"],
        "converged": data["converged"],
        "elbo": data.get("elbo", np.nan),
        "late_gain": data.get("elbo_change", np.nan),
        "rhat": data.get("rhat", np.nan),
        "ess": data.get("ess", np.nan),
        "warnings": data["reason"] or None,
    }


def _band(fit: Assessment) -> dict[str, Any]:
    grid = fit.predictions["grid"]
    return {"x": GRID, "mean": grid.mean[:, 0].astype(np.float32), "sd": grid.spread[:, 0].astype(np.float32)}


def _gap(depth: int, units: GapUnits, results: Results) -> Iterator[TableRows]:
    model, regions = units.job.target.model, units.job.regions
    reference = Assessment.load(model, results.load(units.reference))

    def summaries(fits: Sequence[Assessment]) -> pd.DataFrame:
        return pd.DataFrame(summary(fit, regions) for fit in fits)

    methods = {name: loaded_together(model, results.load(unit)) for name, unit in units.variational.items()}
    for method, fits in (methods | {REFERENCE: [reference]}).items():
        labels, rows = {"method": method, "depth": depth}, summaries(fits)
        yield "gap", pd.DataFrame({**labels, "repeat": range(len(fits)), **rows})
        best = int(rows.elbo.fillna(-np.inf).argmax())
        yield "bands", pd.DataFrame({**labels, "repeat": best, **_band(fits[best])})
    for method, unit in units.variational.items():
        repeat, step, elbo = results.load(unit)["traces"].T
        trace = {"repeat": repeat.astype(int), "step": step.astype(int), "elbo": elbo.astype(np.float32)}
        yield "traces", pd.DataFrame({"method": method, "depth": depth, **trace})

    chains, each = (
        results.load(units.each_chain.needs[0]),
        loaded_together(model, results.load(units.each_chain)),
    )
    columns = {"sd_ratio": summaries(each).sd_ratio} | {name: chains[name] for name in OF_A_CHAIN}
    yield "chains", pd.DataFrame({"depth": depth, "chain": range(len(each)), **columns})

    if units.from_construction:
        fits, count = loaded_together(model, results.load(units.from_construction)), len(units.job.seeds)
        labels = {"depth": depth, "stage": np.repeat(STAGES, count), "repeat": np.tile(range(count), 2)}
        yield "from_construction", pd.DataFrame({**labels, **summaries(fits).loc[:, :"elbo"]})
        for stage, fit in zip(STAGES, fits[::count], strict=True):
            yield "construction_bands", pd.DataFrame({"depth": depth, "stage": stage, **_band(fit)})


def make_tables(config: Config, results: Results) -> Tables:
    data = [("data", pd.DataFrame(gap_split(config.seed).data.train, columns=["x", "y"]))]
    depths = (_gap(depth, units, results) for depth, units in results.plan.inputs.items())
    return collect(data, _construction(results), *depths)
