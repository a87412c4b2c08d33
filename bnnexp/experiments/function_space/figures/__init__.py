"""The map, and the figures that explain it."""

from collections.abc import Iterator

from bnnexp.experiments.function_space.config import Config
from bnnexp.experiments.function_space.figures.bands import bands
from bnnexp.experiments.function_space.figures.by_problem import loss, units
from bnnexp.experiments.function_space.figures.map import away, headline
from bnnexp.experiments.function_space.figures.methods import methods
from bnnexp.experiments.function_space.means import means_of
from bnnexp.report.style import CaptionedFigure
from bnnexp.runner.tables import Tables


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    means = means_of(tables)
    figures = (figure(config, tables, means) for figure in (headline, methods, away, loss, units))
    yield from filter(None, figures)
    if "bands" in tables:
        yield bands(config, tables)
