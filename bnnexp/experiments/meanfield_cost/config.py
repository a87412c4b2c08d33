"""The keys of `meanfield_cost`."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from bnnexp.inference.methods import approximations
from bnnexp.runner.settings import Many, Settings, Text
from bnnexp.runner.table_keys import TableKeys


class Data(TableKeys):
    path: Annotated[str | None, Text] = Field(description="the table; null takes a built-in one")
    target: Annotated[str | None, Text] = Field(
        description="the column to predict, by name or number from 1; null takes the last"
    )
    test_path: Annotated[str | None, Text] = Field(
        description="the held-out rows; null holds out a seeded, stratified fifth of the table"
    )
    ignore: Annotated[Many[str] | None, Text] = Field(description="columns to leave out, by name or number")
    categorical: Annotated[Many[str] | None, Text] = Field(
        description="columns whose numbers are only labels, by name or number"
    )
    task: Literal["classification", "regression"] | None = Field(
        description="classification or regression; null guesses it from the target"
    )
    standardize: bool = Field(description="scale features and a regression's target by the training rows")


class Config(Settings):
    """Is mean-field good enough for my data? NUTS against variational inference on your table."""

    in_all: ClassVar[bool] = False

    data: Data
    depth: Many[Annotated[int, Field(ge=0, le=20)]] = Field(description="hidden layers; 0 is a linear model")
    method: Many[str] = Field(description=f"to compare with NUTS: {', '.join(approximations())}, or all")
    width: int | None = Field(
        ge=1, le=1000, description="units in each hidden layer; null gives each depth about 100 weights"
    )
    prior: Literal["unit", "fan_in"] = Field(
        description="each weight's variance: unit, or fan_in for 1/fan-in"
    )
    activation: Literal["relu", "tanh", "sigmoid"] = Field(description="relu, tanh or sigmoid")
    noise: Annotated[float, Field(gt=0)] | Literal["varying"] | None = Field(
        description="a regression's noise standard deviation, in the target's units; null learns one, and "
        "varying one for each row"
    )
    chains: int = Field(ge=2, le=64, description="of the NUTS reference; an even number")
    warmup: int = Field(ge=20, le=100_000, description="transitions that tune each chain")
    ess: int = Field(ge=10, le=20_000, description="the reference stops once its predictions have this ESS")
    gradients: int = Field(ge=1000, le=10**10, description="each chain's budget, if it does not get there")
    restarts: int = Field(ge=1, le=64, description="of each variational fit; the best ELBO goes on")
    steps: int = Field(ge=300, le=10**7, description="each variational fit's budget, if it does not converge")

    @property
    def methods(self) -> list[str]:
        """Mean-field first, and the others in an order that does not depend on the list's."""
        names = approximations() if "all" in self.method else self.method
        return sorted(names, key=lambda name: (name != "meanfield", name))

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if unknown := [name for name in self.method if name not in (*approximations(), "all")]:
            known = ", ".join(approximations())
            raise ValueError(f"method={unknown[0]}: choose from {known} or all. NUTS always runs.")
        if self.chains % 2:
            raise ValueError("chains must be even, because two halves of them give the noise floor")
        if self.data.test_path is not None and self.data.path is None:
            raise ValueError("data.test_path needs data.path, the table to train on")
        return self
