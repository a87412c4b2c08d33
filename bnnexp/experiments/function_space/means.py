"""The points of the figures: each network's means over the repeats whose references mixed."""

from typing import Any

import numpy as np
import pandas as pd

from bnnexp.claims import over_repeats
from bnnexp.comparison.measures import columns
from bnnexp.comparison.repeats import logarithm
from bnnexp.experiments.function_space.views import CELL, REGION_NAMES, Line, at_ends, ends_of
from bnnexp.runner.tables import Tables, select

LOSSES = "test_nll", "reference_test_nll"


def _means(fits: pd.DataFrame, overlap: float) -> dict[str, Any]:
    mixed = select(fits, reference="mixed")
    logs = columns({"prediction_distance": over_repeats(logarithm(mixed.prediction_distance), overlap)})
    return {
        **{name: np.exp(value) for name, value in logs.items()},
        "prediction_floor": mixed.prediction_floor.mean(),
        **columns({name: over_repeats(mixed[name], overlap) for name in LOSSES}),
        "repeats": len(mixed),
        "converged": fits.converged.all(),
    }


def means_of(tables: Tables) -> pd.DataFrame:
    """A row for each row of `series`, method and region. A distance's mean is geometric."""
    series, keys = tables["series"], [*CELL, "method", "region"]
    fits = tables["distances"].merge(series[[*CELL, "overlap"]].drop_duplicates(), on=CELL)
    rows = [
        dict(zip(keys, labels, strict=True)) | _means(own, own.overlap.iloc[0])
        for labels, own in fits.groupby(keys, sort=False)
    ]
    return series.drop(columns="overlap").merge(pd.DataFrame(rows), on=CELL)


def changes(tables: Tables, line: Line, method: str) -> dict[str, Any]:
    """A method's distances at a line's two ends, over the repeats that have both, as a row of the prose."""
    found = {
        region: np.exp(logarithm(at_ends(tables, line, method, region)).mean()).tolist()
        for region in REGION_NAMES
    }
    return {"label": line.label, "axis": line.axis, "ends": ends_of(tables, line), "method": method} | found
