"""The keys of a network on a table, with their bounds, meanings and defaults.

`bnnexp fit`, `meanfield_cost` and the estimators all take them from here. This imports nothing heavy, since
`--help` reads it.
"""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from bnnexp.data.table.options import LetterCase, Options
from bnnexp.inference.methods import CONTROL, REFERENCE, approximations
from bnnexp.runner.settings import Group, Many, Text
from bnnexp.runner.table_keys import TableKeys

Depth = Annotated[int, Field(ge=0, le=20)]


class FileKeys(TableKeys):
    case: LetterCase | None = Field(
        default=None, description="keep or merge labels that differ only in case; null merges, or asks"
    )

    new_labels: bool = Field(
        default=False, description="accept a column of new rows in which most labels are unknown to the model"
    )

    def options(self, group: str) -> Options:
        return replace(super().options(group), case=self.case, new_labels=self.new_labels)


class DataKeys(FileKeys):
    path: Annotated[str | None, Text] = Field(
        default=None, description="the table; in an experiment, null takes a built-in one"
    )
    target: Annotated[str | None, Text] = Field(
        default=None, description="the column to predict, by name or number from 1; null takes the last"
    )
    ignore: Annotated[Many[str] | None, Text] = Field(
        default=None, description="columns to leave out, by name or number"
    )
    categorical: Annotated[Many[str] | None, Text] = Field(
        default=None, description="columns whose numbers are only labels, by name or number"
    )
    task: Literal["classification", "regression"] | None = Field(
        default=None, description="classification or regression; null guesses it from the target"
    )
    na: Literal["label", "gap"] | None = Field(
        default=None, description="whether NA or None in a text target is a label or a gap; null asks"
    )
    standardize: bool = Field(
        default=True, description="scale features and a regression's target by the training rows"
    )


class ModelKeys(Group):
    width: int | None = Field(
        default=16,
        ge=1,
        le=1000,
        description="units in each hidden layer; null gives each depth about 100 weights",
    )
    prior: Literal["auto", "learned", "fan_in", "unit"] = Field(
        default="auto",
        description="each weight's variance: unit, fan_in for 1/fan-in, or learned, which multiplies that by "
        "a learned scale for each input and layer; auto is learned for chains, and otherwise fan_in",
    )
    prior_scale: float = Field(
        default=1.0, ge=1e-4, le=1e4, description="multiplies the prior's standard deviations"
    )
    activation: Literal["gelu", "relu", "tanh", "sigmoid"] = Field(
        default="gelu", description="gelu, relu, tanh or sigmoid"
    )
    noise: Annotated[float, Field(gt=0)] | Literal["auto", "robust", "varying"] | None = Field(
        default="auto",
        description="a regression's noise: a standard deviation in the target's units; null learns one; "
        "varying learns one for each row; robust adds heavy tails, and a log-like scale for a skewed "
        "target; auto is null for laplace and ensemble, and otherwise robust",
    )
    scaling: Literal["robust", "plain"] = Field(
        default="robust", description="robust scales a feature by its bulk and draws in far values; or plain"
    )
    chains: int = Field(
        default=4, ge=2, le=64, description="of NUTS, an even number; langevin runs twice as many"
    )
    warmup: int = Field(default=200, ge=20, le=100_000, description="transitions that tune each chain")
    ess: int = Field(
        default=1000, ge=10, le=20_000, description="NUTS stops once its predictions have this ESS"
    )
    gradients: int = Field(
        default=1_200_000,
        ge=1000,
        le=10**10,
        description="each chain's budget, if it does not get there; a chain of langevin takes a fortieth",
    )
    restarts: int = Field(
        default=4,
        ge=1,
        le=64,
        description="of a variational fit or mode, of which the best goes on; an ensemble has twice as many",
    )
    steps: int = Field(
        default=64_000,
        ge=300,
        le=10**7,
        description="the budget of each variational fit or mode, if it does not converge",
    )

    @field_validator("noise", mode="before")
    @classmethod
    def _is_a_noise(cls, value: object) -> object:
        if isinstance(value, str) and value not in ("auto", "robust", "varying"):
            raise ValueError("give a positive number, null to learn one noise, varying, robust or auto")
        return value

    @model_validator(mode="after")
    def _has_halves(self) -> Self:
        if self.chains % 2:
            raise ValueError("chains must be even, because two halves of them give the noise floor")
        return self


class _Choice(Group):
    method: str = Field(
        default="langevin", description=f"{', '.join([*approximations(), CONTROL])} or {REFERENCE}"
    )
    depth: Depth = Field(default=2, description="hidden layers; 0 is a linear model")
    seed: int = Field(default=0, ge=0, description="every random draw derives from it")


class Recipe(ModelKeys, _Choice):
    """All that decides one fit, beside its rows."""

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if self.method not in (REFERENCE, CONTROL, *approximations()):
            raise ValueError(f"method={self.method}: choose {_Choice.model_fields['method'].description}")
        return self


class _Given(Group):
    data: DataKeys


class FitKeys(Recipe, _Given):
    workers: int | None = Field(
        default=None, ge=1, description="processes; null means the cores this process may use"
    )


class PredictKeys(Group):
    data: FileKeys
