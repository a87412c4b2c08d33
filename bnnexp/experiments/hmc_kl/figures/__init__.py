"""Depth Figures 2, 6 and 7, and the figures of their controls."""

from collections.abc import Iterator

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.figures import curves, fits, multimodality, posterior
from bnnexp.report.style import CaptionedFigure
from bnnexp.runner.tables import Tables


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    protocols = set(tables["chains"].protocol)
    if "paper" in protocols:
        yield curves.kl_against_depth(config, tables)
    if "full_size" in protocols:
        yield posterior.three_measures(config, tables)
    if "paper" in protocols:
        yield curves.kl_against_draws(config, tables["kl_draws"])
    yield fits.two_weights(tables["two_weight_posterior"], tables["two_weight_fits"])
    yield multimodality.weights(config, tables)
    if "paper" in protocols:
        yield multimodality.component_counts(config, tables["chains"])
