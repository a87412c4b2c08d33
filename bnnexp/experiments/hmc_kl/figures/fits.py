"""Figure 2: two Gaussians beside the posterior that they were fitted to."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from bnnexp.experiments.hmc_kl.words import PROSE
from bnnexp.numerics.gaussian import square_root
from bnnexp.report.methods import style_of
from bnnexp.report.style import CaptionedFigure, page_panels

CONTOUR_MASSES = np.array([0.95, 0.8, 0.5])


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
    figure, (row,) = page_panels(1, 3, 2.1, sharex=True, sharey=True)
    titles = "(a) Posterior", "(b) Full covariance", f"(c) Mean-field\nKL {meanfield.kl:.2f} nats"
    for axes, title in zip(row, titles, strict=True):
        _posterior_contours(axes, posterior)
        axes.set(title=title, xlabel="Weight")
    row[0].set_ylabel("Bias")
    _gaussian_contours(row[1], full, style_of("full").colour)
    _gaussian_contours(row[2], meanfield, style_of("meanfield").colour)
    return PROSE.figure("depth_fig02_fits", figure, ("two_weight_posterior", "two_weight_fits"))
