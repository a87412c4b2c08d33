"""Long tables from the units."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnnexp.experiments.in_between import gap, targets
from bnnexp.experiments.in_between.config import Config
from bnnexp.experiments.in_between.construction import EDGES, SPREADS, construct
from bnnexp.runner.unit import Arrays, Results

SUMMARY = ("sd_gap", "sd_data", "sd_ratio", "predictive_sd_ratio", "rmse", "converged")
OF_ONE_METHOD = ("elbo", "late_gain", "rhat", "ess")
OF_A_CHAIN = ("transitions", "acceptance", "divergences", "depth_limit_hits", "step_size", "gradients")

Pieces = Iterator[tuple[str, pd.DataFrame]]


def _construction(results: Results) -> Pieces:
    y = (EDGES[1:] + EDGES[:-1]) / 2
    for job, arrays in results.of(construct):
        controls = {name: arrays[name] for name in ("ks_floor", "ks_gaussian")}
        for spread, ks, kl in zip(SPREADS, arrays["ks"], arrays["kl"], strict=True):
            labels = {"repeat": job.repeat, "weight_sd": spread, "x": targets.PROBES}
            yield "construction", pd.DataFrame({**labels, "ks": ks, **controls, "kl": kl})
        if job.repeat == 0:
            for x, sampled in zip(targets.PROBES, arrays["density"], strict=True):
                yield (
                    "densities",
                    pd.DataFrame({"x": x, "y": y, "network": sampled, "target": targets.density(y, x)}),
                )


def _posterior(method: str, depth: int, arrays: Arrays) -> Pieces:
    labels = {"method": method, "depth": depth}
    measures = {name: arrays.get(name, np.nan) for name in SUMMARY + OF_ONE_METHOD}
    fits = pd.DataFrame({**labels, "repeat": range(len(arrays["mean"])), **measures})
    yield "gap", fits.assign(warnings=str(arrays.get("warnings", "")) or None)
    best = int(fits["elbo"].fillna(-np.inf).argmax())
    band = {name: arrays[name][best].astype(np.float32) for name in ("mean", "sd")}
    yield "bands", pd.DataFrame({**labels, "repeat": best, "x": targets.GRID, **band})


def _gap(results: Results) -> Pieces:
    for method, function in ("meanfield", gap.fit_meanfield), ("full", gap.fit_full):
        for job, arrays in results.of(function):
            yield from _posterior(method, job.regression.depth, arrays)
            steps = np.arange(1, gap.EPOCHS + 1) * (job.steps // gap.EPOCHS)
            for repeat, trace in enumerate(arrays["trace"]):
                labels = {"method": method, "depth": job.regression.depth, "repeat": repeat}
                yield "traces", pd.DataFrame({**labels, "step": steps, "elbo": trace.astype(np.float32)})
    ratios = {}
    for regression, arrays in results.of(gap.pool_chains):
        yield from _posterior("nuts", regression.depth, arrays)
        ratios[regression] = arrays["chain_sd_ratio"]
    for job, arrays in results.of(gap.sample_chain):
        row = {
            "depth": job.regression.depth,
            "chain": job.index,
            "sd_ratio": ratios[job.regression][job.index],
        }
        yield "chains", pd.DataFrame([row | {name: arrays[name].item() for name in OF_A_CHAIN}])


def make_tables(config: Config, results: Results) -> dict[str, pd.DataFrame]:
    x, y = targets.clusters(config.seed)
    pieces = defaultdict(list, data=[pd.DataFrame({"x": x, "y": y})])
    for name, piece in (*_construction(results), *_gap(results)):
        pieces[name].append(piece)
    return {name: pd.concat(frames, ignore_index=True) for name, frames in pieces.items()}
