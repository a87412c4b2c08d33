"""Figures 2, 3, 6 and 7: functions, their covariances and their marginals."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bnnexp.experiments.warping.figures.parts import (
    TITLES,
    Panels,
    cases_of,
    colour,
    covariances,
    curves,
    histogram,
    normal_curve,
    share_y,
    tick,
    two_lines,
)
from bnnexp.experiments.warping.rules import NOT_NORMAL
from bnnexp.report.axes import legend
from bnnexp.report.priors import case_label
from bnnexp.report.style import TEXT_WIDTH, CaptionedFigure, page_panels
from bnnexp.runner.tables import Tables, select


def _marginal(axes: Axes, tables: Tables, case: str) -> None:
    table, grid = select(tables["marginals"], row=case), select(tables["functions"], row=case)["x"]
    for source in ("target", "diagonal"):
        histogram(axes, select(table, source=source)["y"], colour(source), TITLES.get(source, source))
    learned = select(table, source="diagonal")["y"]
    normal_curve(axes, learned.mean(), learned.std(), "normal fitted to the learned prior")
    digits = 2 - math.floor(math.log10(grid.max() - grid.min()))
    axes.set_xlabel(f"f(x = {tick(round(table['x'].iloc[0], digits))})")


def fits(tables: Tables, settings: str) -> CaptionedFigure:
    cases, errors = (
        cases_of(tables),
        select(tables["hypernetwork"], repeat=0).set_index("row")["relative_mse"],
    )
    figure, axes = page_panels(len(cases), 3, 0.8 + 1.15 * len(cases), width_ratios=[2.2, 1, 1], sharex=True)
    for line, case in zip(axes, cases, strict=True):
        name = f"{case} held out" if "generalisation" in tables else case
        functions = select(tables["functions"], row=name).query("sample < 3")
        curves(line[0], functions, "target", linewidth=2.2, alpha=0.7)
        curves(line[0], functions, "reconstruction", linestyle="--")
        line[0].set(ylabel=two_lines(case), title=f"relative squared error {errors[case]:.2g}")
        covariances(line[1:], select(tables["covariances"], row=name), ("target", "reconstruction"))
        line[1].set(title="target", ylabel="x′")
        line[2].set_title("hypernetwork")
    for panel in axes[-1]:
        panel.set_xlabel("x")
    legend(axes[0, 0])
    return CaptionedFigure(
        "warping_fig02_hypernetwork",
        figure,
        "Warping Figure 2 and section 3.3: the hypernetwork's fits",
        "Left: functions that training never saw, and the networks that the hypernetwork gives for them. "
        "Right: the covariances of many such functions and of their fits; x′ runs over the same range as x.",
        ("functions", "covariances", "hypernetwork"),
        "The hypernetwork's networks follow the functions, and have their covariance.",
        settings,
        ("hypernetwork_fits",),
    )


def linear(tables: Tables) -> CaptionedFigure:
    figure, axes = page_panels(2, 3, 3.5)
    functions, heat = (select(tables[name], row="linear_check") for name in ("functions", "covariances"))
    line = tables["linear_check"].iloc[0]
    histogram(axes[0, 0], tables["slopes"]["slope"], colour("diagonal"))
    normal_curve(axes[0, 0], 0.0, 1.0, linestyle="--")
    title = f"slope: sd {line['slope_sd']:.2f}\n(dashed: N(0, 1))"
    axes[0, 0].set(xlabel="slope", ylabel="density", title=title)
    _marginal(axes[1, 0], tables, "linear_check")
    axes[1, 0].set(ylabel="density", title="one marginal")
    for (_, lines, square), source in zip(axes, ("diagonal", "target"), strict=True):
        curves(lines, functions, source, linewidth=0.6, alpha=0.7)
        lines.set(xlabel="x", ylabel="f(x)", title=TITLES.get(source, "linear GP"))
        square.set(xlabel="x", ylabel="x′", title=lines.get_title())
    share_y(axes[:, 1])
    covariances(axes[:, 2], heat, ("diagonal", "target"))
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


def _not_as_in_figure_6(errors: pd.DataFrame) -> str:
    shapes = errors["shape_error"].unstack("prior")
    behind = "; ".join(map(case_label, shapes.index[shapes["diagonal"] >= shapes["standard"]]))
    return f"Unlike in the paper, N(0, I) has the nearer pattern here for: {behind}." if behind else ""


def _warped_functions(axes: Panels, tables: Tables) -> None:
    for line, case in zip(axes, cases_of(tables), strict=True):
        functions = select(tables["functions"], row=case)
        for panel, source in zip(line, ("standard", "diagonal", "target"), strict=True):
            curves(panel, functions, source, linewidth=0.8)
            if line[0] is axes[0, 0]:
                panel.set_title(TITLES.get(source, source))
        share_y(line[1:])
        line[2].tick_params(labelleft=False)


def _warped_covariances(axes: Panels, tables: Tables, errors: pd.DataFrame) -> None:
    sources = "target", "reconstruction", "diagonal", "standard"
    for line, case in zip(axes, cases_of(tables), strict=True):
        heat = select(tables["covariances"], row=case)
        for group in (slice(2), slice(2, 3), slice(3, 4)):
            covariances(line[group], heat, sources[group], label="")
        for panel, source in zip(line, sources, strict=True):
            error, shape = (
                tick(float(f"{e:.2g}")) for e in errors.loc[(case, source), ["error", "shape_error"]]
            )
            lines = [TITLES.get(source, source)] if line[0] is axes[0, 0] else []
            lines += [f"error {error} ({shape})"] if source in sources[2:] else []
            panel.set_title("\n".join(lines), size="small")


def warped(tables: Tables, settings: str) -> CaptionedFigure:
    cases, errors = cases_of(tables), tables["covariance_error"].set_index(["row", "prior"])
    figure = Figure(figsize=(TEXT_WIDTH, 1.4 + 1.7 * len(cases)), layout="constrained")
    upper, lower = (
        part.subplots(len(cases), columns, squeeze=False, sharex=True)
        for part, columns in zip(
            figure.subfigures(2, squeeze=False, height_ratios=[1, 1.15]).flat, (3, 4), strict=True
        )
    )
    _warped_functions(upper, tables)
    _warped_covariances(lower, tables, errors)
    for axes in (upper, lower):
        for panel, case in zip(axes[:, 0], cases, strict=True):
            panel.set_ylabel(two_lines(case).replace(" network", ""), size="small")
        for panel in axes[-1]:
            panel.set_xlabel("x")
    figure.align_ylabels(upper[:, 0])
    return CaptionedFigure(
        "warping_fig06_warped",
        figure,
        "Warping Figure 6: functions from N(0, I), the learned prior and the target",
        "Above are functions, and below their covariances between x and x′. The learned prior is the paper's "
        "diagonal Gaussian. Its functions share their axis with the target's, so that their size shows. Its "
        "heatmap, like that of N(0, I), has a colour scale of its own, so that the patterns can be compared. "
        "The error is relative to the target's exact covariance; in brackets is what remains of it after the "
        f"best rescaling. {_not_as_in_figure_6(errors)}".strip(),
        ("functions", "covariances", "covariance_error"),
        "In each row the learned prior's functions and covariance resemble the target's much more than "
        "those of N(0, I) do.",
        settings,
        ("nearer_than_rescaled_",),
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
        ("marginals", "measures"),
        "The marginals are roughly normal for the GP targets, and not for the absolute values.",
        settings,
        ("marginals_",),
    )
