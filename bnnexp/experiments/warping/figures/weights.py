"""Figures 4 and 5: the weights that the hypernetwork gives."""

import numpy as np

from bnnexp.experiments.warping.figures.parts import cases_of, few_ticks, histogram, normal_curve, two_lines
from bnnexp.report.priors import case_label
from bnnexp.report.style import BLUE, CaptionedFigure, page_panels
from bnnexp.runner.tables import Tables, select


def _shares(tables: Tables) -> str:
    found = select(tables["weight_summary"], source="hypernetwork", repeat=0)
    skewed, heavy = found["skewed"].mean(), found["heavy_tailed"].mean()
    if np.isnan(skewed):
        return "There are too few draws to test."
    return f"Of all the weights here, a 1% test finds {skewed:.0%} skewed and {heavy:.0%} heavy-tailed."


def histograms(tables: Tables, settings: str) -> CaptionedFigure:
    cases, shapes = cases_of(tables), tables["weights"].set_index(["row", "weight"])
    shown = tables["weight_draws"].query("role in ['random', 'least unimodal']")
    groups = shown.groupby(["row", "role", "weight"], sort=False)["value"]
    figure, axes = page_panels(len(cases), groups.ngroups // len(cases), 0.2 + 1.5 * len(cases))
    for panel, ((case, role, weight), values) in zip(axes.flat, groups, strict=True):
        shape = shapes.loc[case, weight]
        histogram(panel, values, BLUE)
        normal_curve(panel, values.mean(), values.std())
        test = "skewness {skewness:z.1f}\nexcess kurtosis {excess_kurtosis:z.1f}".format(**shape)
        panel.set_title(
            test if np.isfinite(shape["normality"]) else "too few distinct\nvalues to test", size="small"
        )
        panel.set_xlabel(
            f"weight {weight}, " + (f"layer {shape['layer']:.0f}" if role == "random" else "picked"),
            size="small",
        )
        panel.set_yticks([])
        panel.locator_params(axis="x", nbins=2)
    for panel, case in zip(axes[:, 0], cases, strict=True):
        panel.set_ylabel(two_lines(case))
    return CaptionedFigure(
        "warping_fig04_weights",
        figure,
        "Warping Figure 4: histograms of single weights",
        "Weights chosen at random and, last, one picked as the least likely to have one mode, each with its "
        "fitted normal, whose skewness and excess kurtosis are 0. Our rows are the paper's columns. "
        + _shares(tables),
        ("weight_draws", "weights", "weight_summary"),
        "All the histograms are heavy-tailed and skewed, and those of one row appear multimodal.",
        settings,
        ("weights_",),
    )


def adjacent(tables: Tables, settings: str) -> CaptionedFigure:
    cases = cases_of(tables)
    figure, axes = page_panels(len(cases), 2, 0.6 + 1.5 * len(cases), sharex="row", sharey="row")
    for (points, cells), case in zip(axes, cases, strict=True):
        first, second = (select(tables["weight_draws"], row=case, role=role) for role in ("first", "second"))
        weight = first["weight"].iloc[0]
        r = select(tables["weights"], row=case, weight=weight)["next_correlation"].iloc[0]
        points.plot(
            first["value"], second["value"], ".", color=BLUE, markersize=2, alpha=0.5, rasterized=True
        )
        image = cells.hexbin(
            first["value"], second["value"], gridsize=22, mincnt=1, cmap="viridis", linewidths=0
        )
        figure.colorbar(image, cax=cells.inset_axes((1.03, 0, 0.04, 1)), label="networks")
        points.set(title=case_label(case, ", "), xlabel=f"weight {weight}", ylabel=f"weight {weight + 1}")
        cells.set(title=f"correlation {r:z.2f}" if np.isfinite(r) else "", xlabel=f"weight {weight}")
        few_ticks(points)
    return CaptionedFigure(
        "warping_fig05_adjacent",
        figure,
        "Warping Figure 5: adjacent weights",
        "One random pair of adjacent weights in each row, as points and as counts. A diagonal Gaussian would "
        "give an upright ellipse. The claim rests on all pairs, not on these.",
        ("weight_draws", "weights", "weight_summary"),
        "Adjacent weights covary significantly.",
        settings,
        ("adjacent_weights_covary",),
    )
