"""All the priors side by side, which the paper does not show."""

import numpy as np
from matplotlib.ticker import LogLocator, NullLocator

from bnnexp.experiments.warping.figures.parts import curves, rows_of, share_y, tick
from bnnexp.report.axes import legend
from bnnexp.report.style import COLOURS, GREY, CaptionedFigure, panels
from bnnexp.runner.tables import Tables, select

MEASURES = {
    "error": "covariance error",
    "mean_error": "error of the mean (target sd)",
    "variance_ratio": "variance over the target's",
    "sliced_wasserstein": "sliced Wasserstein (target sd)",
}
LABELS = {
    "standard": "standard: N(0, I)",
    "rescaled": "rescaled N(0, I)",
    "diagonal": "diagonal (the paper's)",
    "direct": "direct",
    "low_rank": "low_rank",
    "full": "full",
    "mixture": "mixture",
    "reconstruction": "hypernetwork's fits",
    "target": "floor: target's samples",
}
LEAST = 1e-3  # smaller values are drawn here, as a logarithmic axis cannot show zero


def measures(tables: Tables) -> CaptionedFigure:
    rows = rows_of(tables)
    figure, axes = panels(1, len(MEASURES), size=(2.7, 3.6), sharey=True)
    for panel, (column, label) in zip(axes[0], MEASURES.items(), strict=True):
        for index, row in enumerate(rows):
            table = select(tables["measures"], row=row)
            heights = table["prior"].map(list(LABELS).index) + 0.17 * (index - (len(rows) - 1) / 2)
            style = {"color": COLOURS[index], "markersize": 4, "alpha": 0.8, "markeredgewidth": 0}
            panel.plot(table[column].clip(lower=LEAST), heights, "osD^"[index], label=row, **style)
        for boundary in np.arange(len(LABELS) - 1) + 0.5:
            panel.axhline(boundary, color=GREY, linewidth=0.3)
        if column == "variance_ratio":
            panel.axvline(1, color="black", linewidth=0.8)
        panel.set(xscale="log", xlabel=label)
        panel.xaxis.set_major_locator(LogLocator(numticks=5))
        panel.xaxis.set_minor_locator(NullLocator())
        panel.xaxis.set_major_formatter(tick)
    axes[0, 0].set_yticks(range(len(LABELS)), LABELS.values())
    axes[0, 0].set_ylim(len(LABELS) - 0.5, -0.5)
    legend(axes[0, 0])
    return CaptionedFigure(
        "warping_priors_measures",
        figure,
        "Every prior against its target",
        "Four measures on fresh functions, a mark for each repeat; those under 0.001 are drawn there. Lower "
        "is better, except that the variance ratio should be 1. direct is trained on the first two measures, "
        "so judge it by the last.",
        ("covariance_error", "measures", *(["generalisation"] if "generalisation" in tables else [])),
        "It fits only the diagonal Gaussian, and suggests a mixture.",
    )


def samples(tables: Tables) -> CaptionedFigure:
    rows, sources = (
        rows_of(tables),
        ("target", "rescaled", "diagonal", "direct", "low_rank", "full", "mixture"),
    )
    figure, axes = panels(len(rows), len(sources), size=(1.6, 1.25 + 0.5 / len(rows)), sharex=True)
    for line, row in zip(axes, rows, strict=True):
        functions = select(tables["functions"], row=row)
        for panel, source in zip(line, sources, strict=True):
            curves(panel, functions, source, linewidth=0.8)
        share_y(line)
        line[0].set_ylabel(f"{row}\nf(x)")
        for panel in line[1:]:
            panel.set_yticks([])
    for top, bottom, source in zip(axes[0], axes[-1], sources, strict=True):
        top.set_title(source)
        bottom.set_xlabel("x")
    return CaptionedFigure(
        "warping_priors_functions",
        figure,
        "Functions from every prior",
        "Five functions from the target and from each prior, on one scale in each row.",
        ("functions",),
    )
