from typing import Annotated

from pydantic import Field

from bnnexp.fitting.keys import Activation
from bnnexp.runner.settings import Many, Settings


class Config(Settings):
    """Can mean-field express any predictive distribution, and is it uncertain in a gap in the data?"""

    leading = ("depth", "width", "activation")
    main_figure = "in_between_bands"

    depth: Many[Annotated[int, Field(ge=1, le=12)]] = Field(description="hidden layers of the regression")
    width: int = Field(ge=2, le=100, description="units in each of those layers")
    activation: Activation = Field(description="gelu, relu, tanh or sigmoid; chains mix faster with tanh")
    repeats: int = Field(ge=1, le=100, description="independent fits of mean-field and of the construction")
    steps: int = Field(
        ge=200,
        le=10_000_000,
        description="of mean-field, at most; the full covariance goes on for up to half as many",
    )
    draws: int = Field(ge=20, le=1_000_000, description="of each of four NUTS chains, after the warm-up")
