"""The measures of every fit, their summary, and the bands and points of the first repeat."""

import numpy as np
import pandas as pd

from bnnexp.experiments.prior_transfer.compute import transfer
from bnnexp.experiments.prior_transfer.config import Config
from bnnexp.runner.claims import over_repeats
from bnnexp.runner.unit import Results

PAIR = ["row", "prior", "inference"]
MEASURES = ("rmse", "sd_ratio", "distance", "log_density", "coverage", "exact_log_density", "exact_coverage")
BAND = ("mean", "sd", "exact_mean", "exact_sd")


def summarize(fits: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for pair, group in fits.groupby(PAIR, sort=False):
        for measure in MEASURES:
            estimate = over_repeats(group[measure])
            counts = len(group), group.failed.sum(), (~group.converged).sum()
            rows.append((*pair, measure, estimate.value, estimate.low, estimate.high, *counts))
    columns = [*PAIR, "measure", "value", "low", "high", "repeats", "failed", "unconverged"]
    return pd.DataFrame(rows, columns=columns)


def make_tables(config: Config, results: Results) -> dict[str, pd.DataFrame]:
    frames, bands, points = [], [], {}
    for task, arrays in results.of(transfer):
        subject = task.subject
        labels = {"row": subject.row, "prior": subject.prior, "inference": task.method.inference}
        scalars = {name: values for name, values in arrays.items() if values.ndim == 1}
        frames.append(pd.DataFrame({**labels, "repeat": task.repeats, **scalars}))
        if task.repeats[0] == 0:
            bands.append(
                pd.DataFrame({**labels, "x": subject.grid, **{name: arrays[name][0] for name in BAND}})
            )
            first = {"x": arrays["x"][0], "y": arrays["y"][0], "noise": task.noise}
            points[subject.row] = pd.DataFrame({"row": subject.row, **first})
    fits = pd.concat(frames, ignore_index=True)
    fits["failed"] = ~np.isfinite(fits.rmse)
    return {
        "transfer": fits,
        "summary": summarize(fits),
        "bands": pd.concat(bands, ignore_index=True),
        "points": pd.concat(points.values(), ignore_index=True),
    }
