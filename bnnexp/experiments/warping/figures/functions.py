"""Figures 2, 3 and 7: functions, their covariances and their marginals."""

import math

from matplotlib.axes import Axes

from bnnexp.experiments.warping.figures import parts
from bnnexp.experiments.warping.figures.parts import TITLES, cases_of, colour, tick, two_lines
from bnnexp.experiments.warping.rules import NOT_NORMAL
from bnnexp.report.axes import legend
from bnnexp.report.style import CaptionedFigure, page_panels
from bnnexp.runner.tables import Tables, select


def _marginal(axes: Axes, tables: Tables, case: str) -> None:
    table, grid = select(tables["marginals"], row=case), select(tables["functions"], row=case)["x"]
    for source in ("target", "diagonal"):
        parts.histogram(axes, select(table, source=source)["y"], colour(source), TITLES.get(source, source))
    learned = select(table, source="diagonal")["y"]
    parts.normal_curve(axes, learned.mean(), learned.std(), "normal fitted to the learned prior")
    digits = 2 - math.floor(math.log10(grid.max() - grid.min()))
    axes.set_xlabel(f"f(x = {tick(round(table['x'].iloc[0], digits))})")


def fits(tables: Tables, settings: str) -> CaptionedFigure:
    cases = cases_of(tables)
    errors = select(tables["hypernetwork"], repeat=0).set_index("row")["relative_mse"]
    figure, axes = page_panels(len(cases), 3, 0.8 + 1.15 * len(cases), width_ratios=[2.2, 1, 1], sharex=True)
    for line, case in zip(axes, cases, strict=True):
        name = f"{case} held out" if "generalisation" in tables else case
        functions = select(tables["functions"], row=name).query("sample < 3")
        parts.curves(line[0], functions, "target", linewidth=2.2, alpha=0.7)
        parts.curves(line[0], functions, "reconstruction", linestyle="--")
        line[0].set(ylabel=two_lines(case), title=f"relative squared error {errors[case]:.2g}")
        parts.covariances(line[1:], select(tables["covariances"], row=name), ("target", "reconstruction"))
        line[1].set(title="target", ylabel="x′")
        line[2].set_title("hypernetwork")
    for panel in axes[-1]:
        panel.set_xlabel("x")
    legend(axes[0, 0])
    return CaptionedFigure(
        "warping_fig02_hypernetwork",
        figure,
        "Warping Figure 2 and section 3.3: the hypernetwork's fits",
        "On the left are functions that training never saw, and the networks that the hypernetwork gives for "
        "them. On the right are the covariances of many such functions and of their fits, where x′ runs over "
        "the same range as x.",
        ("functions", "covariances", "hypernetwork"),
        "The hypernetwork's networks follow the functions, and have their covariance.",
        settings,
        ("hypernetwork_fits",),
    )


def linear(tables: Tables) -> CaptionedFigure:
    figure, axes = page_panels(2, 3, 3.5)
    functions, heat = (select(tables[name], row="linear_check") for name in ("functions", "covariances"))
    line = tables["linear_check"].iloc[0]
    parts.histogram(axes[0, 0], tables["slopes"]["slope"], colour("diagonal"))
    parts.normal_curve(axes[0, 0], 0.0, 1.0, linestyle="--")
    title = f"slope: sd {line['slope_sd']:.2f}\n(dashed: N(0, 1))"
    axes[0, 0].set(xlabel="slope", ylabel="density", title=title)
    _marginal(axes[1, 0], tables, "linear_check")
    axes[1, 0].set(ylabel="density", title="one marginal")
    for (_, lines, square), source in zip(axes, ("diagonal", "target"), strict=True):
        parts.curves(lines, functions, source, linewidth=0.6, alpha=0.7)
        lines.set(xlabel="x", ylabel="f(x)", title=TITLES.get(source, "linear GP"))
        square.set(xlabel="x", ylabel="x′", title=lines.get_title())
    parts.share_y(axes[:, 1])
    parts.covariances(axes[:, 2], heat, ("diagonal", "target"))
    legend(axes[1, 0])
    return CaptionedFigure(
        "warping_fig03_linear",
        figure,
        "Warping Figure 3: the linear check",
        "The method on a problem whose answer is known. The slope should follow N(0, 1), the lines pass "
        "through the origin, and the two covariances agree.",
        ("linear_check", "slopes", "marginals", "functions", "covariances"),
        "The method recovers the prior of Bayesian linear regression.",
        "The paper gives no settings. Here the kernel is x x′, and the network has a slope and a bias.",
        ("linear_",),
    )


def marginals(tables: Tables, settings: str) -> CaptionedFigure:
    cases = cases_of(tables)
    figure, axes = page_panels(1, len(cases), 2.1)
    for panel, case in zip(axes[0], cases, strict=True):
        _marginal(panel, tables, case)
        panel.set_title(two_lines(case))
    axes[0, 0].set_ylabel("density")
    legend(axes[0, 0])
    learned = select(tables["covariance_error"], prior="diagonal")
    normal = learned["row"].str.endswith("_abs") & (learned["normal_distance"] < NOT_NORMAL.above)
    unlike = " Unlike in the paper, they are normal for the absolute values too." if normal.any() else ""
    return CaptionedFigure(
        "warping_fig07_marginals",
        figure,
        "Warping Figure 7: one marginal of each learned prior",
        "The values at one random input under the paper's diagonal prior, over the target's. Compare the "
        f"shape with the normal curve, and the width with the target's.{unlike}",
        ("marginals", "covariance_error", "functions"),
        "The marginals are roughly normal for the GP targets, and not for the absolute values.",
        settings,
        ("marginals_",),
    )
