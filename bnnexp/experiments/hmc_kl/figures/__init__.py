"""Depth Figures 2, 6 and 7, and the figures of their controls."""

from collections.abc import Iterator

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.figures import curves, fits, modes, posterior
from bnnexp.report.style import CaptionedFigure
from bnnexp.runner.tables import Tables


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    if "paper" in config.protocol:
        yield curves.kl_against_depth(config, tables)
    if "full_size" in config.protocol or "one_width" in config.protocol:
        yield posterior.three_measures(config, tables)
    if "controlled" in config.protocol:
        yield posterior.small_networks(config, tables)
    if "kl_draws" in tables:
        yield curves.kl_against_draws(tables["kl_draws"])
    yield fits.two_weights(tables["two_weight_posterior"], tables["two_weight_fits"])
    yield modes.weights(config, tables)
    if "paper" in config.protocol:
        yield modes.component_counts(tables["chains"])
