"""The keys of `meanfield_cost`."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from bnnexp.inference.methods import CONTROL, approximations
from bnnexp.models.keys import DataKeys, Depth, ModelKeys
from bnnexp.runner.settings import Many, Settings, Text
from bnnexp.runner.table_keys import TableKeys


class SplitKeys(DataKeys):
    test_path: Annotated[str | None, Text] = Field(
        description="the held-out rows; null holds out a seeded, stratified fifth of the table"
    )
    test_rows: Annotated[str | None, Text] = Field(
        description="or a file of their numbers, counted from 0; a glob gives one split for each file"
    )
    duplicates: Literal["drop", "keep"] = Field(
        default="drop", description="drop such test rows as equal a training row, or keep a split whole"
    )


class Score(TableKeys):
    path: Annotated[str | None, Text] = Field(
        description="your own predictions, shaped like predictions.csv, to judge as the method yours"
    )


class _Compared(Settings):
    data: SplitKeys
    depth: Many[Depth] = Field(description="hidden layers; 0 is a linear model")
    method: Many[str] = Field(
        description=f"to compare with NUTS: {', '.join(approximations())}, or all; and the control, {CONTROL}"
    )
    splits: int | None = Field(
        ge=1, le=100, description="seeded splits to average over; null takes one, or all of data.test_rows"
    )


class Config(ModelKeys, _Compared):
    """Which inference is good enough for my data? NUTS against cheaper methods on your table."""

    main_figure: ClassVar[str] = "meanfield_cost_distance"
    in_all: ClassVar[bool] = False

    score: Score

    @property
    def methods(self) -> list[str]:
        """Mean-field first, and the others in an order that does not depend on the list's."""
        names = {*self.method, *(approximations() if "all" in self.method else ())} - {"all"}
        return sorted(names, key=lambda name: (name != "meanfield", name == CONTROL, name))

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        data = self.data
        if unknown := [name for name in self.method if name not in (*approximations(), CONTROL, "all")]:
            known = ", ".join([*approximations(), CONTROL])
            raise ValueError(f"method={unknown[0]}: choose from {known} or all. NUTS always runs.")
        for key in ("test_path", "test_rows"):
            if getattr(data, key) is not None and data.path is None:
                raise ValueError(f"data.{key} needs data.path, the table to train on")
        if data.test_path is not None and (data.test_rows is not None or (self.splits or 1) > 1):
            raise ValueError(
                "data.test_path is one split; for several, give data.test_rows or splits instead"
            )
        return self
