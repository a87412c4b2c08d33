"""The six figures of the paper, and one that sets the trained networks' measures against depth."""

from collections.abc import Iterator

from bnnexp.experiments.product_matrix.config import Config
from bnnexp.experiments.product_matrix.figures import trained, untrained
from bnnexp.report.style import CaptionedFigure
from bnnexp.runner.tables import Tables


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    yield untrained.lemma(config, tables)
    if "covariances" in tables:
        for activation in tables["covariances"]["activation"].unique():
            yield trained.covariances(config, tables, activation)
        yield trained.modes(config, tables)
    yield untrained.random_product(config, tables)
    yield untrained.prior(tables)
    if "networks" in tables:
        yield trained.structure(config, tables)
