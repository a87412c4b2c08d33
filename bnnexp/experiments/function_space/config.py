"""The keys of `function_space`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, Self, get_args

from pydantic import Field, field_validator, model_validator

from bnnexp.comparison.keys import FULL, MEANFIELD, METHODS, MethodKeys, Methods
from bnnexp.fitting.keys import Activation
from bnnexp.problems.builtin import problem_names
from bnnexp.problems.keys import TABLE, SplitKeys
from bnnexp.runner.settings import Many

ACTIVATIONS = get_args(Activation)
NETWORKS = ("map", "one_width", "equal_weights", "widths")
PAPER = "paper_"  # in front of a series' name, for the paper's prior
_PARTS = (
    f"<problem>_<activation>_<networks>, with the problem {', '.join(problem_names())}, or {TABLE} for "
    f"data.path; the activation {', '.join(ACTIVATIONS)}; and the networks {', '.join(NETWORKS)}. With "
    f"{PAPER} in front, it has the paper's unit prior, N(0, 1)"
)

HiddenLayers = Annotated[int, Field(ge=1, le=12)]
Width = Annotated[int, Field(ge=2, le=1200)]


class Series(NamedTuple):
    """Networks that are compared with each other, on one problem and under one prior."""

    problem: str
    activation: str
    networks: str
    prior: str  # fan_in or unit

    @classmethod
    def named(cls, name: str) -> "Series":
        choices = [*problem_names(), TABLE], ACTIVATIONS, NETWORKS
        pattern = "_".join(f"({'|'.join(part)})" for part in choices)
        if not (parts := re.fullmatch(pattern, name.removeprefix(PAPER))):
            raise ValueError(f"{name} is not {_PARTS}")
        return cls(parts[1], parts[2], parts[3], "unit" if name.startswith(PAPER) else "fan_in")

    @property
    def name(self) -> str:
        return PAPER * (self.prior == "unit") + "_".join(self[:3])


class Config(MethodKeys):
    """How far are mean-field's predictions from the posterior's? A map over depth, width and rows."""

    leading = ("series", "data.path", "activation", "depth", "map_widths", "rows", "method", "repeats")
    main_figure = "function_space_headline"
    carried = ("means",)

    series: Many[str] = Field(description=f"each is {_PARTS}")
    data: SplitKeys
    activation: Many[Activation] | None = Field(
        description=f"{', '.join(ACTIVATIONS)}, in the place of each series' own; null keeps those"
    )
    noise: float | None = Field(
        gt=0,
        description="of a regression on data.path, in the target's units; null learns one",
    )
    depth: Many[HiddenLayers] = Field(
        description="hidden layers; the claims compare the least and the greatest"
    )
    map_widths: Many[Width] = Field(description="of a map, whose depths all have the least of these")
    rows: Many[Annotated[int, Field(ge=10, le=100_000)]] = Field(
        description="training rows of a map; a table gives at most those that it has"
    )
    deepest_paper: HiddenLayers = Field(
        description="the unit prior leaves out greater depths, where its chains take too long"
    )
    width: Width = Field(description="of the networks one_width")
    weights: int = Field(ge=20, le=4000, description="in the networks equal_weights, biases aside")
    widths: Many[Width] = Field(description="of the networks widths, which have one hidden layer")
    prior_scale: float = Field(
        ge=1e-2,
        le=1e2,
        description="multiplies the prior's standard deviations of 1/√fan-in; the unit prior stays N(0, 1)",
    )
    method: Methods = Field(
        description=f"{METHODS}; meanfield and the control always run, and full does on equal_weights"
    )
    largest: int = Field(
        ge=1,
        description="a network with more parameters is fitted by no built-in approximation but mean-field",
    )
    repeats: int = Field(
        ge=1,
        le=100,
        description="draws of the data, or splits of your table, for meanfield, full and your own methods "
        "at the two ends of a line; a map has as many between them",
    )
    other_repeats: int = Field(
        ge=1,
        le=100,
        description="the same for meanfield and your own between the ends, and for the others at the ends",
    )
    linear_repeats: int = Field(ge=1, le=100, description="the same for the linear model, which is a control")
    ess: int = Field(ge=10, le=20_000, description="NUTS stops once its predictions have this ESS")
    gradients: int = Field(ge=1000, le=10**10, description="each chain's budget, if it does not get there")
    steps: int = Field(ge=300, le=10**7, description="the budget of each variational fit or mode")

    @classmethod
    def defaults_given(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """A full covariance at the ends of every map would double a run's time."""
        return {"method": [MEANFIELD, FULL]} if "one_width" in str(given.get("series")) else {}

    @field_validator("series")
    @classmethod
    def _are_series(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(Series.named(name).name for name in names)

    @model_validator(mode="after")
    def _has_its_table(self) -> Self:
        if self.data.path is None:
            if any(Series.named(name).problem == TABLE for name in self.series):
                raise ValueError(f"a series of the problem {TABLE} needs data.path")
            if given := self.data.given:
                raise ValueError(f"data.{given[0]} describes a file, so give data.path too")
            if self.noise is not None:
                raise ValueError("noise is for the table of data.path; a built-in problem has its own")
        return self

    @property
    def departures(self) -> list[str]:
        return [] if self.data.path is None else ["a table of your own"]

    @property
    def all_series(self) -> list[Series]:
        """The user's table takes the place of every problem, unless a series names it."""
        found = list(map(Series.named, self.series))
        if self.data.path is not None and all(series.problem != TABLE for series in found):
            found = [series._replace(problem=TABLE) for series in found]
        if self.activation:
            found = [series._replace(activation=name) for series in found for name in self.activation]
        return list(dict.fromkeys(found))
