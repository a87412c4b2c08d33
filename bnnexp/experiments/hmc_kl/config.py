"""The keys of hmc_kl."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bnnexp.fitting.keys import DataKeys
from bnnexp.runner.settings import Group, Many, Settings

Protocol = Literal["paper", "full_size"]
Repeats = Annotated[int, Field(ge=1, le=1000)]
Depths = Many[Annotated[int, Field(ge=1, le=30)]]
Slopes = Many[Annotated[float, Field(ge=0, le=1)]]

PAPER_WEIGHTS = 1000  # biases aside
PAPER_DRAWS = 1000
RECTIFIERS = ("leaky", "relu")


class DefaultDepths(Group):
    paper: Depths = Field(description="hidden layers under the paper protocol, unless depth is set")
    full_size: Depths = Field(description="the same under full_size")


class DefaultSlopes(Group):
    paper: Slopes = Field(description="slopes under the paper protocol, unless slope is set")
    full_size: Slopes = Field(description="the same under full_size")


class DefaultRepeats(Group):
    paper: Repeats = Field(description="chains a setting under the paper protocol, unless repeats is set")
    full_size: Repeats = Field(description="the same under full_size")


class Config(Settings):
    """The price of mean-field against depth, measured by HMC (depth Figures 2, 6, 7)."""

    leading = ("protocol", "depth", "slope", "repeats", "data.path", "data.target")
    main_figure = "hmc_kl_full_size"

    protocol: Many[Protocol] = Field(
        description="paper: as published; full_size: its networks, with chains that mix"
    )
    depth: Depths | None = Field(description="hidden layers under every protocol; null: default_depths")
    default_depths: DefaultDepths
    activation: Literal["leaky", "gelu", "relu", "tanh", "sigmoid"] = Field(
        description="leaky, the paper's leaky ReLU at each slope; or gelu, relu, tanh or sigmoid"
    )
    slope: Slopes | None = Field(
        description="of the leaky ReLU: 0 is ReLU, 1 is linear; null: default_slopes"
    )
    default_slopes: DefaultSlopes
    # Beyond these bounds the ridge on the weights' covariance swamps it, or is lost in rounding.
    prior_scale: float = Field(ge=0.01, le=100, description="multiplies the prior's standard deviations")
    weights: Annotated[int, Field(ge=3, le=3000)] | None = Field(
        description="in each network, biases aside; null: 1,000"
    )
    width: Annotated[int, Field(ge=1, le=1000)] | None = Field(
        description="units in every hidden layer at every depth, in place of weights"
    )
    data: DataKeys
    repeats: Repeats | None = Field(
        description="chains a setting under every protocol; null: default_repeats"
    )
    default_repeats: DefaultRepeats
    draws: Annotated[int, Field(ge=20, le=2_000_000)] | None = Field(
        description="draws a chain; null: 1,000 under the paper protocol, and by the network under full_size"
    )
    max_steps: int = Field(
        ge=1, le=1_000_000, description="leapfrog steps that a trajectory may take under full_size"
    )
    sampler: Literal["hmc", "nuts", "hamiltorch"] = Field(
        description="built-in HMC or NUTS, or the hamiltorch package for the paper protocol"
    )
    # Much hotter, and the weights are so large that rounding swamps the ridge on their covariance.
    temperature: float = Field(ge=1e-3, le=1e4, description="the posterior is raised to 1/temperature")

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.weights and self.width:
            raise ValueError("weights and width both set the networks' size; give only one of them")
        if self.data.path is None and (given := self.data.given):
            raise ValueError(f"data.{given[0]} needs data.path, the table to read")
        return self

    @property
    def departures(self) -> list[str]:
        """ReLU is none, since it is the paper's slope of 0."""
        has_chains = "paper" in self.protocol and self.budget != "smoke"
        changes = {
            "NUTS in place of HMC": has_chains and self.sampler == "nuts",
            f"{self.draws} draws a chain": has_chains and self.draws not in (None, PAPER_DRAWS),
            "your table in place of moons": self.data.path is not None,
            f"{self.activation} in place of the leaky ReLU": self.activation not in RECTIFIERS,
            f"a width of {self.width} at every depth": self.width is not None,
            f"about {self.weights} weights": self.weights not in (None, PAPER_WEIGHTS),
            f"a prior scale of {self.prior_scale:g}": self.prior_scale != 1,
            f"a temperature of {self.temperature:g}": self.temperature != 1,
        }
        return [words for words, changed in changes.items() if changed]

    def depths_of(self, protocol: Protocol) -> tuple[int, ...]:
        return self.depth or getattr(self.default_depths, protocol)

    def slopes_of(self, protocol: Protocol) -> tuple[float, ...]:
        if self.activation != "leaky":
            return (0.0,)
        # abs, so that a slope of -0.0 is the chain of slope 0.
        return tuple(map(abs, self.slope or getattr(self.default_slopes, protocol)))

    def repeats_of(self, protocol: Protocol) -> int:
        return self.repeats or getattr(self.default_repeats, protocol)
