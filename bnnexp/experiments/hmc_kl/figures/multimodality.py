"""Whether the draws have several modes: Figure 7, and the components that BIC picks."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.mixture import fit_mixtures
from bnnexp.experiments.hmc_kl.words import PROSE, activation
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
)
from bnnexp.report.words import layers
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


def _picked(draws: pd.DataFrame, fits: pd.DataFrame) -> Shown:
    """The paper's point, from two Gaussians fitted to this weight alone."""
    mode = fit_mixtures(draws[["value"]], 0)[:2][-1].dominant()
    alone = pd.DataFrame({"fit": "alone", "mean": mode.mean, "sd": mode.sd})
    return Shown("Picked for its modes", draws, pd.concat([select(fits, fit="single"), alone]))


def _in_long_chains(draws: pd.DataFrame, mixed: bool) -> Shown:
    gaussian = pd.DataFrame({"fit": ["single"], "mean": draws.value.mean(), "sd": draws.value.std()})
    return Shown(f"That weight in long\nchains ({'mixed' if mixed else 'not mixed'})", draws, gaussian)


def _column(config: Config, density: Axes, trace: Axes, shown: Shown) -> None:
    values, first = shown.draws.value.to_numpy(), shown.draws.iloc[0]
    density.hist(values, bins=40, density=True, color="0.8", label="draws")
    for fit in shown.fits.itertuples():
        label, colour, style = FITS[fit.fit]
        if fit.sd > 0:
            x = fit.mean + fit.sd * np.linspace(-3.5, 3.5, 200)
            density.plot(x, stats.norm.pdf(x, fit.mean, fit.sd), color=colour, linestyle=style, label=label)
    density.set(title=f"{shown.title}\n{activation(config, first.slope)}, {layers(first.depth)}")
    trace.plot(values, np.arange(len(values)), color=GREY, linewidth=0.5)
    trace.sharex(density)
    trace.set_xlabel("value of the weight")


def weights(config: Config, tables: Tables) -> CaptionedFigure:
    shown = [Shown("A random weight", tables["weight_draws"], tables["weight_fits"])]
    over_all, mixed = None, None
    if "picked_draws" in tables:
        short, long = (select(tables["picked_draws"], protocol=name) for name in ("paper", "full_size"))
        shown.append(_picked(short, tables["picked_fits"]))
        over_all = select(tables["picked_fits"], fit="dominant").iloc[0].to_dict()
        if len(long):
            network = long.iloc[0][["protocol", "depth", "slope"]]
            mixed = select(tables["gate"], **network).mixed.all()
            shown.append(_in_long_chains(long, mixed))
    figure, (densities, traces) = page_panels(2, len(shown), 3.8)
    if len(shown) == 3:
        densities[2].sharex(densities[1])
    for column in zip(densities, traces, shown, strict=True):
        _column(config, *column)
    densities[0].set_ylabel("density")
    traces[0].set_ylabel("draw")
    legend(*densities, ncols=2)
    picked = ("picked_draws", "picked_fits") if "picked_draws" in tables else ()
    return PROSE.figure(
        "depth_fig07_modes",
        figure,
        ("weight_draws", "weight_fits", *picked),
        random=tables["weight_fits"].iloc[0].dropna().to_dict(),
        over_all=over_all,
        mixed=mixed,
    )


def component_counts(config: Config, chains: pd.DataFrame) -> CaptionedFigure:
    chains = chains[chains.protocol == "paper"]
    groups = chains.groupby("slope")
    figure, grid = page_panels(len(groups), 2, 1.1 + 1.3 * len(groups), sharex=True, sharey=True)
    for row, (slope, rows) in zip(grid, groups, strict=True):
        columns = {"components": "Chains", "control_components": "Unimodal controls"}
        for axes, (column, name) in zip(row, columns.items(), strict=True):
            counts = pd.crosstab(rows.depth, rows[column]).reindex(columns=COMPONENT_COLOURS, fill_value=0)
            bottoms = counts.cumsum(axis=1) - counts
            for k, colour in COMPONENT_COLOURS.items():
                axes.bar(counts.index, counts[k], bottom=bottoms[k], color=colour, label=str(k))
            axes.set(title=f"{name}\n{activation(config, slope)}", xticks=counts.index)
        row[0].set_ylabel("chains")
        row[0].locator_params(axis="y", integer=True, nbins=4)
    for axes in grid[-1]:
        axes.set_xlabel("hidden layers")
    legend(grid[0, 0], title="Components chosen by BIC")
    return PROSE.figure("hmc_kl_components", figure, ("chains",))
