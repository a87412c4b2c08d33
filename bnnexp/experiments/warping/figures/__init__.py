"""The paper's seven figures, by its method, and two that compare all the priors."""

from collections.abc import Iterator

from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.figures import comparison, functions, pairs, weights
from bnnexp.report.style import CaptionedFigure
from bnnexp.runner.tables import Tables


def _settings(config: Config) -> str:
    inputs = "one fixed grid" if config.inputs == "grid" else "new inputs for each function"
    return (
        f"The paper gives no sizes. Here there are {config.depth} hidden layers of {config.width} units, "
        f"and the hypernetwork trains for {config.steps:,} steps on {inputs}, with a penalty of "
        f"{config.penalty:g} on the weights' spread, where the paper has none."
    )


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    settings = _settings(config)
    if "activation_kernel" in tables:
        yield pairs.rbf(tables)
        yield pairs.sheet(tables)
    yield functions.fits(tables, settings)
    if "linear_check" in tables:
        yield functions.linear(tables)
    yield weights.histograms(tables, settings)
    yield weights.adjacent(tables, settings)
    yield functions.warped(tables, settings)
    yield functions.marginals(tables, settings)
    yield comparison.measures(tables)
    yield comparison.samples(tables)
