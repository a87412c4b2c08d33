"""The schema that every experiment's keys build on. Imports nothing heavy: `--help` reads it."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

T = TypeVar("T")
BudgetName = Literal["smoke", "quick", "paper"]


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("the list is empty; give at least one value")
    distinct = tuple(dict.fromkeys(values))
    return tuple(sorted(distinct)) if all(isinstance(v, int | float) for v in distinct) else distinct


# A key that takes one value or a list, whose values share the experiment's tables and figures.
# A list or a sweep of any other key runs the experiment once for each value.
Many = Annotated[tuple[T, ...], BeforeValidator(_as_tuple), AfterValidator(_distinct)]


def flatten(nested: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """{"data": {"path": 1}} -> {"data.path": 1}."""
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        inner = isinstance(value, dict) and value
        flat |= flatten(value, f"{prefix}{name}.") if inner else {f"{prefix}{name}": value}
    return flat


class Open:
    """Marks a key below which the user names keys, as in `args.svgd.rate`."""


def _as_pairs(value: Any) -> tuple[tuple[str, Any], ...]:
    if not isinstance(value, dict | None):
        raise ValueError("name a key below it")
    return tuple(sorted(flatten(value or {}).items()))


# The keys below an open one, by the rest of their names.
Below = Annotated[
    tuple[tuple[str, T], ...],
    Open,
    BeforeValidator(_as_pairs),
    PlainSerializer(lambda own: dict(own) or None),
]


class Text:
    """Marks a `str` key, as in `Annotated[str | None, Text]`, that reaches the experiment as typed.

    Hydra's grammar is bypassed, so a path or a column name may hold `=`, `,`, `(` or `${`.
    """


class OrFile:
    """Marks a key that may name code (`mine.py:dropout`) or an `.npz` file. It is then taken as `Text` is."""


def names_file(value: object) -> bool:
    return bool(re.search(r"\.(py|npz)\b", str(value), re.IGNORECASE))


def names_code(value: object) -> bool:
    """Whether it has the form `file.py:name`."""
    return isinstance(value, str) and bool(re.fullmatch(r".+\.py:[^\W\d]\w*", value, re.IGNORECASE))


class Group(BaseModel):
    """Keys under one name, such as `data.path` and `data.target`."""

    leading: ClassVar[tuple[str, ...]] = ()  # the keys that most users need, which `--help` lists first

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class Settings(Group):
    """The keys of every experiment. A subclass's docstring is the line that `bnnexp` lists."""

    in_all: ClassVar[tuple[str, ...]] = get_args(BudgetName)  # the budgets at which `experiment=all` runs it
    in_rows: ClassVar[tuple[str, ...]] = ()  # keys that its overview shows, so a run's label need not
    carried: ClassVar[tuple[str, ...]] = ()  # tables of its published run that a quick run also reads
    main_figure: ClassVar[str] = ""  # which its report opens on, if the run has it; else the first

    budget: BudgetName = Field(description="how much to compute: smoke (no science), quick or paper")
    seed: int = Field(ge=0, description="every random draw derives from it")
    workers: int | None = Field(ge=1, description="processes; null means the cores this process may use")
    device: Literal["cpu", "cuda"] = Field(description="where torch trains; chains always run on the CPU")
    cache: bool = Field(description="reuse and keep finished units in outputs/.cache")
    label: Annotated[str | None, Text] = Field(
        default=None, max_length=80, description="what figures and tables call this run"
    )

    @classmethod
    def defaults_given(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those that follow from the user's unchecked values, written as in the experiment's YAML file."""
        return {}

    def check_whole(self) -> None:
        """Raises `UserError` where keys do not fit together. In a job, with part of a list, they need not."""

    @property
    def departures(self) -> list[str]:
        """How the run differs from the paper's, in phrases such as "a width of 8".

        A run that has any says so in its answer, captions and claims, and none of its claims is the paper's.
        """
        return []
