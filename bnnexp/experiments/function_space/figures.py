"""The figures of function_space."""

from collections.abc import Iterator

from bnnexp.experiments.function_space.config import Config
from bnnexp.report.style import CaptionedFigure
from bnnexp.runner.tables import Tables


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    yield from ()
