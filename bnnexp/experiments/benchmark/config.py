"""The keys of `benchmark`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from bnnexp.comparison.keys import METHODS, MethodKeys, Methods
from bnnexp.data.table.options import names_arrays
from bnnexp.errors import UserError
from bnnexp.experiments.benchmark.suites import MODEL, NAMED, SMOKE, SPLITS, SUITES
from bnnexp.fitting.keys import Depth, ModelKeys
from bnnexp.problems.keys import SplitKeys
from bnnexp.runner.settings import Many, Text


class BenchmarkData(SplitKeys):
    dir: Annotated[str | None, Text] = Field(
        default=None, description="a folder with the UCI tables or with FashionMNIST; null fetches them once"
    )

    @property
    def given(self) -> list[str]:
        """Of those that describe a table of the user's."""
        return [key for key in super().given if key != "dir"]


class _Chosen(MethodKeys):
    suite: Many[Literal["small", "uci", "images"]] | None = Field(
        default=None, description="small, uci or images; null takes small, unless you give a problem"
    )
    problem: Annotated[Many[str] | None, Text] = Field(
        default=None,
        description=f"any of {', '.join(NAMED)}; and paths of your tables, or of folders in the UCI layout",
    )
    method: Methods | None = Field(  # type: ignore[assignment]
        default=None, description=f"{METHODS}; null runs none, and shows the published results alone"
    )
    splits: int | None = Field(
        ge=1, le=100, description=f"the most splits of each problem; null means {SPLITS}"
    )
    published: bool = Field(default=True, description="show the published results beside yours")
    reference: Literal["stored", "recompute"] = Field(
        default="stored", description="stored, or recompute to hold fresh chains against the stored ones"
    )
    data: BenchmarkData
    depth: Depth = Field(description="hidden layers; like the next keys, it is for your own tables alone")


class Config(ModelKeys, _Chosen):
    """How good is my method? Its distance from stored exact posteriors, beside the published results."""

    leading = ("method", "args", "labels", "suite", "problem", "data.dir")
    in_rows = ("method", "suite", "problem", "published", "reference")
    main_figure = "benchmark_cost"
    in_all = ()

    @classmethod
    def defaults_given(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = MODEL | (SMOKE if given.get("budget") == "smoke" else {})
        # A saved prior brings its own scale.
        return defaults | {"prior_scale": 1.0} if names_arrays(given.get("prior")) else defaults

    @property
    def problems(self) -> list[str]:
        """Names and paths."""
        listed = [*(self.problem or ()), *filter(None, [self.data.path])]
        suites = self.suite or ["small"] * (not listed)
        return list(dict.fromkeys([*(name for suite in suites for name in SUITES[suite]), *listed]))

    @property
    def stores(self) -> bool:
        """Whether the run saves its references in the form that the package carries."""
        return self.reference == "recompute" and self.budget != "smoke"

    @property
    def model_keys(self) -> dict[str, Any]:
        """Of the user's own tables."""
        return {name: getattr(self, name) for name in ("depth", *ModelKeys.model_fields)}

    @property
    def own_keys(self) -> list[str]:
        """Those that were changed, and that only the user's own tables take."""
        usual = ModelKeys().model_dump() | self.defaults_given({"budget": self.budget, "prior": self.prior})
        changed = [name for name, value in self.model_keys.items() if value != usual[name]]
        return [*changed, *(f"data.{name}" for name in self.data.given)]

    def check_whole(self) -> None:
        super().check_whole()
        if set(self.problems) <= set(NAMED) and self.own_keys:
            raise UserError(
                f"{self.own_keys[0]} is for a table of your own: a named problem fixes its rows, its model "
                "and the work of the built-in methods.\n"
                "To vary those, use experiment=meanfield_cost problem=NAME."
            )
