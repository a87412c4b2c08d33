"""The keys of `warping`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bnnexp.runner.settings import Settings, Text
from bnnexp.runner.table_keys import TableKeys

MOST_WEIGHTS = 12_000
MOST_POINTS = 200
LARGEST = 1e15

TargetName = Literal["rbf", "periodic", "rational_quadratic", "matern", "linear", "abs", "curves"]
# The keys of `target` that mean something for each kind of target; None is the paper's cases.
USES = {
    None: {"scale", "mean", "lengthscale", "period"},
    "rbf": {"scale", "mean", "lengthscale"},
    "periodic": {"scale", "mean", "lengthscale", "period"},
    "rational_quadratic": {"scale", "mean", "lengthscale", "alpha"},
    "matern": {"scale", "mean", "lengthscale", "nu"},
    "linear": {"scale", "mean"},
    "abs": {"scale", "mean"},
    "curves": {"path", "layout", "x", "grid", *TableKeys.model_fields},
}


class TargetKeys(TableKeys):
    name: TargetName | None = Field(
        description="the functions to imitate; null is rbf for your own row, or curves with target.path"
    )
    scale: float | None = Field(ge=1 / LARGEST, le=LARGEST, description="multiplies the functions; null is 1")
    mean: float | None = Field(ge=-LARGEST, le=LARGEST, description="added to the functions; null is 0")
    lengthscale: float | None = Field(
        ge=1 / LARGEST,
        le=LARGEST,
        description="in units of x; null is 2. For periodic it has no unit; null is 1",
    )
    period: float | None = Field(ge=1 / LARGEST, le=LARGEST, description="of periodic; null is 8")
    alpha: float | None = Field(gt=0, le=1e6, description="of rational_quadratic; null is 1")
    nu: float | None = Field(description="of matern: 0.5, 1.5 or 2.5; null is 2.5")
    path: Annotated[str | None, Text] = Field(description="a table of example curves on a shared grid")
    layout: Literal["columns", "rows", "long"] | None = Field(
        description="where that table has its curves; null detects it"
    )
    x: Annotated[str | None, Text] = Field(
        default=None, description="that table's column of x, by name or number from 1; null detects it"
    )
    grid: bool | None = Field(default=None, description="whether that table holds x; false takes x = 1…n")


class Config(Settings):
    """Weight priors from function priors: warping Figures 1 to 7, and priors to take away."""

    leading = (
        "activation",
        "target.name",
        "target.lengthscale",
        "target.scale",
        "target.path",
        "interval",
        "depth",
        "width",
    )
    main_figure = "warping_priors_functions"

    preset: Literal["ours", "authors"] = Field(
        description="ours, or authors: the settings of their public code, which also sets the defaults of "
        "depth, width, steps, penalty and the periodic target"
    )
    activation: Literal["gelu", "relu", "leaky", "tanh", "sigmoid", "sin", "rbf", "linear"] | None = Field(
        description="of your own row (null is tanh); with no activation or target, the paper's rows are made"
    )
    target: TargetKeys
    interval: tuple[float, float] | None = Field(
        description="where the prior is to hold, as [low,high] of the network's one input; null is [-10,10], "
        "or all of the curves"
    )
    points: int | None = Field(
        ge=4, le=MOST_POINTS, description="of the grid; null is 50, or the curves' own up to 100"
    )
    depth: int = Field(ge=0, le=8, description="hidden layers of the network that the prior is for")
    width: int = Field(ge=1, le=500, description="units in each of them")
    steps: int = Field(
        ge=2, le=200_000, description="of the hypernetwork's training; direct takes half as many"
    )
    penalty: float = Field(
        ge=0, le=10, description="on the spread of the weights; ours, and 0 is the paper's"
    )
    inputs: Literal["grid", "random"] = Field(
        description="random draws new inputs for each function, as Algorithm 1 does"
    )
    rank: int = Field(ge=1, le=1000, description="directions that low_rank and mixture keep")
    components: int = Field(ge=1, le=50, description="Gaussians in mixture")
    repeats: int = Field(
        ge=1,
        le=100,
        description="independent fits of each row; the first is saved and drawn. With three or more, the "
        "paper's rows are also fitted at the other settings that their claims are judged at",
    )

    @property
    def kind(self) -> str | None:
        """The target of the user's own row, or None for the paper's rows."""
        implied = "curves" if self.target.path is not None else "rbf" if self.activation else None
        return self.target.name or implied

    @model_validator(mode="after")
    def _target_keys_apply(self) -> Self:
        given = {key for key, value in self.target if value is not None and key != "name"}
        for key in sorted(given - USES[self.kind]):
            takers = " or ".join(f"target={kind}" for kind, keys in USES.items() if kind and key in keys)
            what = f"target={self.kind}" if self.kind else "the paper's rows"
            raise ValueError(f"target.{key} does not apply to {what}; leave it out, or use {takers}")
        if self.kind == "curves" and self.target.path is None:
            raise ValueError("target=curves needs target.path, the file that holds them")
        if self.target.nu not in (None, 0.5, 1.5, 2.5):
            raise ValueError("target.nu must be 0.5, 1.5 or 2.5")
        return self

    @model_validator(mode="after")
    def _sizes_are_sane(self) -> Self:
        if self.interval:
            low, high = self.interval
            largest = max(abs(low), abs(high))
            if not (1 / LARGEST < largest < LARGEST and high - low > 1e-9 * largest):
                raise ValueError(
                    f"interval must be [low,high], with low well below high and within ±{LARGEST:g}"
                )
        weights = 3 * self.width + 1 + (self.depth - 1) * self.width * (self.width + 1)
        if weights > MOST_WEIGHTS:
            raise ValueError(
                f"the network has {weights:,} weights of {MOST_WEIGHTS:,} at most; lower width or depth"
            )
        return self
