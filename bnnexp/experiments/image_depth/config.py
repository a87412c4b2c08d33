"""The keys of `image_depth`."""

from typing import Annotated, Literal

from pydantic import Field

from bnnexp.comparison.keys import METHODS, MethodKeys, Methods
from bnnexp.fitting.keys import MAX_DEPTH, Activation, BudgetKeys
from bnnexp.runner.settings import Many


class _Networks(MethodKeys):
    problem: Literal["fashion", "digits"] = Field(description="the images: fashion or digits")
    depth: Many[Annotated[int, Field(ge=1, le=MAX_DEPTH)]] = Field(
        description="hidden layers; mean-field and the control run at each"
    )
    width: int = Field(ge=2, le=1000, description="units in each hidden layer")
    activation: Activation = Field(description="gelu, relu, tanh or sigmoid")
    prior_scale: float = Field(
        ge=1e-2, le=1e2, description="multiplies the prior's standard deviations of 1/√fan-in"
    )
    method: Methods = Field(description=f"{METHODS}; they run at the least depth")


class Config(BudgetKeys, _Networks):
    """Is mean-field near the exact posterior on images? Each method against NUTS on FashionMNIST."""

    leading = ("depth", "width", "method")
    in_all = ("paper",)
