from typing import Annotated, Literal, get_args

from pydantic import Field

from bnnexp.runner.settings import Many, Settings

PresetName = Literal["standard", "raw", "crossover"]


class Config(Settings):
    """Mean-field against full-covariance VI on Iris, as depth grows (depth Figure 8)."""

    leading = ("depth", "preset", "inits", "splits")
    main_figure = "depth_fig08_iris"

    depth: Many[Annotated[int, Field(ge=1, le=10)]] = Field(
        description="hidden layers; the paper's axis counts weight layers, one more"
    )
    inits: int = Field(ge=1, le=1000, description="seeds trained for each posterior; the best tenth is kept")
    splits: int = Field(ge=1, le=20, description="how many train and test splits, numbered from 0")
    preset: Many[PresetName] = Field(
        description="standard; raw, with unscaled inputs and an unconstrained Cholesky diagonal; or "
        "crossover, which is raw without the paper's early stop, and decides no verdict"
    )
    epochs: int = Field(ge=1, le=20_000, description="the most that a seed trains for")

    @property
    def presets(self) -> list[str]:
        """In an order that does not depend on the list's."""
        return [name for name in get_args(PresetName) if name in self.preset]
