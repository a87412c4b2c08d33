from typing import Annotated, Literal

from pydantic import Field

from bnnexp.runner.settings import Group, Many, Settings, Text


class Data(Group):
    name: Literal["plain", "absent", "huge"] = Field(description="which data")
    label: Annotated[str | None, Text] = Field(description="any text")
    tags: Many[Annotated[str, Text]] | None = Field(description="any texts")


class Config(Settings):
    """Normal draws, for testing the runner."""

    in_all = ()

    size: Many[Annotated[int, Field(ge=1, le=9)]] = Field(description="draws a unit")
    repeats: int = Field(ge=1, description="units a size")
    shift: float = Field(description="the mean")
    interval: tuple[float, float] = Field(description="the figure's range")
    data: Data
