"""The keys of `meanfield_cost`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bnnexp.comparison.keys import MEANFIELD, METHODS, MethodKeys, Methods
from bnnexp.data.table.options import names_arrays
from bnnexp.fitting.keys import Depth, FitSettings, ModelKeys
from bnnexp.inference.methods import REFERENCE
from bnnexp.problems.builtin import problem_named, problem_names
from bnnexp.problems.keys import SplitKeys
from bnnexp.runner.settings import Many, Text
from bnnexp.runner.table_keys import TableKeys

# For arrays and the built-in images, on which each depth takes minutes.
FOR_ARRAYS = {
    "depth": [1],
    "width": 32,
    "method": [MEANFIELD],
    "warmup": "${by_budget:20, 100, 200}",
    "ess": "${by_budget:20, 300, 1000}",
    "restarts": "${by_budget:1, 2, 4}",
}


def _is_a_problem(name: str | None) -> str | None:
    if name not in (None, *problem_names()):
        raise ValueError(f"choose from {', '.join(problem_names())}, or give your own as data.path")
    return name


class Score(TableKeys):
    path: Annotated[str | None, Text] = Field(
        description="your own predictions, shaped like predictions.csv, to judge as the method yours"
    )


class _Compared(MethodKeys):
    data: SplitKeys
    problem: Annotated[str | None, AfterValidator(_is_a_problem)] = Field(
        default=None, description=f"a built-in one in the place of data.path: {', '.join(problem_names())}"
    )
    reference: Literal["nuts", "none"] = Field(
        default="nuts", description="nuts, or none to skip the chains and report only scores and costs"
    )
    depth: Many[Depth] = Field(description="hidden layers; 0 is a linear model")
    method: Methods = Field(description=METHODS)
    splits: int | None = Field(
        ge=1, le=100, description="seeded splits to average over; null takes one, or all of data.test_rows"
    )


class Config(ModelKeys, _Compared):
    """Which inference is good enough for my data? NUTS against cheaper methods on your table."""

    leading = (
        "data.path",
        "data.target",
        "data.ignore",
        "problem",
        "method",
        "depth",
        "width",
        "network",
        "prior",
        "splits",
    )
    in_rows = ("depth", "method")
    main_figure = "meanfield_cost_distance"
    in_all = ()

    score: Score

    @classmethod
    def defaults_given(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        if given.get("problem") in problem_names():
            problem = problem_named(given["problem"])
            return (FOR_ARRAYS if problem.images else {}) | dict(problem.keys)
        return FOR_ARRAYS if names_arrays(given.get("data.path")) else {}

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.problem and (given := self.data.given):
            raise ValueError(f"problem={self.problem} brings its own rows; drop it or data.{given[0]}")
        return self

    @property
    def has_reference(self) -> bool:
        return self.reference != "none"

    @property
    def has_depths(self) -> bool:
        """The network of the user, of a saved prior or of a problem has only its own."""
        return not (self.network or self.prior_file or (self.problem and problem_named(self.problem).network))

    def fit_settings(self, depth: int) -> FitSettings:
        """Of the reference, whose model every method meets."""
        shared = {name: getattr(self, name) for name in ModelKeys.model_fields}
        return FitSettings(**shared, method=REFERENCE, depth=depth, seed=self.seed)
