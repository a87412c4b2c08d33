"""The settings and the priors side by side, which the paper does not show."""

from textwrap import fill

import numpy as np
from matplotlib.ticker import LogLocator, NullLocator

from bnnexp.experiments.warping.claims import by_setting
from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.figures import parts
from bnnexp.experiments.warping.figures.parts import TITLES, cases_of, colour, tick, two_lines
from bnnexp.experiments.warping.prose import PROSE
from bnnexp.experiments.warping.settings import paper_name
from bnnexp.report.axes import legend
from bnnexp.report.style import COLOURS, GREY, CaptionedFigure, page_panels
from bnnexp.report.words import case_label
from bnnexp.runner.tables import Tables, select

MEASURES = {
    "error": "covariance error",
    "mean_error": "error of the mean (target sd)",
    "variance_ratio": "variance over the target's",
    "sliced_wasserstein": "sliced Wasserstein (target sd)",
}
LEAST = 1e-3  # smaller values are drawn here, as a logarithmic axis cannot show zero


def settings(config: Config, tables: Tables) -> CaptionedFigure:
    cases, each = list(map(paper_name, cases_of(tables))), by_setting(config, tables)
    figure, axes = page_panels(1, len(cases), 2.5, sharex=True, sharey=True)
    for height, own in enumerate(each.values()):
        named = own["measures"].assign(row=own["measures"]["row"].map(paper_name))
        for panel, case in zip(axes[0], cases, strict=True):
            for prior, marker, shift in (("diagonal", "o", -0.12), ("standard", "s", 0.12)):
                errors = select(named, row=case, prior=prior)["shape_error"]
                style = {"color": colour(prior), "label": TITLES[prior], "ms": 4, "alpha": 0.7, "mew": 0}
                panel.plot(errors, np.full(len(errors), height + shift), marker, **style)
    for panel, case in zip(axes[0], cases, strict=True):
        panel.set_title(two_lines(case).replace("sigmoid network", "sigmoid or bump"), size="small")
        panel.set(xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(len(each) - 0.5, -0.5))
        panel.xaxis.set_major_formatter(tick)
    axes[0, 0].set_yticks(range(len(each)), [fill(name, 16) for name in each])
    figure.supxlabel("relative error of the covariance, with its size set aside", size="medium")
    legend(axes[0, 0])
    return PROSE.figure("warping_settings", figure, ["measures", "settings_measures"])


def measures(tables: Tables) -> CaptionedFigure:
    cases = cases_of(tables)
    figure, axes = page_panels(2, 2, 6.2, sharey=True)
    for panel, (column, label) in zip(axes.flat, MEASURES.items(), strict=True):
        for index, case in enumerate(cases):
            table = select(tables["measures"], row=case)
            heights = table["prior"].map(list(TITLES).index) + 0.17 * (index - (len(cases) - 1) / 2)
            style = {"color": COLOURS[index], "markersize": 4, "alpha": 0.8, "markeredgewidth": 0}
            values = table[column].clip(lower=LEAST)
            panel.plot(values, heights, "osD^"[index], label=case_label(case), **style)
        for boundary in np.arange(len(TITLES) - 1) + 0.5:
            panel.axhline(boundary, color=GREY, linewidth=0.3)
        if column == "variance_ratio":
            panel.axvline(1, color="black", linewidth=0.8)
        panel.set(xscale="log", xlabel=label)
        panel.xaxis.set_major_locator(LogLocator(numticks=5))
        panel.xaxis.set_minor_locator(NullLocator())
        panel.xaxis.set_major_formatter(tick)
    axes[0, 0].set_yticks(range(len(TITLES)), TITLES.values())
    axes[0, 0].set_ylim(len(TITLES) - 0.5, -0.5)
    legend(axes[0, 0], ncols=2)
    drawn = [name for name in ("covariance_error", "measures", "generalisation") if name in tables]
    return PROSE.figure("warping_priors_measures", figure, drawn, least=LEAST)


def samples(tables: Tables) -> CaptionedFigure:
    cases = cases_of(tables)
    sources = ("target", "rescaled", "diagonal", "direct", "low_rank", "full", "mixture")
    figure, axes = page_panels(len(sources), len(cases), 7.2, sharex=True)
    for column, case in zip(axes.T, cases, strict=True):
        functions = select(tables["functions"], row=case)
        for panel, source in zip(column, sources, strict=True):
            parts.curves(panel, functions, source, linewidth=0.8)
        parts.share_y(column)
        column[0].set_title(two_lines(case))
        column[-1].set_xlabel("x")
    for panel, source in zip(axes[:, 0], sources, strict=True):
        panel.set_ylabel(TITLES[source].replace(" ", "\n", 1), size="small")
    figure.align_ylabels(axes[:, 0])
    return PROSE.figure("warping_priors_functions", figure, ["functions"])
