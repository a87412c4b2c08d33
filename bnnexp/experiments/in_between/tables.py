"""Long tables from the units."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnnexp.data.gap import GRID
from bnnexp.experiments.in_between import gap, targets
from bnnexp.experiments.in_between.config import Config
from bnnexp.experiments.in_between.construction import EDGES, SPREADS, construct
from bnnexp.experiments.in_between.rich_start import fit_from_construction
from bnnexp.experiments.in_between.targets import STAGES
from bnnexp.numerics.model import perceptron_of
from bnnexp.runner.tables import TableRows, Tables, collect
from bnnexp.runner.unit import Arrays, Results

SUMMARY = ("sd_gap", "sd_data", "sd_ratio", "predictive_sd_ratio", "rmse", "converged")
OF_ONE_METHOD = ("elbo", "late_gain", "rhat", "ess")
OF_A_CHAIN = (
    "sd_ratio",
    "transitions",
    "acceptance",
    "divergences",
    "depth_limit_hits",
    "step_size",
    "gradients",
)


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


def _posterior(method: str, depth: int, arrays: Arrays) -> Iterator[TableRows]:
    labels = {"method": method, "depth": depth}
    measures = {name: arrays.get(name, np.nan) for name in SUMMARY + OF_ONE_METHOD}
    fits = pd.DataFrame({**labels, "repeat": range(len(arrays["mean"])), **measures})
    yield "gap", fits.assign(warnings=[reason or None for reason in arrays["warnings"].tolist()])
    best = int(fits["elbo"].fillna(-np.inf).argmax())
    band = {name: arrays[name][best].astype(np.float32) for name in ("mean", "sd")}
    yield "bands", pd.DataFrame({**labels, "repeat": best, "x": GRID, **band})


def _gap(results: Results) -> Iterator[TableRows]:
    for method, function in ("meanfield", gap.fit_meanfield), ("full", gap.fit_full):
        for job, arrays in results.of(function):
            depth, (repeat, step, elbo) = perceptron_of(job.target.model).depth, arrays["traces"].T
            yield from _posterior(method, depth, arrays)
            labels = {"method": method, "depth": depth, "repeat": repeat.astype(int)}
            trace = {"step": step.astype(int), "elbo": elbo.astype(np.float32)}
            yield "traces", pd.DataFrame(labels | trace)
    for target, arrays in results.of(gap.assess_chains):
        depth = perceptron_of(target.model).depth
        columns = {name: arrays[f"chain_{name}"] for name in OF_A_CHAIN}
        yield from _posterior("nuts", depth, arrays)
        yield "chains", pd.DataFrame({"depth": depth, "chain": range(targets.CHAINS), **columns})


def _from_construction(results: Results) -> Iterator[TableRows]:
    for job, arrays in results.of(fit_from_construction):
        depth, count = perceptron_of(job.target.model).depth, len(job.seeds)
        labels = {"depth": depth, "stage": np.repeat(STAGES, count), "repeat": np.tile(range(count), 2)}
        yield "from_construction", pd.DataFrame(labels | {name: arrays[name] for name in (*SUMMARY, "elbo")})
        for stage, index in zip(STAGES, (0, count), strict=True):
            band = {name: arrays[name][index].astype(np.float32) for name in ("mean", "sd")}
            yield "construction_bands", pd.DataFrame({"depth": depth, "stage": stage, "x": GRID, **band})


def make_tables(config: Config, results: Results) -> Tables:
    x, y = targets.gap_data(config.seed)
    data = [("data", pd.DataFrame({"x": x, "y": y}))]
    return collect(data, _construction(results), _gap(results), _from_construction(results))
