"""The keys of iris_depth."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from bnnexp.fitting.keys import Activation
from bnnexp.runner.settings import Many, Settings

PresetName = Literal["standard", "raw", "crossover"]

PAPER_WIDTH = 4


class Config(Settings):
    """Mean-field against a full covariance on Iris, as depth grows (depth Figure 8)."""

    leading = ("depth", "preset", "inits", "splits")
    main_figure = "depth_fig08_iris"

    depth: Many[Annotated[int, Field(ge=1, le=10)]] = Field(
        description="hidden layers; the paper's axis counts weight layers, one more"
    )
    inits: int = Field(ge=1, le=1000, description="seeds trained for each posterior; the best tenth is kept")
    splits: int = Field(ge=1, le=20, description="how many train and test splits, numbered from 0")
    preset: Many[PresetName] = Field(
        description="standard; raw, with unscaled inputs and a free Cholesky diagonal; or "
        "crossover, which is raw without the paper's early stop, and decides no verdict"
    )
    epochs: int = Field(ge=1, le=20_000, description="the most that a seed trains for")
    width: int = Field(ge=1, le=1000, description="units in each hidden layer")
    activation: Activation = Field(description="gelu, relu, tanh or sigmoid")
    prior_scale: float = Field(ge=1e-4, le=1e4, description="multiplies the prior's standard deviations")

    @property
    def departures(self) -> list[str]:
        """The paper names no activation here. Its claims are judged at ReLU, which it uses elsewhere."""
        changes = {
            f"{self.activation} in place of ReLU": self.activation != "relu",
            f"a width of {self.width}": self.width != PAPER_WIDTH,
            f"a prior scale of {self.prior_scale:g}": self.prior_scale != 1,
        }
        return [words for words, changed in changes.items() if changed]

    @property
    def presets(self) -> list[str]:
        """In an order that does not depend on the list's."""
        return [name for name in get_args(PresetName) if name in self.preset]
