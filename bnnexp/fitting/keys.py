"""The keys of a network on a table, with their bounds, meanings and defaults.

`bnnexp fit`, `meanfield_cost` and the estimators all take them from here. This imports nothing heavy, since
`--help` reads it.
"""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from bnnexp.data.table.options import LetterCase, Options, names_arrays
from bnnexp.inference.methods import CONTROL, REFERENCE, approximations
from bnnexp.numerics.likelihoods import noises
from bnnexp.runner.settings import Group, Many, OrFile, Text, names_code
from bnnexp.runner.table_keys import TableKeys

MAX_DEPTH = 20
Depth = Annotated[int, Field(ge=0, le=MAX_DEPTH)]
Activation = Literal["gelu", "relu", "tanh", "sigmoid"]
PRIORS = ("auto", "learned", "fan_in", "unit")


def _is_code(value: str | None) -> str | None:
    if value is not None and not names_code(value):
        raise ValueError("give a Python file and a class or function in it, as in mine.py:Residual")
    return value


NamedCode = Annotated[str | None, OrFile, AfterValidator(_is_code)]


class FileKeys(TableKeys):
    case: LetterCase | None = Field(
        default=None, description="keep or merge labels that differ only in case; null merges, or asks"
    )

    new_labels: bool = Field(
        default=False,
        description="in new or test rows, accept a column in which most labels are unknown to the model",
    )

    def options(self, group: str) -> Options:
        return replace(super().options(group), case=self.case, new_labels=self.new_labels)

    @property
    def given(self) -> list[str]:
        """The keys that differ from their defaults."""
        return [key for key, usual in type(self)() if getattr(self, key) != usual]


class DataKeys(FileKeys):
    path: Annotated[str | None, Text] = Field(
        default=None,
        description="the table, or an .npz file of x and y; in an experiment, null takes a built-in one",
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

    @model_validator(mode="after")
    def _suits_arrays(self) -> Self:
        if names_arrays(self.path) and (reason := self.unfit_for_arrays):
            raise ValueError(reason)
        return self

    @property
    def unfit_for_arrays(self) -> str:
        """Why these keys cannot describe an .npz file, if they cannot."""
        for key in ("target", "ignore", "categorical", *TableKeys.model_fields):
            if getattr(self, key) is not None:
                return f"data.{key} is for a table, and an .npz file has the arrays x and y"
        return ""


class _Described(Group):
    network: NamedCode = Field(
        default=None,
        description="your own, as file.py:Name, where Name(inputs, outputs) returns a torch.nn.Module, or "
        "for arrays Name(shape, outputs); it takes the place of depth, width and activation",
    )
    width: int | None = Field(
        default=16,
        ge=1,
        le=1000,
        description="units in each hidden layer; null gives each depth about 100 weights",
    )
    prior: Annotated[str, OrFile] = Field(
        default="auto",
        description="each weight's variance: unit, fan_in for 1/fan-in, or learned, which multiplies that by "
        "a learned scale for each input and layer; auto is learned for langevin and prior, and otherwise "
        "fan_in. Or an .npz file from experiment=warping, which brings its own network",
    )
    prior_scale: float = Field(
        default=1.0, ge=1e-4, le=1e4, description="multiplies the prior's standard deviations"
    )
    activation: Activation = Field(default="gelu", description="gelu, relu, tanh or sigmoid")
    noise: Annotated[float, Field(gt=0)] | str | None = Field(
        default="auto",
        description="a regression's noise: a standard deviation in the target's units; null learns one; "
        "varying learns one for each row; robust adds heavy tails; mixture also learns skew, rare events "
        "and bounds; auto is null for Laplace, ensemble and a saved prior, and otherwise mixture",
    )
    bounds: tuple[float | None, float | None] | Literal["auto"] | None = Field(
        default="auto",
        description="the least and the greatest value that the target can have under noise=mixture, as in "
        "[0,100] or [0,null]; null lifts both; auto takes those that the training rows plainly show",
    )
    scaling: Literal["robust", "plain", "none"] = Field(
        default="robust",
        description="robust scales a feature by its bulk and draws in far values; plain by its mean and "
        "standard deviation; none leaves it as it is",
    )
    rescale: bool = Field(
        default=False,
        description="scale the features even for a network of yours that has frozen weights or a normaliser",
    )

    @field_validator("noise", mode="before")
    @classmethod
    def _is_a_noise(cls, value: object) -> object:
        if isinstance(value, str) and value not in ("auto", *noises()):
            raise ValueError(
                f"give a positive number, null to learn one noise, {', '.join(noises())} or auto"
            )
        return value

    @field_validator("bounds", mode="wrap")
    @classmethod
    def _are_bounds(cls, value: object, check: ValidatorFunctionWrapHandler) -> object:
        try:
            found = check(tuple(value) if isinstance(value, list) else value)
        except ValidationError:
            raise ValueError("give two numbers, as in [0,100]; null for either or both; or auto") from None
        if isinstance(found, tuple) and None not in found and not found[0] < found[1]:
            raise ValueError("give the lower bound first")
        return found

    @field_validator("prior")
    @classmethod
    def _is_a_prior(cls, value: str) -> str:
        if value not in PRIORS and not value.lower().endswith(".npz"):
            raise ValueError(f"give {', '.join(PRIORS)}, or an .npz file that experiment=warping saved")
        return value

    @property
    def prior_file(self) -> str | None:
        return None if self.prior in PRIORS else self.prior

    @model_validator(mode="after")
    def _suits_a_saved_prior(self) -> Self:
        if self.prior_file and (self.network or self.prior_scale != 1):
            raise ValueError("a saved prior brings its own network and scale; drop network and prior_scale")
        if self.prior_file and self.noise in noises():
            raise ValueError(f"a saved prior's network has one output, and cannot take noise={self.noise}")
        return self


class BudgetKeys(Group):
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
        description="each chain's budget, if it does not get there; a chain of langevin takes a fortieth, "
        "and one of NUTS through autograd a quarter",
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

    @model_validator(mode="after")
    def _has_halves(self) -> Self:
        if self.chains % 2:
            raise ValueError("chains must be even, because two halves of them give the noise floor")
        return self


class ModelKeys(BudgetKeys, _Described):
    """A model, and how much work its fit may take."""


class _Choice(Group):
    method: str = Field(
        default="langevin", description=f"{', '.join([*approximations(), CONTROL])} or {REFERENCE}"
    )
    depth: Depth = Field(default=2, description="hidden layers; 0 is a linear model")
    seed: int = Field(default=0, ge=0, description="every random draw derives from it")


class FitSettings(ModelKeys, _Choice):
    """All that decides one fit, beside its rows."""

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if self.method not in (REFERENCE, CONTROL, *approximations()):
            raise ValueError(f"method={self.method}: choose {_Choice.model_fields['method'].description}")
        return self


class _Given(Group):
    data: DataKeys


class FitKeys(FitSettings, _Given):
    leading = ("data.path", "data.target", "data.ignore", "method", "depth", "width", "network", "prior")

    workers: int | None = Field(
        default=None, ge=1, description="processes; null means the cores this process may use"
    )


class NewRowKeys(FileKeys):
    array: Literal["x", "x_test", "x_away"] = Field(default="x", description="of an .npz file, to predict")


class PredictKeys(Group):
    leading = ("network", "data.new_labels")

    data: NewRowKeys
    network: NamedCode = Field(
        default=None, description="your own, as file.py:Name, if the model was fitted with it"
    )
