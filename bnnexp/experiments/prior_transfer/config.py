from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bnnexp.runner.settings import Group, Many, Settings, Text
from bnnexp.runner.table_keys import TableKeys

MAX_POINTS = 500
Inference = Literal["meanfield", "full", "nuts"]
# The variational ones share a unit, in which the second starts from the first.
VARIATIONAL, SAMPLED = ("meanfield", "full"), ("nuts",)
INFERENCES = VARIATIONAL + SAMPLED
CaseName = Literal["relu_rbf", "sigmoid_periodic", "sigmoid_rbf"]
PriorName = Literal["diagonal", "direct", "low_rank", "full"]


class PriorKeys(Group):
    name: Many[PriorName] = Field(description="of each row: diagonal (the paper's), direct, low_rank or full")
    path: Annotated[str | None, Text] = Field(description="a saved prior, in place of row and prior.name")


class PointKeys(TableKeys):
    path: Annotated[str | None, Text] = Field(
        description="a table of your points; null draws from the target"
    )
    x: Annotated[str | None, Text] = Field(description="the input's column, by name or number from 1")
    y: Annotated[str | None, Text] = Field(description="the value's column, by name or number from 1")

    @model_validator(mode="after")
    def _needs_a_path(self) -> Self:
        given = [key for key, value in self if value is not None]
        if self.path is None and given:
            raise ValueError(f"data.{given[0]} describes a file, so give data.path too")
        return self


class Config(Settings):
    """Does a function-space prior reach the posterior? VI and NUTS against the exact GP."""

    leading = ("row", "prior.name", "inference", "data.path", "prior.path", "noise")
    main_figure = "prior_transfer_bands"

    row: Many[CaseName] = Field(description="relu_rbf, sigmoid_periodic or sigmoid_rbf, as warping fits them")
    prior: PriorKeys
    inference: Many[Inference] = Field(description="meanfield, full or nuts")
    points: int = Field(ge=1, le=MAX_POINTS, description="noisy points in each draw of the data")
    noise: float | None = Field(
        gt=0,
        le=1e100,
        description="its standard deviation; null is a tenth of the target's (0.1 in every row)",
    )
    repeats: int = Field(ge=1, le=200, description="draws of the data; with data.path, of the seeds alone")
    steps: int = Field(ge=50, le=1_000_000, description="of variational inference")
    draws: int = Field(ge=10, le=100_000, description="from each of the two NUTS chains")
    data: PointKeys

    @property
    def is_own(self) -> bool:
        """Whether the prior or the points are the user's, of which the paper says nothing."""
        return self.prior.path is not None or self.data.path is not None
