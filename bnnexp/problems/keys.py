"""The keys of the user's table and of its held-out rows. This imports nothing heavy: `--help` reads it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bnnexp.data.table.options import names_arrays
from bnnexp.fitting.keys import DataKeys
from bnnexp.runner.settings import Text

TABLE = "table"  # the name of the user's table as a problem


class SplitKeys(DataKeys):
    test_path: Annotated[str | None, Text] = Field(
        default=None, description="the held-out rows; null holds out a seeded, stratified fifth of the table"
    )
    test_rows: Annotated[str | None, Text] = Field(
        default=None,
        description="or a file of their numbers, counted from 0; a glob gives one split for each file",
    )
    duplicates: Literal["drop", "keep"] = Field(
        default="drop", description="drop such test rows as equal a training row, or keep a split whole"
    )

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for key in ("test_path", "test_rows"):
            if getattr(self, key) is not None and self.path is None:
                raise ValueError(f"data.{key} needs data.path, the table to train on")
        if self.test_path is not None and names_arrays(self.path):
            raise ValueError("data.test_path is for a table; put x_test and y_test in the .npz file")
        if self.test_path is not None and self.test_rows is not None:
            raise ValueError("data.test_path is one split; give either it or data.test_rows")
        return self
