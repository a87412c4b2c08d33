"""The posteriors' bands over the exact GP's, and the measures of every pair."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bnnexp.experiments.prior_transfer.config import Config
from bnnexp.experiments.prior_transfer.prose import PROSE
from bnnexp.report.axes import legend
from bnnexp.report.methods import style_of
from bnnexp.report.style import BLUE, GREEN, GREY, PURPLE, VERMILION, CaptionedFigure, page_panels
from bnnexp.report.words import case_label, prior_label
from bnnexp.runner.tables import Tables, select

COLOURS = {"diagonal": VERMILION, "direct": PURPLE, "low_rank": BLUE, "full": GREEN}
MEASURES = {
    "rmse": "error of the mean\n(RMS, units of y)",
    "sd_ratio": "standard deviation\nover the exact one",
    "log_density": "held-out log density\n(nats a point)",
    "coverage": "held-out coverage\nof the 95% interval",
}
IDEAL = {"rmse": 0.0, "sd_ratio": 1.0}


def _band(axes: Axes, band: pd.DataFrame, points: pd.DataFrame, colour: str) -> None:
    x, mean, sd, exact, exact_sd = band[["x", "mean", "sd", "exact_mean", "exact_sd"]].to_numpy(float).T
    axes.fill_between(x, mean - 2 * sd, mean + 2 * sd, color=colour, alpha=0.25, linewidth=0)
    axes.plot(x, mean, color=colour, linewidth=1.3)
    axes.plot(x, exact, color="black", linewidth=0.8, label="exact GP: mean")
    edges = axes.plot(x, exact[:, None] + np.outer(exact_sd, [-2, 2]), "--", color="black", linewidth=0.6)
    edges[0].set_label("exact GP: ± 2 sd")
    axes.plot(points.x, points.y, "o", color="black", markersize=3 if len(points) < 50 else 1.5, label="data")


def bands(config: Config, case: str, tables: Tables) -> CaptionedFigure:
    curves, points, fits = (select(tables[name], row=case) for name in ("bands", "points", "transfer"))
    priors, inferences = curves.prior.unique(), curves.inference.unique()
    figure, axes = page_panels(
        len(priors), len(inferences), 0.9 + 1.5 * len(priors), sharex=True, sharey=True
    )
    pairs = curves.groupby(["prior", "inference"], sort=False)
    for panel, ((prior, inference), band) in zip(axes.flat, pairs, strict=True):
        fit = select(fits, prior=prior, inference=inference, repeat=0).iloc[0]
        _band(panel, band, points, COLOURS.get(prior, BLUE))
        state = "\n(failed)" if fit.failed else "" if fit.converged else "\n(not converged)"
        heading = f"{style_of(inference).label}\n" * (prior == priors[0])
        panel.set_title(f"{heading}error {fit.rmse:.2g}, spread × {fit.sd_ratio:.2f}{state}", size="small")
        panel.set(xlabel="x", ylabel=f"{prior_label(prior)}\nf(x)")
        panel.label_outer()
    axes[0, 0].fill_between(
        [], [], color=GREY, alpha=0.3, linewidth=0, label="network: mean ± 2 sd, in colour"
    )
    legend(axes[0, 0], side="lower", ncols=2)
    values = {"case": case, "own_points": config.data.path is not None, "points": len(points)}
    captioned = PROSE.figure(
        "prior_transfer_bands", figure, ("bands", "points", "transfer"), noise=points.noise.iloc[0], **values
    )
    return replace(captioned, name=f"{captioned.name}_{case}")


def _measure(axes: Axes, fits: pd.DataFrame, summary: pd.DataFrame, measure: str) -> None:
    priors, inferences = list(fits.prior.unique()), list(fits.inference.unique())
    exact = IDEAL[measure] if measure in IDEAL else fits[f"exact_{measure}"].astype(float).mean()
    axes.axhline(exact, color="black", linewidth=0.7, linestyle="--", label="exact GP")
    for index, prior in enumerate(priors):
        colour, shift = COLOURS.get(prior, BLUE), 0.7 * ((index + 0.5) / len(priors) - 0.5)
        own = select(fits, prior=prior)
        places = own.inference.map(inferences.index).to_numpy(float) + shift + 0.08
        axes.plot(places, own[measure].to_numpy(float), ".", color=colour, alpha=0.4, markersize=3)
        rows = select(summary, prior=prior, measure=measure)
        mean, high = rows[["value", "high"]].to_numpy(float).T
        style: dict[str, Any] = {"fmt": "Dos^"[index], "markersize": 4, "linewidth": 1, "capsize": 2}
        x = np.arange(len(inferences)) + shift
        axes.errorbar(x, mean, high - mean, color=colour, label=prior_label(prior), **style)
    axes.set_xticks(
        range(len(inferences)),
        [style_of(name).label.replace(" ", "\n").replace("-", "-\n") for name in inferences],
    )
    axes.set_xlim(-0.5, len(inferences) - 0.5)


def comparison(tables: Tables) -> CaptionedFigure:
    fits, summary = tables["transfer"], tables["summary"]
    cases = fits.row.unique()
    figure, axes = page_panels(len(MEASURES), len(cases), 6.8, sharex=True, sharey="row")
    for case, column in zip(cases, axes.T, strict=True):
        for panel, (measure, label) in zip(column, MEASURES.items(), strict=True):
            _measure(panel, select(fits, row=case), select(summary, row=case), measure)
            panel.set(xlabel="inference", ylabel=label)
            panel.label_outer()
        column[0].set_title(case_label(case, ",\n"))
    # An overconfident fit scores hundreds of nats below the rest.
    if fits.log_density.astype(float).min() < -10:
        axes[list(MEASURES).index("log_density"), 0].set_yscale("symlog", linthresh=1)
    legend(axes[0, 0], side="lower", ncols=3, title="mean over repeats, 95% interval")
    return PROSE.figure("prior_transfer_measures", figure, ("transfer", "summary"))


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    yield comparison(tables)
    for case in tables["transfer"].row.unique():
        yield bands(config, case, tables)
