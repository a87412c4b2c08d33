"""Figure 1 and the table of section 2.2."""

from typing import Any

from bnnexp.experiments.warping.figures.parts import Panels, curves
from bnnexp.experiments.warping.prose import PROSE
from bnnexp.report.style import CaptionedFigure, page_panels
from bnnexp.runner.tables import Tables, select


def _units(tables: Tables) -> int:
    return int(tables["activation_kernel"]["units"].iloc[0])


def _pair(axes: Panels, tables: Tables, pair: Any) -> None:
    functions = select(tables["pair_functions"], activation=pair.activation)
    titles = f"network, a(z) = {pair.formula}", f"GP, k = {pair.kernel_formula}"
    for panel, source, title in zip(axes, ("network", "gp"), titles, strict=True):
        curves(panel, functions, source, linewidth=0.5 if pair.kernel == "white" else 1.0)
        panel.set_title(title)


def rbf(tables: Tables) -> CaptionedFigure:
    figure, axes = page_panels(1, 2, 2.2, sharey=True)
    _pair(axes[0], tables, next(select(tables["activation_kernel"], activation="rbf").itertuples()))
    for panel in axes[0]:
        panel.set_xlabel("x")
    axes[0, 0].set_ylabel("f(x)")
    drawn = "pair_functions", "activation_kernel"
    return PROSE.figure("warping_fig01_rbf", figure, drawn, ["pairs_"], units=_units(tables))


def sheet(tables: Tables) -> CaptionedFigure:
    figure, axes = page_panels(6, 2, 7.4, sharex=True, sharey="row")
    for two, pair in zip(axes, tables["activation_kernel"].itertuples(), strict=True):
        _pair(two, tables, pair)
        two[0].set_ylabel(f"{pair.property}\nerror {pair.error:.2f}")
    figure.align_ylabels(axes[:, 0])
    for panel in axes[-1]:
        panel.set_xlabel("x")
    drawn = "activation_kernel", "pair_functions", "pair_errors"
    return PROSE.figure("warping_activation_kernel", figure, drawn, units=_units(tables))
