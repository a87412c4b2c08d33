"""Whether the draws have several modes: Figure 7, and the components that BIC picks."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.figures.parts import departures
from bnnexp.experiments.hmc_kl.mixture import fit_mixtures
from bnnexp.experiments.hmc_kl.words import activation
from bnnexp.report.axes import legend
from bnnexp.report.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    SKY,
    VERMILION,
    CaptionedFigure,
    page_panels,
    panels,
)
from bnnexp.report.words import layers, number
from bnnexp.runner.tables import Tables, select

COMPONENT_COLOURS = {1: "#CCCCCC", 2: SKY, 3: BLUE, 4: ORANGE}
FITS = {
    "single": ("one Gaussian", VERMILION, "-"),
    "dominant": ("dominant mode of all weights", GREEN, "--"),
    "alone": ("dominant mode of this weight", BLUE, "--"),
}


class Shown(NamedTuple):
    """One weight's draws, which fill a column of Figure 7."""

    title: str
    draws: pd.DataFrame
    fits: pd.DataFrame
    see: str


def _picked(draws: pd.DataFrame, fits: pd.DataFrame, see: str) -> Shown:
    """The paper's point, from two Gaussians fitted to this weight alone."""
    mode = fit_mixtures(draws[["value"]], 0)[:2][-1].dominant()
    over_all = select(fits, fit="dominant").iloc[0]
    alone = pd.DataFrame({"fit": "alone", "mean": mode.mean, "sd": mode.sd})
    chose = "a single component, which is the one Gaussian drawn"
    if over_all.components != 1:
        chose = (
            f"{over_all.components:.0f} components, whose dominant one has a mean of "
            f"{number(over_all['mean'])} and a standard deviation of {number(over_all.sd)} in this weight"
        )
    see += (
        " Its dominant mode is the heavier of two Gaussians fitted to this weight alone. The paper's fit, "
        f"over all weights, chose {chose}."
    )
    return Shown("Picked for its modes", draws, pd.concat([select(fits, fit="single"), alone]), see)


def _shown(tables: Tables) -> list[Shown]:
    fits = tables["weight_fits"]
    see = "The first weight was picked from the seed, without looking at its draws."
    if fits.components.notna().all():
        see += (
            f" The number of components in its chain is {fits.components[0]:.0f}, and the dominant one has "
            f"{fits.dominant_weight[0]:.0%} of the draws."
        )
    shown = [Shown("A random weight", tables["weight_draws"], fits, see)]
    if "picked_draws" not in tables:
        return shown
    short, long = (select(tables["picked_draws"], protocol=name) for name in ("paper", "full_size"))
    see = "The second was picked for its modes: it is the most multimodal in any of the paper's short chains"
    see += " of networks that also have long ones." if len(long) else "."
    shown.append(_picked(short, tables["picked_fits"], see))
    if len(long):
        first = long.iloc[0]
        mixed = select(tables["gate"], protocol="full_size", depth=first.depth, slope=first.slope).mixed.all()
        state = "mixed" if mixed else "not mixed"
        gaussian = pd.DataFrame({"fit": ["single"], "mean": long.value.mean(), "sd": long.value.std()})
        see = f"The third is that weight in long chains, one after another, which have {state}."
        shown.append(Shown(f"That weight in long\nchains ({state})", long, gaussian, see))
    return shown


def _column(density: Axes, trace: Axes, shown: Shown) -> None:
    values, first = shown.draws.value.to_numpy(), shown.draws.iloc[0]
    density.hist(values, bins=40, density=True, color="0.8", label="draws")
    for fit in shown.fits.itertuples():
        label, colour, style = FITS[fit.fit]
        if fit.sd > 0:
            x = fit.mean + fit.sd * np.linspace(-3.5, 3.5, 200)
            density.plot(x, stats.norm.pdf(x, fit.mean, fit.sd), color=colour, linestyle=style, label=label)
    density.set(title=f"{shown.title}\n{activation(first.slope)}, {layers(first.depth)}")
    trace.plot(values, np.arange(len(values)), color=GREY, linewidth=0.5)
    trace.sharex(density)
    trace.set_xlabel("value of the weight")


def weights(config: Config, tables: Tables) -> CaptionedFigure:
    shown = _shown(tables)
    figure, (densities, traces) = page_panels(2, len(shown), 3.8)
    if len(shown) == 3:
        densities[2].sharex(densities[1])
    for column in zip(densities, traces, shown, strict=True):
        _column(*column)
    densities[0].set_ylabel("density")
    traces[0].set_ylabel("draw")
    legend(*densities, ncols=2)
    picked = ("picked_draws", "picked_fits") if "picked_draws" in tables else ()
    return CaptionedFigure(
        "depth_fig07_modes",
        figure,
        "Depth Figure 7: a weight's draws, one Gaussian and the dominant mode",
        see=f"{' '.join(column.see for column in shown)} Below are the same draws in order: bumps in a "
        "histogram are modes of the posterior only if the chain crosses between them many times.",
        tables=("weight_draws", "weight_fits", *picked),
        paper="A randomly chosen weight of a ReLU network with three hidden layers is multimodal, and the "
        "dominant mode fits it better than one Gaussian.",
        settings="The first histogram is made as the paper's is, but a random weight of ours seldom has "
        f"several modes, so the second shows the paper's point.{departures(config)}",
        claims=("often_multimodal",),
    )


def component_counts(chains: pd.DataFrame) -> CaptionedFigure:
    chains = chains[chains.protocol == "paper"]
    groups = chains.groupby("slope")
    figure, grid = panels(len(groups), 2, size=(3.5, max(1.5, 2.8 / len(groups))), sharex=True, sharey=True)
    for row, (slope, rows) in zip(grid, groups, strict=True):
        columns = {"components": "Chains", "control_components": "Unimodal controls"}
        for axes, (column, name) in zip(row, columns.items(), strict=True):
            counts = pd.crosstab(rows.depth, rows[column]).reindex(columns=COMPONENT_COLOURS, fill_value=0)
            bottoms = counts.cumsum(axis=1) - counts
            for k, colour in COMPONENT_COLOURS.items():
                axes.bar(counts.index, counts[k], bottom=bottoms[k], color=colour, label=str(k))
            axes.set(title=f"{name}, {activation(slope)}", xticks=counts.index)
        row[0].set_ylabel("chains")
        row[0].locator_params(axis="y", integer=True, nbins=4)
    for axes in grid[-1]:
        axes.set_xlabel("hidden layers")
    legend(grid[0, 0], title="Components chosen by BIC")
    return CaptionedFigure(
        "hmc_kl_components",
        figure,
        "Mixture components for the chains and for unimodal controls",
        see="Each control is a Gaussian chain with the mean, covariance and autocorrelations of a real "
        "one. It has one mode by construction, so several components on the right show that BIC is no "
        "evidence of modes.",
        tables=("chains",),
        paper="BIC most often picks two components.",
        settings="The control is not in the paper.",
    )
