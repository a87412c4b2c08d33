"""Depth Figures 2, 6 and 7, and the figures of their controls."""

from collections.abc import Iterator

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.figures import curves, fits
from bnnexp.report.style import CaptionedFigure
from bnnexp.runner.tables import Tables


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    if "paper" in config.protocol:
        yield curves.kl_against_depth(config, tables["kl"], tables["chains"])
    if "controlled" in config.protocol:
        yield curves.corrected_against_depth(tables["gate"])
    yield curves.kl_against_draws(tables["kl_draws"])
    yield fits.two_weights(tables["two_weight_posterior"], tables["two_weight_fits"])
    yield fits.one_weight(tables["weight_draws"], tables["weight_fits"])
    if "paper" in config.protocol:
        yield fits.component_counts(tables["chains"])
