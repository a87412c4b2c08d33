"""Figure 1 and the table of section 2.2."""

from typing import Any

from bnnexp.experiments.warping.figures.parts import Panels, curves
from bnnexp.report.style import CaptionedFigure, page_panels, panels
from bnnexp.runner.tables import Tables, select


def _settings(tables: Tables) -> str:
    return (
        "The paper gives no settings. Here the kernels have ℓ = 2 and α = 1, but the periodic one has ℓ = 1 "
        f"and p = 8. One hidden layer of {tables['activation_kernel']['units'].iloc[0]:,} units takes the "
        "best of twelve mean-field priors, and its output weights and bias take the best variances."
    )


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
    return CaptionedFigure(
        "warping_fig01_rbf",
        figure,
        "Warping Figure 1: an RBF network beside an RBF Gaussian process",
        "Functions from a network with RBF activations (left) and from the GP (right); d is x − x′. "
        "Compare how fast they turn.",
        ("pair_functions", "activation_kernel"),
        "The two priors give similar functions.",
        _settings(tables),
        ("pairs_",),
    )


def sheet(tables: Tables) -> CaptionedFigure:
    figure, axes = panels(3, 4, size=(2.5, 1.75), sharex=True)
    for two, pair in zip(axes.reshape(-1, 2), tables["activation_kernel"].itertuples(), strict=True):
        two[1].sharey(two[0])
        _pair(two, tables, pair)
        two[1].tick_params(labelleft=False)
        two[0].set_ylabel(f"{pair.property}\nerror {pair.error:.2f}\nf(x)")
    for panel in axes[-1]:
        panel.set_xlabel("x")
    return CaptionedFigure(
        "warping_activation_kernel",
        figure,
        "Warping section 2.2: six activations beside their kernels",
        "Each pair of panels has functions from a network (red) and from the GP that the paper pairs with it "
        "(green), and the relative error between their covariances. A narrow bump stands for the delta. "
        "The paper has only the table, with no such picture.",
        ("activation_kernel", "pair_functions", "pair_errors"),
        "Each activation gives functions with the same property as its kernel's, approximately.",
        _settings(tables),
    )
