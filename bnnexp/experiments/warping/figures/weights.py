"""Figures 4 and 5: the weights that the hypernetwork gives."""

import numpy as np
import pandas as pd

from bnnexp.experiments.warping.claims import NO_GP
from bnnexp.experiments.warping.figures.parts import cases_of, few_ticks, histogram, normal_curve, two_lines
from bnnexp.experiments.warping.rules import MULTIMODAL
from bnnexp.experiments.warping.settings import AUTHORS
from bnnexp.report.style import BLUE, CaptionedFigure, page_panels
from bnnexp.report.words import case_label
from bnnexp.runner.tables import Tables, select

SLIGHT_SKEWNESS, SLIGHT_KURTOSIS = 0.5, 1.0  # the usual rules of thumb


def _shares(summary: pd.DataFrame) -> str:
    found = select(summary, source="hypernetwork", repeat=0)
    return (
        f"a 1% test finds {found['skewed'].mean():.0%} of all weights skewed and "
        f"{found['heavy_tailed'].mean():.0%} heavy-tailed"
    )


def _against_the_paper(tables: Tables) -> str:
    shapes = tables["weights"].dropna(subset="skewness")
    if shapes.empty:
        return "There are too few draws to test."
    sentences = []
    if len(of_gps := shapes[~shapes["row"].str.endswith(NO_GP)]):
        skewness, kurtosis = of_gps["skewness"].abs().median(), of_gps["excess_kurtosis"].median()
        lead = "The weights for GP targets are not Gaussian"
        if skewness < SLIGHT_SKEWNESS and abs(kurtosis) < SLIGHT_KURTOSIS:
            lead = "Unlike in the paper, the weights for GP targets are nearly Gaussian"
        sentences.append(
            f"{lead}: their median skewness is {skewness:.2f} in size, and their median excess kurtosis "
            f"{kurtosis:z.2f}."
        )
    modes = select(tables["weight_summary"], source="hypernetwork", repeat=0).set_index("row")["multimodal"]
    several = " and the ".join(map(case_label, modes.index[modes > MULTIMODAL.above]))
    sentences += [
        f"Several modes are found in {f'the {several}' if several else 'no column'}.",
        f"With so many draws even slight departures count, and {_shares(tables['weight_summary'])}.",
    ]
    others = tables.get("settings_weight_summary")
    if others is not None and len(theirs := select(others, setting=AUTHORS)):
        sentences.append(f"At {AUTHORS}, {_shares(theirs)}.")
    return " ".join(sentences)


def histograms(tables: Tables, settings: str) -> CaptionedFigure:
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
    return CaptionedFigure(
        "warping_fig04_weights",
        figure,
        "Warping Figure 4: histograms of single weights",
        "As in the paper, a column is a pair of an activation and a target. It has weights chosen at random "
        "and, last, one picked as the least likely to have one mode, each with its fitted normal. "
        + _against_the_paper(tables),
        ("weight_draws", "weights", "weight_summary"),
        "All the histograms are heavy-tailed and skewed, and those of the last column appear multimodal.",
        f"{settings} The paper's columns all have GP targets, and ours are the rows of its Figure 6.",
        ("weights_",),
    )


def adjacent(tables: Tables, settings: str) -> CaptionedFigure:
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
