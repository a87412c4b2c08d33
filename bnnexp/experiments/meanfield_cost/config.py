"""The keys of `meanfield_cost`."""

from typing import Annotated

from pydantic import Field

from bnnexp.comparison.keys import METHODS, Methods
from bnnexp.fitting.keys import Depth, FitSettings, ModelKeys
from bnnexp.inference.methods import REFERENCE
from bnnexp.problems.keys import SplitKeys
from bnnexp.runner.settings import Many, Settings, Text
from bnnexp.runner.table_keys import TableKeys


class Score(TableKeys):
    path: Annotated[str | None, Text] = Field(
        description="your own predictions, shaped like predictions.csv, to judge as the method yours"
    )


class _Compared(Settings):
    data: SplitKeys
    depth: Many[Depth] = Field(description="hidden layers; 0 is a linear model")
    method: Methods = Field(description=METHODS)
    splits: int | None = Field(
        ge=1, le=100, description="seeded splits to average over; null takes one, or all of data.test_rows"
    )


class Config(ModelKeys, _Compared):
    """Which inference is good enough for my data? NUTS against cheaper methods on your table."""

    leading = (
        "data.path",
        "data.target",
        "data.ignore",
        "method",
        "depth",
        "width",
        "network",
        "prior",
        "splits",
    )
    in_rows = ("depth", "method")
    main_figure = "meanfield_cost_distance"
    in_all = False

    score: Score

    @property
    def has_depths(self) -> bool:
        """The user's network, or that of a saved prior, has only its own."""
        return not (self.network or self.prior_file)

    def fit_settings(self, depth: int) -> FitSettings:
        """Of the reference, whose model every method meets."""
        shared = {name: getattr(self, name) for name in ModelKeys.model_fields}
        return FitSettings(**shared, method=REFERENCE, depth=depth, seed=self.seed)
