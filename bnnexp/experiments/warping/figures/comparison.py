"""The settings and the priors side by side, which the paper does not show."""

import numpy as np
from matplotlib.ticker import LogLocator, NullLocator

from bnnexp.experiments.warping.claims import by_setting
from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.figures import parts
from bnnexp.experiments.warping.figures.parts import TITLES, cases_of, colour, tick, two_lines
from bnnexp.experiments.warping.prose import PROSE
from bnnexp.experiments.warping.settings import AUTHORS, paper_name
from bnnexp.report.axes import legend
from bnnexp.report.style import COLOURS, GREY, CaptionedFigure, panels
from bnnexp.report.words import PRIORS, case_label
from bnnexp.runner.tables import Tables, select

MEASURES = {
    "error": "covariance error",
    "mean_error": "error of the mean (target sd)",
    "variance_ratio": "variance over the target's",
    "sliced_wasserstein": "sliced Wasserstein (target sd)",
}
LABELS = {
    "standard": "N(0, I)",
    "rescaled": "N(0, I), rescaled",
    **{name: PRIORS[name] for name in ("diagonal", "direct", "low_rank", "full", "mixture")},
    "reconstruction": "hypernetwork's fits",
    "target": "target's own samples",
}
LEAST = 1e-3  # smaller values are drawn here, as a logarithmic axis cannot show zero


def settings(config: Config, tables: Tables) -> CaptionedFigure:
    cases, each = list(map(paper_name, cases_of(tables))), by_setting(config, tables)
    figure, axes = panels(1, len(cases), size=(2.1, 2.7), sharex=True, sharey=True)
    for height, own in enumerate(each.values()):
        named = own["measures"].assign(row=own["measures"]["row"].map(paper_name))
        for panel, case in zip(axes[0], cases, strict=True):
            for prior, marker, shift in (("diagonal", "o", -0.12), ("standard", "s", 0.12)):
                errors = select(named, row=case, prior=prior)["shape_error"]
                style = {"color": colour(prior), "label": TITLES[prior], "ms": 4, "alpha": 0.7, "mew": 0}
                panel.plot(errors, np.full(len(errors), height + shift), marker, **style)
    for panel, case in zip(axes[0], cases, strict=True):
        title = two_lines(case).replace("sigmoid network", "sigmoid or bump")
        panel.set(title=title, xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(len(each) - 0.5, -0.5))
    axes[0, 0].set_yticks(range(len(each)), ["authors' code" if name == AUTHORS else name for name in each])
    figure.supxlabel("relative error of the covariance, with its size set aside", size="medium")
    legend(axes[0, 0])
    return PROSE.figure("warping_settings", figure, ["measures", "settings_measures"])


def measures(tables: Tables) -> CaptionedFigure:
    cases = cases_of(tables)
    figure, axes = panels(1, len(MEASURES), size=(2.7, 3.6), sharey=True)
    for panel, (column, label) in zip(axes[0], MEASURES.items(), strict=True):
        for index, case in enumerate(cases):
            table = select(tables["measures"], row=case)
            heights = table["prior"].map(list(LABELS).index) + 0.17 * (index - (len(cases) - 1) / 2)
            style = {"color": COLOURS[index], "markersize": 4, "alpha": 0.8, "markeredgewidth": 0}
            values = table[column].clip(lower=LEAST)
            panel.plot(values, heights, "osD^"[index], label=case_label(case), **style)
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
    drawn = [name for name in ("covariance_error", "measures", "generalisation") if name in tables]
    return PROSE.figure("warping_priors_measures", figure, drawn, least=LEAST)


def samples(tables: Tables) -> CaptionedFigure:
    cases = cases_of(tables)
    sources = ("target", "rescaled", "diagonal", "direct", "low_rank", "full", "mixture")
    figure, axes = panels(len(cases), len(sources), size=(1.6, 1.25 + 0.5 / len(cases)), sharex=True)
    for line, case in zip(axes, cases, strict=True):
        functions = select(tables["functions"], row=case)
        for panel, source in zip(line, sources, strict=True):
            parts.curves(panel, functions, source, linewidth=0.8)
        parts.share_y(line)
        line[0].set_ylabel(f"{two_lines(case)}\nf(x)")
        for panel in line[1:]:
            panel.set_yticks([])
    for top, bottom, source in zip(axes[0], axes[-1], sources, strict=True):
        top.set_title("target" if source == "target" else LABELS[source])
        bottom.set_xlabel("x")
    return PROSE.figure("warping_priors_functions", figure, ["functions"])
