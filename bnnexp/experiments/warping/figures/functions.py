"""Figures 2, 3, 6 and 7: functions, their covariances and their marginals."""

import pandas as pd
from matplotlib.axes import Axes

from bnnexp.experiments.warping.figures.parts import (
    TITLES,
    colour,
    covariances,
    curves,
    histogram,
    normal_curve,
    rows_of,
    share_y,
    tick,
)
from bnnexp.report.axes import legend
from bnnexp.report.style import CaptionedFigure, panels
from bnnexp.runner.tables import Tables, select


def _marginal(axes: Axes, table: pd.DataFrame) -> None:
    for source in ("target", "diagonal"):
        histogram(axes, select(table, source=source)["y"], colour(source), TITLES.get(source, source))
    learned = select(table, source="diagonal")["y"]
    normal_curve(axes, learned.mean(), learned.std(), "normal fitted to the learned prior")
    axes.set_xlabel(f"f({table['x'].iloc[0]:.5g})".replace("-", "−"))


def fits(tables: Tables, settings: str) -> CaptionedFigure:
    rows, errors = rows_of(tables), select(tables["hypernetwork"], repeat=0).set_index("row")["relative_mse"]
    figure, axes = panels(
        len(rows), 3, size=(2.7, 1.8 + 0.6 / len(rows)), width_ratios=[2.2, 1, 1], sharex=True
    )
    for line, row in zip(axes, rows, strict=True):
        name = f"{row} held out" if "generalisation" in tables else row
        functions = select(tables["functions"], row=name).query("sample < 3")
        curves(line[0], functions, "target", linewidth=2.2, alpha=0.7)
        curves(line[0], functions, "reconstruction", linestyle="--")
        line[0].set(ylabel="f(x)", title=f"{row}: squared error {errors[row]:.2g} of the variance")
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
    )


def linear(tables: Tables) -> CaptionedFigure:
    figure, axes = panels(2, 3, size=(2.8, 2.3))
    functions, heat = (select(tables[name], row="linear_check") for name in ("functions", "covariances"))
    line = tables["linear_check"].iloc[0]
    histogram(axes[0, 0], tables["slopes"]["slope"], colour("diagonal"))
    normal_curve(axes[0, 0], 0.0, 1.0, linestyle="--")
    title = f"slope: sd {line['slope_sd']:.2f}; dashed N(0, 1)"
    axes[0, 0].set(xlabel="slope", ylabel="density", title=title)
    _marginal(axes[1, 0], select(tables["marginals"], row="linear_check"))
    axes[1, 0].set(ylabel="density", title="one marginal")
    for (_, lines, square), source in zip(axes, ("diagonal", "target"), strict=True):
        curves(lines, functions, source)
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
    )


def warped(tables: Tables, settings: str) -> CaptionedFigure:
    rows, errors = rows_of(tables), tables["covariance_error"].set_index(["row", "prior"])["error"]
    size = (1.8, 1.45 + 0.4 / len(rows))
    figure, axes = panels(len(rows), 7, size=size, width_ratios=[1.4] * 3 + [1] * 4, sharex=True)
    sampled, mapped = ("standard", "diagonal", "target"), ("target", "reconstruction", "diagonal", "standard")
    for line, row in zip(axes, rows, strict=True):
        functions, heat = (select(tables[name], row=row) for name in ("functions", "covariances"))
        for panel, source in zip(line, sampled, strict=False):
            curves(panel, functions, source)
            panel.set_title(TITLES.get(source, source))
        share_y(line[1:3])
        line[2].tick_params(labelleft=False)
        covariances(line[3:6], heat, mapped[:3])
        covariances(line[6:], heat, mapped[3:])
        for panel, source in zip(line[3:], mapped, strict=True):
            panel.set_title(
                f"{TITLES.get(source, source)}\nerror {tick(float(f'{errors[row, source]:.2g}'))}"
            )
        line[0].set_ylabel(f"{row}\nf(x)")
        line[3].set_ylabel("x′")
    for panel in axes[-1]:
        panel.set_xlabel("x")
    return CaptionedFigure(
        "warping_fig06_warped",
        figure,
        "Warping Figure 6: functions from N(0, I), the learned prior and the target",
        "The learned prior is the paper's diagonal Gaussian. It shares its axis and colour scale with the "
        "target; N(0, I) is of another size and has its own. Each covariance is of sampled functions, and "
        "its error is relative to the target's exact one.",
        ("functions", "covariances", "covariance_error"),
        "In each row the learned prior's functions and covariance resemble the target's much more than "
        "those of N(0, I) do.",
        settings,
    )


def marginals(tables: Tables, settings: str) -> CaptionedFigure:
    rows = rows_of(tables)
    figure, axes = panels(1, len(rows), size=(max(2.4, 5 / len(rows)), 2.5))
    for panel, row in zip(axes[0], rows, strict=True):
        _marginal(panel, select(tables["marginals"], row=row))
        panel.set_title(row)
    axes[0, 0].set_ylabel("density")
    legend(axes[0, 0])
    return CaptionedFigure(
        "warping_fig07_marginals",
        figure,
        "Warping Figure 7: one marginal of each learned prior",
        "The values at one random input under the paper's diagonal prior, over the target's. Compare the "
        "shape with the normal curve, and the width with the target's.",
        ("marginals", "measures"),
        "The marginals are roughly normal for the GP targets, and not for the absolute values.",
        settings,
    )
