"""What was read, what each method predicts, how far that is from the reference, and the conclusion."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.experiments.meanfield_cost import measures
from bnnexp.experiments.meanfield_cost.approximation import fit_approximation
from bnnexp.experiments.meanfield_cost.conclusion import conclusion_table
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.convergence import fit_doubt, reference_doubt
from bnnexp.experiments.meanfield_cost.dataset import Dataset, Description
from bnnexp.experiments.meanfield_cost.reference import pool_chains
from bnnexp.experiments.meanfield_cost.verdicts import ASPECTS, verdict_table
from bnnexp.numerics.model import Model
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Arrays, Results

LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
CHAIN_COLUMNS = (
    "rhat", "ess", "shifted_rhat", "shifted_ess",
    "gradients", "transitions", "divergences", "depth_limit_hits", "stuck_chains",
)  # fmt: skip
FIT_COLUMNS = ("elbo", "elbo_change", "steps", "failed_restarts")
ONE_FEATURE = "one feature gives no shifted rows (the figure of bands shows the uncertainty beyond the data)"


@dataclass(frozen=True)
class Posterior:
    """One method's result at one depth."""

    method: str
    model: Model
    arrays: Arrays
    reference: Arrays
    health: dict[str, Any]

    @property
    def keys(self) -> dict[str, Any]:
        return {"depth": len(self.model.architecture.sizes) - 2, "method": self.method}


def _posteriors(results: Results) -> Iterator[Posterior]:
    fits = {(job.model, job.method): (job, arrays) for job, arrays in results.of(fit_approximation)}
    for reference, pooled in results.of(pool_chains):
        doubt = reference_doubt(pooled)
        health: dict[str, Any] = {"converged": not doubt}
        health["stopped"] = "ess" if pooled["ess"] >= reference.ess else "budget"
        health |= {name: pooled[name].item() for name in CHAIN_COLUMNS}
        one_feature = len(reference.data.description.features) == 1
        shifted_doubt = ONE_FEATURE if one_feature else reference_doubt(pooled, shifted=True)
        health |= {"doubt": doubt, "shifted_doubt": shifted_doubt}
        yield Posterior("nuts", reference.model, pooled, pooled, health)
        bar = -math.inf
        for method in ("meanfield", "full"):
            job, fit = fits[reference.model, method]
            doubt, bar = fit_doubt(fit, job.tolerance, bar), float(fit["elbo"])
            health = {"converged": not doubt, "doubt": doubt} | {
                name: fit[name].item() for name in FIT_COLUMNS
            }
            yield Posterior(method, reference.model, fit, pooled, health)


def data_table(about: Description) -> pd.DataFrame:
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
        for part in about.roles
    )


def _half(pooled: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in pooled.items() if name.startswith(prefix)}


def _summary(
    posterior: Posterior, data: Dataset, about: Description, rows: measures.Bootstrap
) -> dict[str, Any]:
    y = data.scaling.centre + data.scaling.scale * data.test_y
    estimates = measures.held_out_scores(posterior.arrays, y, rows)
    estimates |= measures.distances(posterior.arrays, posterior.reference, rows)
    floors = measures.distances(
        _half(posterior.reference, "first_"), _half(posterior.reference, "second_"), rows
    )
    row = posterior.keys
    for name, estimate in estimates.items():
        row |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    row |= {f"{aspect.name}_floor": floors[f"{aspect.name}_distance"].value for aspect in ASPECTS}
    hidden = posterior.model.architecture.sizes[1:-1]
    row |= {"width": max(hidden, default=0), "parameters": posterior.model.size}
    return row | {"distinct_test_rows": int(about.groups.max()) + 1} | posterior.health


def _predictions(posterior: Posterior, about: Description) -> pd.DataFrame:
    arrays = posterior.arrays
    if about.target.labels:
        values = {f"p_{label}": p for label, p in zip(about.target.labels, arrays["mean"].T, strict=True)}
    else:
        values = {"mean": arrays["mean"][:, 0], "sd": arrays["sd"][:, 0]}
    values["epistemic_sd"] = measures.epistemic_sd(arrays["spread"])
    return pd.DataFrame(posterior.keys | {"row": about.lines} | values)


def _calibration(posterior: Posterior, data: Dataset) -> pd.DataFrame:
    if data.classes:
        bins, confidence, right = measures.confidence_bins(posterior.arrays["mean"], data.test_y)
        points = [(confidence[rows].mean(), right[rows].mean(), rows.sum()) for rows in bins.T if rows.any()]
    else:
        quantiles = posterior.arrays["quantile"]
        points = [(level, measures.covered(quantiles, level).mean(), len(quantiles)) for level in LEVELS]
    stated, observed, rows = zip(*points or [(math.nan, math.nan, 0)], strict=True)
    return pd.DataFrame(posterior.keys | {"stated": stated, "observed": observed, "rows": rows})


def _surface(posterior: Posterior, about: Description) -> pd.DataFrame:
    """Of several classes, each over one feature, and only the likeliest at each point over two."""
    mean, spread = posterior.arrays["grid_mean"], posterior.arrays["grid_spread"]
    labels = np.array(about.target.labels or [""])
    points, outputs = np.indices(mean.shape).reshape(2, -1)
    if len(labels) == 2:
        points, outputs = points[1::2], outputs[1::2]
    elif len(about.features) == 2:
        points, outputs = np.arange(len(mean)), mean.argmax(axis=1)
        spread = np.broadcast_to(measures.epistemic_sd(spread)[:, None], mean.shape)
    columns = {f"x{n + 1}": axis[points] for n, axis in enumerate(about.grid.T)}
    columns |= {
        "label": labels[outputs],
        "mean": mean[points, outputs],
        "epistemic_sd": spread[points, outputs],
    }
    if "grid_sd" in posterior.arrays:
        columns["sd"] = posterior.arrays["grid_sd"][:, 0]
    return pd.DataFrame(posterior.keys | columns)


def _drawn_data(about: Description) -> dict[str, pd.DataFrame]:
    """The training rows under the bands or surfaces, and the name of each category's code."""
    names = [f"x{n + 1}" for n in range(len(about.features))] + ["y"]
    axes = [
        (name, column.name, code, label)
        for name, column in zip(names, [*about.features, about.target], strict=True)
        for code, label in list(enumerate(column.labels)) or [(-1, "")]
    ]
    return {
        "points": pd.DataFrame(about.shown, columns=names),
        "axes": pd.DataFrame(axes, columns=["axis", "column", "code", "label"]),
    }


def make_tables(config: Config, results: Results) -> dict[str, pd.DataFrame]:
    data = next(results.of(pool_chains))[0].data
    about = data.description
    posteriors = list(_posteriors(results))
    rows = measures.Bootstrap.of(about.groups, np.random.default_rng(seed_from(config.seed, "bootstrap")))
    summary = pd.DataFrame(_summary(posterior, data, about, rows) for posterior in posteriors)
    verdicts = verdict_table(summary, config.budget)
    tables = {
        "conclusion": conclusion_table(verdicts, summary),
        "verdicts": verdicts,
        "summary": summary,
        "data": data_table(about),
        "predictions": pd.concat([_predictions(p, about) for p in posteriors], ignore_index=True),
        "calibration": pd.concat([_calibration(p, data) for p in posteriors], ignore_index=True),
    }
    if len(about.grid):
        tables["surface"] = pd.concat([_surface(p, about) for p in posteriors], ignore_index=True)
        tables |= _drawn_data(about)
    return tables
