"""The keys of hmc_kl."""

from typing import Annotated, Literal

from pydantic import Field

from bnnexp.runner.settings import Group, Many, Settings

PRIOR_NAMES = {"fan_in": "fan-in", "unit": "unit"}

Repeats = Annotated[int, Field(ge=1, le=1000)]


class DefaultRepeats(Group):
    paper: Repeats = Field(description="chains a setting under the paper protocol, unless repeats is set")
    controlled: Repeats = Field(description="the same under the controlled protocol")


class Config(Settings):
    """The price of mean-field against depth, measured by HMC (depth Figures 2, 6, 7)."""

    protocol: Many[Literal["paper", "controlled"]] = Field(
        description="paper: 1,000 weights, as published; controlled: 100 weights and chains that can mix"
    )
    depth: Many[Annotated[int, Field(ge=1, le=30)]] = Field(description="hidden layers")
    slope: Many[Annotated[float, Field(ge=0, le=1)]] = Field(
        description="of the leaky ReLU under the paper protocol: 0 is ReLU, 1 is linear; controlled is ReLU"
    )
    prior: Many[Literal["fan_in", "unit"]] = Field(
        description="variance 1/fan-in or 1, under the controlled protocol; the paper protocol's is unit"
    )
    repeats: Repeats | None = Field(
        description="chains a setting under both protocols; null: default_repeats"
    )
    default_repeats: DefaultRepeats
    draws: Annotated[int, Field(ge=20, le=2_000_000)] | None = Field(
        description="draws a chain; null: 1,000 under the paper protocol, 7,000 to 30,000 under controlled"
    )
    sampler: Literal["hmc", "nuts", "hamiltorch"] = Field(
        description="built-in HMC or NUTS, or the hamiltorch package for the paper protocol"
    )
    # Much hotter, and the weights are so large that rounding swamps the ridge on their covariance.
    temperature: float = Field(ge=1e-3, le=1e4, description="the posterior is raised to 1/temperature")
