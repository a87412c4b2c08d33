"""Figures 4 and 5: the weights that the hypernetwork gives."""

from typing import Any

import numpy as np
import pandas as pd

from bnnexp.experiments.warping.claims import NO_GP
from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.figures.parts import cases_of, few_ticks, histogram, normal_curve, two_lines
from bnnexp.experiments.warping.prose import PROSE
from bnnexp.experiments.warping.rules import MULTIMODAL
from bnnexp.experiments.warping.settings import AUTHORS
from bnnexp.report.style import BLUE, CaptionedFigure, page_panels
from bnnexp.report.words import case_label
from bnnexp.runner.tables import Tables, select

SLIGHT_SKEWNESS, SLIGHT_KURTOSIS = 0.5, 1.0  # the usual rules of thumb
DRAWN = "weight_draws", "weights", "weight_summary"


def _medians(shapes: pd.DataFrame) -> dict[str, Any]:
    skewness, kurtosis = shapes["skewness"].abs().median(), shapes["excess_kurtosis"].median()
    slight = skewness < SLIGHT_SKEWNESS and abs(kurtosis) < SLIGHT_KURTOSIS
    return {"skewness": skewness, "kurtosis": kurtosis, "slight": slight}


def _departures(tables: Tables) -> dict[str, Any]:
    """How far the first repeat's weights are from Gaussian, for the caption."""
    shapes = tables["weights"].dropna(subset="skewness")
    of_gps = shapes[~shapes["row"].str.endswith(NO_GP)]
    own = select(tables["weight_summary"], source="hypernetwork", repeat=0)
    others = tables.get("settings_weight_summary")
    return {
        "tested": len(shapes),
        "of_gps": _medians(of_gps) if len(of_gps) else None,
        "multimodal": list(own.loc[own["multimodal"] > MULTIMODAL.above, "row"]),
        "own": own,
        "theirs": () if others is None else select(others, setting=AUTHORS, source="hypernetwork", repeat=0),
    }


def histograms(config: Config, tables: Tables) -> CaptionedFigure:
    cases, shapes = cases_of(tables), tables["weights"].set_index(["row", "weight"])
    shown = tables["weight_draws"].query("role in ['random', 'least unimodal']")
    groups = shown.groupby(["row", "role", "weight"], sort=False)["value"]
    each = groups.ngroups // len(cases)
    figure, axes = page_panels(each, len(cases), 0.6 + 1.5 * each)
    for panel, ((case, role, weight), values) in zip(axes.T.flat, groups, strict=True):
        shape = shapes.loc[case, weight]
        histogram(panel, values, BLUE)
        normal_curve(panel, values.mean(), values.std())
        title = "too few distinct\nvalues to test"
        if np.isfinite(shape["normality"]):
            title = f"skewness {shape['skewness']:z.1f}\nexcess kurtosis {shape['excess_kurtosis']:z.1f}"
        which = f"layer {shape['layer']:.0f}" if role == "random" else "picked"
        panel.set_title(title.replace("-", "−"), size="small")
        panel.set_xlabel(f"weight {weight}, {which}", size="small")
        panel.set_yticks([])
        panel.locator_params(axis="x", nbins=2)
    for panel, case in zip(axes[0], cases, strict=True):
        panel.annotate(
            two_lines(case), (0.5, 1), (0, 28), "axes fraction", "offset points", ha="center", weight="bold"
        )
    return PROSE.figure(
        "warping_fig04_weights", figure, DRAWN, ["weights_"], config=config, **_departures(tables)
    )


def adjacent(config: Config, tables: Tables) -> CaptionedFigure:
    cases = cases_of(tables)
    figure, axes = page_panels(len(cases), 2, 0.6 + 1.5 * len(cases), sharex="row", sharey="row")
    for (points, cells), case in zip(axes, cases, strict=True):
        first, second = (select(tables["weight_draws"], row=case, role=role) for role in ("first", "second"))
        weight = first["weight"].iloc[0]
        r = select(tables["weights"], row=case, weight=weight)["next_correlation"].iloc[0]
        x, y = first["value"], second["value"]
        points.plot(x, y, ".", color=BLUE, markersize=2, alpha=0.5, rasterized=True)
        image = cells.hexbin(x, y, gridsize=22, mincnt=1, cmap="viridis", linewidths=0)
        figure.colorbar(image, cax=cells.inset_axes((1.03, 0, 0.04, 1)), label="networks")
        points.set(title=case_label(case, ", "), xlabel=f"weight {weight}", ylabel=f"weight {weight + 1}")
        title = f"correlation {r:z.2f}".replace("-", "−") if np.isfinite(r) else ""
        cells.set(title=title, xlabel=f"weight {weight}")
        few_ticks(points)
    return PROSE.figure("warping_fig05_adjacent", figure, DRAWN, ["adjacent_weights_covary"], config=config)
