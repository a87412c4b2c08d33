"""What was read, what each method predicts, how far that is from the reference, and the conclusion."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.data.dataset.holdout import duplicate_groups
from bnnexp.data.dataset.loading import Dataset
from bnnexp.experiments.meanfield_cost.assessment import assess
from bnnexp.experiments.meanfield_cost.conclusion import conclusion_table
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.inputs import Inputs
from bnnexp.experiments.meanfield_cost.verdicts import ASPECTS, verdict_table
from bnnexp.inference import scores
from bnnexp.inference.methods import REFERENCE
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.scores import Predictions
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.tables import Piece, Tables, collect
from bnnexp.runner.unit import Results

LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
ONE_FEATURE = "one feature gives no shifted rows (the figure of bands shows the uncertainty beyond the data)"


def data_table(data: Dataset) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "column": part.column.name,
            "role": part.role,
            "kind": part.column.kind,
            "values": len(part.column.filled),
            "missing": len(part.column.values) - len(part.column.filled),
            "mean": part.column.mean,
            "reason": part.reason,
        }
        for part in data.roles
    )


def _half(pooled: Predictions, prefix: str) -> Predictions:
    return {name.removeprefix(prefix): array for name, array in pooled.items() if name.startswith(prefix)}


def _summary(own: Posterior, reference: Posterior, data: Dataset, rows: scores.Bootstrap) -> dict[str, Any]:
    estimates = scores.held_out_scores(own.arrays, data.test[:, -1], rows)
    estimates |= scores.distances(own.arrays, reference.arrays, rows)
    floors = scores.distances(_half(reference.arrays, "first_"), _half(reference.arrays, "second_"), rows)
    row: dict[str, Any] = {}
    for name, estimate in estimates.items():
        row |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    row |= {f"{aspect.name}_floor": floors[f"{aspect.name}_distance"].value for aspect in ASPECTS}
    row |= {"width": max(own.model.architecture.sizes[1:-1], default=0), "parameters": own.model.size}
    row |= {"distinct_test_rows": rows.distinct, "converged": not own.reason, "doubt": own.reason}
    row |= own.diagnostics
    if row.get("reference") == "pooled":  # it gives verdicts, but its chains have not mixed
        row["converged"] = False
    if own is reference and len(data.encoding.features) == 1:
        row["shifted_doubt"] = ONE_FEATURE
    return row


def _predictions(own: Predictions, data: Dataset) -> dict[str, Any]:
    if labels := data.encoding.target.labels:
        values = {f"p_{label}": p for label, p in zip(labels, own["mean"].T, strict=True)}
    else:
        values = {"mean": own["mean"][:, 0], "sd": own["sd"][:, 0]}
    return {"row": data.test_lines, **values, "epistemic_sd": scores.epistemic_sd(own["spread"])}


def _calibration(own: Predictions, data: Dataset) -> dict[str, Any]:
    if data.encoding.target.labels:
        bins, confidence, right = scores.confidence_bins(own["mean"], data.test[:, -1])
        points = [(confidence[rows].mean(), right[rows].mean(), rows.sum()) for rows in bins.T if rows.any()]
    else:
        points = [(level, scores.covered(own["quantile"], level).mean(), len(data.test)) for level in LEVELS]
    stated, observed, rows = zip(*points or [(math.nan, math.nan, 0)], strict=True)
    return {"stated": stated, "observed": observed, "rows": rows}


def _surface(own: Predictions, inputs: Inputs) -> dict[str, Any]:
    """Of several classes, each over one feature, and only the likeliest at each point over two."""
    mean, spread = own["grid_mean"], own["grid_spread"]
    labels = np.array(inputs.data.encoding.target.labels or [""])
    points, outputs = np.indices(mean.shape).reshape(2, -1)
    if len(labels) == 2:
        points, outputs = points[1::2], outputs[1::2]
    elif inputs.grid.shape[1] == 2:
        points, outputs = np.arange(len(mean)), mean.argmax(axis=1)
        spread = np.broadcast_to(scores.epistemic_sd(spread)[:, None], mean.shape)
    columns = {f"x{n + 1}": axis[points] for n, axis in enumerate(inputs.grid.T)}
    columns |= {"label": labels[outputs], "mean": mean[points, outputs]}
    columns["epistemic_sd"] = spread[points, outputs]
    if "grid_sd" in own:
        columns["sd"] = own["grid_sd"][:, 0]
    return columns


def _methods(results: Results, seed: int) -> Iterator[Piece]:
    inputs, data = results.plan.inputs, results.plan.inputs.data
    rows = scores.Bootstrap.of(
        duplicate_groups(data.test), np.random.default_rng(seed_from(seed, "bootstrap"))
    )
    for job, saved in results.of(assess):
        own, keys = (
            Posterior.load(job.model, saved),
            {"depth": job.model.architecture.depth, "method": job.method.name},
        )
        if job.method.name == REFERENCE:  # the first at each depth
            reference = own
        yield "summary", keys | _summary(own, reference, data, rows)
        yield "predictions", pd.DataFrame(keys | _predictions(own.arrays, data))
        yield "calibration", pd.DataFrame(keys | _calibration(own.arrays, data))
        if len(inputs.grid):
            yield "surface", pd.DataFrame(keys | _surface(own.arrays, inputs))


def _data(inputs: Inputs) -> Iterator[Piece]:
    """Also the training rows under the bands or surfaces, and the name of each category's code."""
    encoding = inputs.data.encoding
    yield "data", data_table(inputs.data)
    if len(inputs.grid):
        names = [f"x{n + 1}" for n in range(len(encoding.features))] + ["y"]
        yield "points", pd.DataFrame(inputs.shown, columns=names)
        for name, column in zip(names, [*encoding.features, encoding.target], strict=True):
            for code, label in list(enumerate(column.labels)) or [(-1, "")]:
                yield "axes", {"axis": name, "column": column.name, "code": code, "label": label}


def make_tables(config: Config, results: Results) -> Tables:
    tables = collect(_methods(results, config.seed), _data(results.plan.inputs))
    verdicts = verdict_table(tables["summary"], config.budget)
    return {"conclusion": conclusion_table(verdicts, tables["summary"]), "verdicts": verdicts, **tables}
