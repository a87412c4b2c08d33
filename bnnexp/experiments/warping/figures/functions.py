"""Figures 2, 3 and 7: functions, their covariances and their marginals."""

import math

from matplotlib.axes import Axes

from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.figures import parts
from bnnexp.experiments.warping.figures.parts import TITLES, cases_of, colour, tick, two_lines
from bnnexp.experiments.warping.prose import PROSE
from bnnexp.experiments.warping.rules import NOT_NORMAL
from bnnexp.report.axes import legend
from bnnexp.report.style import CaptionedFigure, page_panels
from bnnexp.runner.tables import Tables, select


def _marginal(axes: Axes, tables: Tables, case: str) -> None:
    table, grid = select(tables["marginals"], row=case), select(tables["functions"], row=case)["x"]
    for source in ("target", "diagonal"):
        parts.histogram(axes, select(table, source=source)["y"], colour(source), TITLES[source])
    learned = select(table, source="diagonal")["y"]
    parts.normal_curve(axes, learned.mean(), learned.std(), "normal fitted to the diagonal prior")
    digits = 2 - math.floor(math.log10(grid.max() - grid.min()))
    axes.set_xlabel(f"f(x = {tick(round(table['x'].iloc[0], digits))})")


def fits(config: Config, tables: Tables) -> CaptionedFigure:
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
        line[2].set_title(TITLES["reconstruction"])
    for panel in axes[-1]:
        panel.set_xlabel("x")
    legend(axes[0, 0])
    drawn = "functions", "covariances", "hypernetwork"
    return PROSE.figure("warping_fig02_hypernetwork", figure, drawn, ["hypernetwork_fits"], config=config)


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
        lines.set(xlabel="x", ylabel="f(x)", title=TITLES[source])
        square.set(xlabel="x", ylabel="x′", title=lines.get_title())
    parts.share_y(axes[:, 1])
    parts.covariances(axes[:, 2], heat, ("diagonal", "target"))
    legend(axes[1, 0])
    drawn = "linear_check", "slopes", "marginals", "functions", "covariances"
    return PROSE.figure("warping_fig03_linear", figure, drawn, ["linear_"])


def marginals(config: Config, tables: Tables) -> CaptionedFigure:
    cases = cases_of(tables)
    figure, axes = page_panels(1, len(cases), 2.1)
    for panel, case in zip(axes[0], cases, strict=True):
        _marginal(panel, tables, case)
        panel.set_title(two_lines(case))
    axes[0, 0].set_ylabel("density")
    legend(axes[0, 0])
    learned = select(tables["covariance_error"], prior="diagonal")
    normal = learned["row"].str.endswith("_abs") & (learned["normal_distance"] < NOT_NORMAL.above)
    drawn = "marginals", "covariance_error", "functions"
    return PROSE.figure(
        "warping_fig07_marginals", figure, drawn, ["marginals_"], config=config, normal_for_abs=normal.any()
    )
