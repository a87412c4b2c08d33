"""The paper's seven figures, by its method, and four that compare the settings and the priors."""

from collections.abc import Iterator

from bnnexp.experiments.warping.claims import by_setting
from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.figures import comparison, functions, pairs, warped, weights
from bnnexp.report.style import CaptionedFigure
from bnnexp.report.words import layers
from bnnexp.runner.tables import Tables


def _settings(config: Config) -> str:
    inputs = "one fixed grid" if config.inputs == "grid" else "new inputs for each function"
    network = f"The paper gives no sizes. Here the network has {layers(config.depth)} of {config.width} units"
    if config.preset == "authors":
        return (
            f"{network}, and training takes {config.steps:,} steps as in the authors' code, which has raw "
            "units, 500 functions, and a bump for the sigmoid."
        )
    return (
        f"{network}, and the hypernetwork trains for {config.steps:,} steps on {inputs}, with a penalty of "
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
    yield warped.functions(tables, settings)
    yield warped.heatmaps(tables, settings)
    yield functions.marginals(tables, settings)
    if len(by_setting(config, tables)) > 1:
        yield comparison.settings(config, tables)
    yield comparison.measures(tables)
    yield comparison.samples(tables)
