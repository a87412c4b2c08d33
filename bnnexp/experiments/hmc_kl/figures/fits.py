"""Gaussians and mixtures beside the draws that they were fitted to."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from bnnexp.numerics.gaussian import square_root
from bnnexp.report.axes import legend
from bnnexp.report.methods import look_of
from bnnexp.report.style import BLUE, GREEN, GREY, ORANGE, SKY, VERMILION, CaptionedFigure, panels

CONTOUR_MASSES = np.array([0.95, 0.8, 0.5])
COMPONENT_COLOURS = {1: "#CCCCCC", 2: SKY, 3: BLUE, 4: ORANGE}


def _posterior_contours(axes: Axes, posterior: pd.DataFrame) -> None:
    mass = posterior.pivot(index="bias", columns="weight", values="mass")
    ordered = np.sort(posterior.mass)[::-1]
    levels = ordered[np.searchsorted(ordered.cumsum(), CONTOUR_MASSES)]
    axes.contourf(mass.columns, mass.index, mass, [*levels, ordered[0]], colors=["0.9", "0.78", "0.62"])


def _gaussian_contours(axes: Axes, fit: pd.Series, colour: str) -> None:
    root = square_root([[fit.weight_variance, fit.covariance], [fit.covariance, fit.bias_variance]])
    angles = np.linspace(0, 2 * np.pi, 200)
    weight, bias = root @ [np.cos(angles), np.sin(angles)]
    for radius in stats.chi(2).ppf(CONTOUR_MASSES):
        axes.plot(fit.weight + radius * weight, fit.bias + radius * bias, color=colour, linewidth=1.1)


def two_weights(posterior: pd.DataFrame, fits: pd.DataFrame) -> CaptionedFigure:
    full, meanfield = (fits.set_index("fit").loc[fit] for fit in ("full", "meanfield"))
    figure, (row,) = panels(1, 3, size=(2.4, 2.6), sharex=True, sharey=True)
    titles = "(a) Posterior", "(b) Full covariance", f"(c) Mean-field, KL {meanfield.kl:.2f} nats"
    for axes, title in zip(row, titles, strict=True):
        _posterior_contours(axes, posterior)
        axes.set(title=title, xlabel="Weight")
    row[0].set_ylabel("Bias")
    _gaussian_contours(row[1], full, look_of("full").colour)
    _gaussian_contours(row[2], meanfield, look_of("meanfield").colour)
    return CaptionedFigure(
        "depth_fig02_fits",
        figure,
        "Depth Figure 2: a posterior with its full-covariance and mean-field fits",
        see="Contours hold 50%, 80% and 95% of the mass. The mean-field fit cannot tilt, so it shrinks and "
        "misses both ends of the posterior. The KL between the two fits is what Figure 6 measures.",
        tables=("two_weight_posterior", "two_weight_fits"),
        paper="A posterior with covariance between weights is fitted more closely by a full covariance.",
        settings="The paper's posterior is hypothetical. This one is a logistic regression on 20 rows: exact "
        "in grey, and fitted from an HMC chain by the functions behind Figure 6.",
    )


def one_weight(draws: pd.DataFrame, fits: pd.DataFrame) -> CaptionedFigure:
    single, dominant = (fits.set_index("fit").loc[fit] for fit in ("single", "dominant"))
    figure, ((density, trace),) = panels(1, 2, size=(3.5, 2.9))
    density.hist(draws.value, bins=40, density=True, color="0.8", label="draws")
    reach = 3.5 * single.sd
    x = np.linspace(
        min(draws.value.min(), single["mean"] - reach), max(draws.value.max(), single["mean"] + reach), 400
    )
    mode = f"dominant mode (1 of {dominant.components}, {dominant.dominant_weight:.0%} of the draws)"
    for fit, colour, style, label in (
        (single, VERMILION, "-", "one Gaussian"),
        (dominant, GREEN, "--", mode),
    ):
        density.plot(x, stats.norm.pdf(x, fit["mean"], fit.sd), color=colour, linestyle=style, label=label)
    name = f"Weight {single.weight}"
    density.set(
        xlabel=name,
        ylabel="Density",
        title=f"Depth {single.depth}, slope {single.slope:g}, repeat {single['repeat']}",
    )
    trace.plot(draws.draw, draws.value, color=GREY, linewidth=0.6)
    trace.set(xlabel="Draw", ylabel=name, title="The same draws in order")
    figure.legend(loc="outside lower center", ncols=3)
    return CaptionedFigure(
        "depth_fig07_modes",
        figure,
        "Depth Figure 7: one weight's draws, one Gaussian and the dominant mode",
        see="The weight was picked at random from the seed, without looking at its draws. The chain is the "
        "first in which BIC picks several components; if there is none, the two curves coincide. Bumps in "
        "the histogram are modes only if the trace crosses between them many times.",
        tables=("weight_draws", "weight_fits"),
        paper="A randomly chosen weight is multimodal, and the dominant mode fits it better than one "
        "Gaussian.",
        settings=f"The {single.protocol} protocol at depth {single.depth} (the paper has 3). The trace is "
        "added.",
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
            axes.set(title=f"{name}, slope {slope:g}", xticks=counts.index)
        row[0].set_ylabel("Count")
        row[0].locator_params(axis="y", integer=True, nbins=4)
    for axes in grid[-1]:
        axes.set_xlabel("hidden layers")
    legend(grid[0, 0], side="lower", title="Components chosen by BIC")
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
