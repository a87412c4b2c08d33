"""The keys of `function_space`."""

import re
from typing import Annotated, NamedTuple

from pydantic import Field, field_validator

from bnnexp.inference.methods import approximations
from bnnexp.runner.settings import Many, Settings

PROBLEMS = ("moons", "paper_moons", "gap", "diabetes", "cancer")
ACTIVATIONS = ("relu", "tanh")
NETWORKS = ("one_width", "equal_weights", "widths")
_NAME = re.compile("_".join(f"({'|'.join(part)})" for part in (PROBLEMS, ACTIVATIONS, NETWORKS)))
_PARTS = (
    f"<problem>_<activation>_<networks>, with the problem {', '.join(PROBLEMS)}; the activation "
    f"{' or '.join(ACTIVATIONS)}; and the networks {', '.join(NETWORKS)}"
)

HiddenLayers = Annotated[int, Field(ge=1, le=12)]
Width = Annotated[int, Field(ge=2, le=1200)]


class Series(NamedTuple):
    """Networks that differ in depth alone, or with `widths` in width alone."""

    problem: str
    activation: str
    networks: str

    @classmethod
    def named(cls, name: str) -> "Series":
        if not (parts := _NAME.fullmatch(name)):
            raise ValueError(f"{name} is not {_PARTS}")
        return cls(*parts.groups())

    @property
    def name(self) -> str:
        return "_".join(self)

    @property
    def axis(self) -> str:
        return "width" if self.networks == "widths" else "depth"


class Config(Settings):
    """Does depth bring mean-field's predictions nearer to the posterior's? On the data and away from it."""

    leading = ("series", "depth", "widths", "method", "repeats")
    main_figure = "function_space_headline"

    series: Many[str] = Field(description=f"each is {_PARTS}")
    depth: Many[HiddenLayers] = Field(
        description="hidden layers; the claims compare the least and the greatest"
    )
    deepest_paper: HiddenLayers = Field(
        description="paper_moons leaves out greater depths, since each layer nearly doubles its chains' cost"
    )
    width: Width = Field(description="of the networks one_width")
    weights: int = Field(ge=20, le=4000, description="in the networks equal_weights, biases aside")
    widths: Many[Width] = Field(description="of the networks widths, which have one hidden layer")
    prior_scale: float = Field(
        ge=1e-2,
        le=1e2,
        description="the prior's standard deviation is this over √fan-in; paper_moons has N(0, 1)",
    )
    method: Many[str] = Field(
        description=f"to compare with NUTS: {', '.join(approximations())}, or all; meanfield always runs"
    )
    largest: int = Field(
        ge=1, description="a network with more parameters is fitted by NUTS and mean-field alone"
    )
    repeats: int = Field(
        ge=1,
        le=100,
        description="draws of the data for what the claims need: meanfield and full at each series' two ends",
    )
    other_repeats: int = Field(
        ge=1,
        le=100,
        description="the same for meanfield between the ends, and for the other methods at the ends",
    )
    linear_repeats: int = Field(ge=1, le=100, description="the same for the linear model, which is a control")
    ess: int = Field(ge=10, le=20_000, description="NUTS stops once its predictions have this ESS")
    gradients: int = Field(ge=1000, le=10**10, description="each chain's budget, if it does not get there")
    steps: int = Field(ge=300, le=10**7, description="the budget of each variational fit or mode")

    @field_validator("series")
    @classmethod
    def _are_series(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        """In an order that does not depend on the list's."""
        found = sorted(
            map(Series.named, names),
            key=lambda own: (PROBLEMS.index(own.problem), own.activation, NETWORKS.index(own.networks)),
        )
        return tuple(series.name for series in found)

    @field_validator("method")
    @classmethod
    def _are_methods(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [name for name in names if name not in (*approximations(), "all", "prior")]:
            raise ValueError(f"{unknown[0]} is not one of {', '.join(approximations())} or all")
        return names

    @property
    def methods(self) -> list[str]:
        """The approximations, mean-field first."""
        chosen = [name for name in approximations() if name in self.method or "all" in self.method]
        return list(dict.fromkeys(["meanfield", *chosen]))

    def along(self, axis: str) -> list[Series]:
        return [series for series in map(Series.named, self.series) if series.axis == axis]
