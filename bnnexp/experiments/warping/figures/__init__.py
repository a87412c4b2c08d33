"""The paper's seven figures, by its method, and ours, which compare the settings and the priors."""

from collections.abc import Iterator

from bnnexp.experiments.warping.claims import by_setting
from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.figures import comparison, functions, pairs, warped, weights
from bnnexp.report.style import CaptionedFigure
from bnnexp.runner.tables import Tables


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    if "activation_kernel" in tables:
        yield pairs.rbf(tables)
        yield pairs.sheet(tables)
    yield functions.fits(config, tables)
    if "linear_check" in tables:
        yield functions.linear(tables)
    yield weights.histograms(config, tables)
    yield weights.adjacent(config, tables)
    yield warped.functions(config, tables)
    yield warped.heatmaps(config, tables)
    yield functions.marginals(config, tables)
    if len(by_setting(config, tables)) > 1:
        yield comparison.settings(config, tables)
    yield comparison.measures(tables)
    yield comparison.samples(tables)
