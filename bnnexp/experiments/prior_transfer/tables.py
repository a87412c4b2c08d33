"""The measures of every fit, their summary, and the bands and points of the first repeat."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnnexp.claims import over_repeats
from bnnexp.experiments.prior_transfer.config import Config
from bnnexp.experiments.prior_transfer.fitting import transfer
from bnnexp.runner.tables import TableRows, Tables, collect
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


def _pieces(results: Results) -> Iterator[TableRows]:
    cases = set()
    for job, arrays in results.of(transfer):
        tested = job.tested
        labels = {"row": tested.case, "prior": tested.prior}
        scalars = {name: values for name, values in arrays.items() if values.ndim == 1}
        yield "transfer", pd.DataFrame({**labels, **scalars, "failed": ~np.isfinite(arrays["rmse"])})
        for index in np.flatnonzero(arrays["repeat"] == 0):
            band = {"inference": str(arrays["inference"][index]), "x": tested.grid}
            yield "bands", pd.DataFrame(labels | band | {name: arrays[name][index] for name in BAND})
        if tested.case not in cases:
            cases.add(tested.case)
            points = {"x": arrays["x"][0], "y": arrays["y"][0], "noise": job.noise}
            yield "points", pd.DataFrame({"row": tested.case, **points})


def make_tables(config: Config, results: Results) -> Tables:
    tables = collect(_pieces(results))
    return tables | {"summary": summarize(tables["transfer"])}
