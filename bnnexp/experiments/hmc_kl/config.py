"""The keys of hmc_kl."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bnnexp.fitting.keys import DataKeys
from bnnexp.runner.settings import Group, Many, Settings

Protocol = Literal["paper", "controlled", "full_size", "one_width"]
Repeats = Annotated[int, Field(ge=1, le=1000)]
Depths = Many[Annotated[int, Field(ge=1, le=30)]]
Slopes = Many[Annotated[float, Field(ge=0, le=1)]]


def family_of(protocol: Protocol) -> str:
    """one_width is full_size at other widths: they share their defaults, and chains where they meet."""
    return "full_size" if protocol == "one_width" else protocol


class DefaultDepths(Group):
    paper: Depths = Field(description="hidden layers under the paper protocol, unless depth is set")
    controlled: Depths = Field(description="the same under the controlled protocol")
    full_size: Depths = Field(description="the same under full_size and one_width")


class DefaultSlopes(Group):
    paper: Slopes = Field(description="slopes under the paper protocol, unless slope is set")
    full_size: Slopes = Field(description="the same under full_size and one_width")


class DefaultRepeats(Group):
    paper: Repeats = Field(description="chains a setting under the paper protocol, unless repeats is set")
    controlled: Repeats = Field(description="the same under the controlled protocol")
    full_size: Repeats = Field(description="the same under full_size and one_width")


class Config(Settings):
    """The price of mean-field against depth, measured by HMC (depth Figures 2, 6, 7)."""

    leading = ("protocol", "depth", "slope", "repeats", "data.path", "data.target")
    main_figure = "hmc_kl_full_size"

    protocol: Many[Protocol] = Field(
        description="paper: as published; full_size: its networks, with chains that mix; one_width: those "
        "chains at one width; controlled: 100 weights"
    )
    depth: Depths | None = Field(description="hidden layers under every protocol; null: default_depths")
    default_depths: DefaultDepths
    slope: Slopes | None = Field(
        description="of the leaky ReLU: 0 is ReLU, 1 is linear; controlled is ReLU; null: default_slopes"
    )
    default_slopes: DefaultSlopes
    prior: Many[Literal["fan_in", "unit"]] = Field(
        description="variance 1/fan-in or 1, under the controlled protocol; the others' is unit"
    )
    weights: Annotated[int, Field(ge=3, le=3000)] | None = Field(
        description="in each network, biases aside; null: 1,000, or 100 under the controlled protocol"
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
        description="draws a chain; null: 1,000 under the paper protocol, and by the network under the others"
    )
    max_steps: int = Field(
        ge=1, le=1_000_000, description="leapfrog steps that a trajectory may take, the paper protocol aside"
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
        if self.data.path is None:
            for key, value in self.data:
                if value != DataKeys.model_fields[key].default:
                    raise ValueError(f"data.{key} needs data.path, the table to read")
        return self

    @property
    def as_published(self) -> bool:
        """Whether the data, the networks' size and the posterior are the paper's."""
        resized = self.width is not None or self.weights not in (None, 1000)
        return self.data.path is None and not resized and self.temperature == 1

    def depths_of(self, protocol: Protocol) -> tuple[int, ...]:
        return self.depth or getattr(self.default_depths, family_of(protocol))

    def slopes_of(self, protocol: Protocol) -> tuple[float, ...]:
        if protocol == "controlled":
            return (0.0,)
        # abs, so that a slope of -0.0 is the chain of slope 0.
        return tuple(map(abs, self.slope or getattr(self.default_slopes, family_of(protocol))))

    def repeats_of(self, protocol: Protocol) -> int:
        return self.repeats or getattr(self.default_repeats, family_of(protocol))
