"""The keys of `meanfield_cost`."""

from pathlib import PurePath
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bnnexp.fitting.keys import DataKeys, Depth, ModelKeys
from bnnexp.inference.methods import CONTROL, REFERENCE, approximations
from bnnexp.runner.settings import Many, OrFile, Settings, Text, names_code
from bnnexp.runner.table_keys import TableKeys

YOURS = "yours"  # the method of score.path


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
    method: Annotated[Many[str], OrFile] = Field(
        description=f"to compare with NUTS: {', '.join(approximations())}, or all; the control, {CONTROL}; "
        "and your own, as file.py:function"
    )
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

    @property
    def methods(self) -> list[str]:
        """The built-in ones: mean-field first, and the others in an order that is not the list's."""
        names = {*self.method, *(approximations() if "all" in self.method else ())}
        names -= {"all", *self.own_methods.values()}
        return sorted(names, key=lambda name: (name != "meanfield", name == CONTROL, name))

    @property
    def own_methods(self) -> dict[str, str]:
        """The user's, by their functions' names. One whose name is taken has its file's in front."""
        parts = {code: code.rpartition(":") for code in self.method if names_code(code)}
        names = [*approximations(), REFERENCE, CONTROL, YOURS, *(name for _, _, name in parts.values())]
        return {
            # A legend leaves out a label that starts with an underscore.
            name if names.count(name) == 1 and name[0] != "_" else f"{PurePath(file).stem}.{name}": code
            for code, (file, _, name) in parts.items()
        }

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        data, known = self.data, [*approximations(), CONTROL, "all"]
        if len(self.own_methods) < sum(map(names_code, self.method)):
            raise ValueError("two of your methods have the same name, in files of the same name; rename one")
        if unknown := [name for name in self.method if name not in known and not names_code(name)]:
            raise ValueError(
                f"method={unknown[0]}: choose from {', '.join(known[:-1])} or all, or give your own as "
                "file.py:function. NUTS always runs."
            )
        for key in ("test_path", "test_rows"):
            if getattr(data, key) is not None and data.path is None:
                raise ValueError(f"data.{key} needs data.path, the table to train on")
        if data.test_path is not None and (data.test_rows is not None or (self.splits or 1) > 1):
            raise ValueError(
                "data.test_path is one split; for several, give data.test_rows or splits instead"
            )
        return self
