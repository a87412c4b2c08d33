"""What was read, what each method predicts, how far that is from the reference, and the conclusion."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.comparison import scores
from bnnexp.comparison.distances import against_reference, columns
from bnnexp.data.dataset.holdout import duplicate_groups
from bnnexp.data.dataset.loading import Dataset
from bnnexp.errors import UserError
from bnnexp.experiments.meanfield_cost.conclusion import conclusion_table
from bnnexp.experiments.meanfield_cost.config import YOURS, Config
from bnnexp.experiments.meanfield_cost.costs import seconds_of
from bnnexp.experiments.meanfield_cost.files import make_files as make_files
from bnnexp.experiments.meanfield_cost.inputs import Attempt, Inputs
from bnnexp.experiments.meanfield_cost.recommendation import recommendation
from bnnexp.experiments.meanfield_cost.splits import over_splits
from bnnexp.experiments.meanfield_cost.verdicts import ONE_FEATURE, verdict_table
from bnnexp.fitting.fitted import prediction_columns
from bnnexp.inference.distances import epistemic_sd
from bnnexp.inference.methods import REFERENCE
from bnnexp.inference.posterior import Posterior
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.tables import TableRows, Tables, collect
from bnnexp.runner.unit import Results, with_needs

LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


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


def _summary(own: Posterior, reference: Posterior, data: Dataset, rows: scores.Bootstrap) -> dict[str, Any]:
    row: dict[str, Any] = columns(scores.held_out_scores(own.arrays, data.test[:, -1], rows))
    row |= against_reference(own.arrays, reference.arrays, rows)
    shifted = against_reference(own.arrays, reference.arrays, rows, "shifted_")
    row |= {f"shifted_{name}": value for name, value in shifted.items() if name.startswith("spread")}
    network = own.model.network
    width = max(network.sizes[1:-1], default=0) if isinstance(network, Perceptron) else math.nan
    row |= {"width": width, "parameters": own.model.size}
    row |= {"distinct_test_rows": rows.distinct, "converged": not own.reason, "doubt": own.reason}
    row |= own.diagnostics
    if row.get("reference") == "pooled":  # it gives verdicts, but its chains have not mixed
        row["converged"] = False
    if own is reference and len(data.encoding.features) == 1:
        row["shifted_doubt"] = ONE_FEATURE
    return row


def _calibration(own: Sequence[Mapping[str, Floats]], y: Floats) -> dict[str, Any]:
    """Of the test rows of all splits together."""
    if "quantile" in own[0]:
        quantiles = np.concatenate([part["quantile"] for part in own])
        points = [(level, scores.covered(quantiles, level).mean(), len(y)) for level in LEVELS]
    else:
        bins, confidence, right = scores.confidence_bins(np.concatenate([part["mean"] for part in own]), y)
        points = [(confidence[rows].mean(), right[rows].mean(), rows.sum()) for rows in bins.T if rows.any()]
    stated, observed, rows = zip(*points or [(math.nan, math.nan, 0)], strict=True)
    return {"stated": stated, "observed": observed, "rows": rows}


def _surface(own: Mapping[str, Floats], inputs: Inputs) -> dict[str, Any]:
    """Of several classes, each over one feature, and only the likeliest at each point over two."""
    mean, spread = own["grid_mean"], own["grid_spread"]
    labels = np.array(inputs.splits[0].data.encoding.target.labels or [""])
    points, outputs = np.indices(mean.shape).reshape(2, -1)
    if len(labels) == 2:
        points, outputs = points[1::2], outputs[1::2]
    elif inputs.grid.shape[1] == 2:
        points, outputs = np.arange(len(mean)), mean.argmax(axis=1)
        spread = np.broadcast_to(epistemic_sd(spread)[:, None], mean.shape)
    values = {f"x{n + 1}": axis[points] for n, axis in enumerate(inputs.grid.T)}
    values |= {"label": labels[outputs], "mean": mean[points, outputs]}
    values["epistemic_sd"] = spread[points, outputs]
    if "grid_sd" in own:
        values["sd"] = own["grid_sd"][:, 0]
    return values


def _finished(results: Results) -> list[Attempt]:
    """A method of the user's that failed on one split is left out at that depth."""
    attempts: list[Attempt] = results.plan.inputs.attempts
    failed = {(own.method, own.model.network.depth) for own in attempts if own.unit not in results.plan.units}
    return [own for own in attempts if (own.method, own.model.network.depth) not in failed]


def _timing(results: Results) -> pd.DataFrame:
    """A method's last unit also has the seconds of its whole fit, the fits that it starts from included."""
    rows: dict[str, dict[str, Any]] = {
        key: {"unit": unit.label, "cpu_seconds": results.cpu_seconds(unit)}
        for key, unit in with_needs(results.plan.units).items()
    }
    for attempt in _finished(results):
        own = Posterior.load(attempt.model, results.load(attempt.unit)).diagnostics.get("cpu_seconds", 0)
        seconds = own + sum(rows[key]["cpu_seconds"] for key in with_needs(attempt.unit.needs[:1]))
        rows[attempt.unit.key] |= {
            "depth": attempt.model.network.depth,
            "method": attempt.method,
            "fit_seconds": seconds,
        }
    return pd.DataFrame(rows.values()).astype({"depth": "Int64"})


def _compared(results: Results) -> dict[int, dict[str, list[Posterior]]]:
    """Each split's predictions, by depth and method; the reference is first at each depth."""
    found: dict[int, dict[str, list[Posterior]]] = defaultdict(lambda: defaultdict(list))
    for attempt in _finished(results):
        found[attempt.model.network.depth][attempt.method].append(
            Posterior.load(attempt.model, results.load(attempt.unit))
        )
    for (_, depth), arrays in (results.plan.inputs.yours or {}).items():
        found[depth][YOURS].append(Posterior(found[depth][REFERENCE][0].model, arrays))
    return found


def _methods(results: Results) -> Iterator[TableRows]:
    inputs: Inputs = results.plan.inputs
    labels = inputs.splits[0].data.encoding.target.labels
    y = np.concatenate([split.data.test[:, -1] for split in inputs.splits])
    for depth, methods in _compared(results).items():
        for number, split in enumerate(inputs.splits):
            data, rng = split.data, np.random.default_rng(seed_from(split.seed, "bootstrap"))
            rows = scores.Bootstrap.of(duplicate_groups(data.test), rng)
            for method, each in methods.items():
                keys = {"depth": depth, "method": method} | ({"split": number} if len(each) > 1 else {})
                yield "summary", keys | _summary(each[number], methods[REFERENCE][number], data, rows)
                for prefix, lines in ("", data.test_lines), ("shifted_", -data.test_lines):
                    values = prediction_columns(each[number].arrays, labels, prefix)
                    yield f"{prefix}predictions", pd.DataFrame(keys | {"row": lines} | values)
        for method, each in methods.items():
            keys = {"depth": depth, "method": method}
            yield "calibration", pd.DataFrame(keys | _calibration([own.arrays for own in each], y))
            if "grid_mean" in each[0].arrays:
                yield "surface", pd.DataFrame(keys | _surface(each[0].arrays, inputs))


def _data(inputs: Inputs) -> Iterator[TableRows]:
    """Also the training rows under the bands or surfaces, and the name of each category's code."""
    encoding = inputs.splits[0].data.encoding
    yield "data", data_table(inputs.splits[0].data)
    if len(inputs.grid):
        names = [f"x{n + 1}" for n in range(len(encoding.features))] + ["y"]
        yield "points", pd.DataFrame(inputs.shown, columns=names)
        for name, column in zip(names, [*encoding.features, encoding.target], strict=True):
            for code, label in list(enumerate(label or "(blank)" for label in column.labels)) or [(-1, "")]:
                yield "axes", {"axis": name, "column": column.name, "code": code, "label": label}


def make_tables(config: Config, results: Results) -> Tables:
    tables = collect(_methods(results), _data(results.plan.inputs))
    if "split" in tables["summary"]:
        tables["splits"], tables["summary"] = tables["summary"], over_splits(tables["summary"])
    summary, timing = tables["summary"], _timing(results)
    if (summary.method == REFERENCE).all():
        raise UserError("no method is left to compare with NUTS")
    # Seconds differ from run to run, so they join the results only where a method has no count of gradients.
    if "cpu_seconds" in summary:
        summary["cpu_seconds"] = seconds_of(summary, timing)
    verdicts = verdict_table(summary, config.budget)
    recommended = recommendation(config, verdicts, summary)
    conclusion = conclusion_table(verdicts, summary, recommended, summary.depth.nunique() > 1)
    return {"conclusion": conclusion, "verdicts": verdicts, **tables, "timing": timing}
