"""The keys of a network on a table. Imports nothing heavy: `--help` reads it."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from bnnexp.data.table.options import Case, Options
from bnnexp.inference.methods import REFERENCE, approximations
from bnnexp.runner.settings import Group, Many, Text
from bnnexp.runner.table_keys import TableKeys

Depth = Annotated[int, Field(ge=0, le=20)]


class FileKeys(TableKeys):
    case: Case | None = Field(
        default=None, description="keep or merge labels that differ only in case; null merges, or asks"
    )

    def options(self, group: str) -> Options:
        return replace(super().options(group), case=self.case)


class DataKeys(FileKeys):
    path: Annotated[str | None, Text] = Field(
        description="the table; in an experiment, null takes a built-in one"
    )
    target: Annotated[str | None, Text] = Field(
        description="the column to predict, by name or number from 1; null takes the last"
    )
    ignore: Annotated[Many[str] | None, Text] = Field(description="columns to leave out, by name or number")
    categorical: Annotated[Many[str] | None, Text] = Field(
        description="columns whose numbers are only labels, by name or number"
    )
    task: Literal["classification", "regression"] | None = Field(
        description="classification or regression; null guesses it from the target"
    )
    standardize: bool = Field(description="scale features and a regression's target by the training rows")


class ModelKeys(Group):
    width: int | None = Field(
        ge=1, le=1000, description="units in each hidden layer; null gives each depth about 100 weights"
    )
    prior: Literal["unit", "fan_in"] = Field(
        description="each weight's variance: unit, or fan_in for 1/fan-in"
    )
    prior_scale: float = Field(ge=1e-4, le=1e4, description="multiplies the prior's standard deviations")
    activation: Literal["relu", "tanh", "sigmoid"] = Field(description="relu, tanh or sigmoid")
    noise: Annotated[float, Field(gt=0)] | Literal["varying"] | None = Field(
        description="a regression's noise standard deviation, in the target's units; null learns one, and "
        "varying one for each row"
    )
    chains: int = Field(ge=2, le=64, description="of NUTS, an even number; langevin runs twice as many")
    warmup: int = Field(ge=20, le=100_000, description="transitions that tune each chain")
    ess: int = Field(ge=10, le=20_000, description="NUTS stops once its predictions have this ESS")
    gradients: int = Field(
        ge=1000,
        le=10**10,
        description="each chain's budget, if it does not get there; a chain of langevin takes a thirtieth",
    )
    restarts: int = Field(
        ge=1,
        le=64,
        description="of a variational fit or mode, of which the best goes on; an ensemble has twice as many",
    )
    steps: int = Field(
        ge=300, le=10**7, description="the budget of each variational fit or mode, if it does not converge"
    )

    @field_validator("noise", mode="before")
    @classmethod
    def _is_a_noise(cls, value: object) -> object:
        if isinstance(value, str) and value != "varying":
            raise ValueError("give a positive number, null to learn one noise, or varying for one a row")
        return value

    @model_validator(mode="after")
    def _has_halves(self) -> Self:
        if self.chains % 2:
            raise ValueError("chains must be even, because two halves of them give the noise floor")
        return self


class _Choice(Group):
    method: str = Field(description=f"{', '.join(approximations())} or {REFERENCE}")
    depth: Depth = Field(description="hidden layers; 0 is a linear model")
    seed: int = Field(ge=0, description="every random draw derives from it")


class Recipe(ModelKeys, _Choice):
    """All that decides one fit, beside its rows."""

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if self.method not in (REFERENCE, *approximations()):
            raise ValueError(f"method={self.method}: choose {_Choice.model_fields['method'].description}")
        return self


# Of `bnnexp fit`, and of the estimators' signatures. A classification has no noise.
DEFAULTS = {
    "method": "langevin",
    "depth": 2,
    "seed": 0,
    "width": 16,
    "prior": "fan_in",
    "prior_scale": 1.0,
    "activation": "relu",
    "noise": "varying",
    "chains": 4,
    "warmup": 200,
    "ess": 1000,
    "gradients": 1_200_000,
    "restarts": 4,
    "steps": 64_000,
}


class _Source(Group):
    data: DataKeys


class FitKeys(Recipe, _Source):
    workers: int | None = Field(ge=1, description="processes; null means the cores this process may use")


class PredictKeys(Group):
    data: FileKeys
