"""Units of work, and the plan that lists them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.seeds import digest
from bnnexp.runner.source import shapes_results, source_digest

Arrays = dict[str, NDArray[Any]]


def _modules_of(params: Any) -> set[str]:
    """Those of this package that define its dataclasses. No import reaches one that was found by name."""
    if isinstance(params, tuple | list):
        return set().union(*map(_modules_of, params))
    if not is_dataclass(params):
        return set()
    inner = _modules_of([getattr(params, field.name) for field in fields(params) if field.compare])
    return inner | set(filter(shapes_results, [type(params).__module__]))


class Cost(NamedTuple):
    """As the fields of a `Unit`."""

    seconds: float
    memory: int
    usual: float


@dataclass(frozen=True, eq=False)
class Unit:
    """One call `function(params, *results of needs)` that returns named arrays.

    `function` is pure and at a module's top level. `params` is a frozen dataclass of numbers, strings,
    tuples, arrays and such dataclasses. Scalars in the result come back as 0-d arrays.

    It may instead return another unit, which has no needs, and whose result becomes its own. So work is
    reused under that unit's key, even when the needs that only decided on it have changed.
    """

    function: Callable[..., "Mapping[str, Any] | Unit"]
    params: Any
    label: str  # for people: "chain depth=3 repeat=0"
    seconds: float = 1.0  # a rough CPU time, for ordering and for the time left
    memory: int = 0  # rough peak bytes beyond the libraries', to refuse what cannot fit
    needs: tuple["Unit", ...] = ()
    modules: tuple[str, ...] = ()  # that the function finds by name, and so does not reach by imports
    conditional: bool = False  # whether the results of its needs may leave it nothing to do
    optional: bool = False  # whether the tables are made without it if it fails
    afresh: bool = False  # whether it may read what its key does not cover, so that no later run reuses it
    usual: float | None = None  # its seconds if it converges as most do, where those are fewer

    @property
    def sources(self) -> list[str]:
        """The modules whose code, with all that it imports, shapes the result."""
        return [self.function.__module__, *self.modules, *sorted(_modules_of(self.params))]

    @cached_property
    def key(self) -> str:
        """Names the result: it changes with the parameters and with any source that the function reaches."""
        sources, needs = list(map(source_digest, self.sources)), [unit.key for unit in self.needs]
        return digest(self.function.__module__, self.function.__qualname__, sources, self.params, needs)


def with_needs(units: Iterable[Unit]) -> dict[str, Unit]:
    """The units and all that they need, each once, by key; a unit comes after its needs."""
    found: dict[str, Unit] = {}

    # Stages of chains share their needs, so the paths to a unit are exponentially many: each is entered once.
    def visit(unit: Unit) -> None:
        if unit.key not in found:
            for need in unit.needs:
                visit(need)
            found[unit.key] = unit

    for unit in units:
        visit(unit)
    return found


def computed(unit: Unit, needs: Iterable[Arrays]) -> Arrays:
    """From the results of its needs."""
    result = unit.function(unit.params, *needs)
    if isinstance(result, Unit):
        return computed(result, ())
    return {name: np.asarray(value) for name, value in result.items()}


def computed_here() -> Callable[[Unit], Arrays]:
    """A function that computes a unit in this process, and each of its needs once."""

    @cache
    def result(unit: Unit) -> Arrays:
        return computed(unit, map(result, unit.needs))

    return result


@dataclass(frozen=True)
class Plan:
    """All that one config asks for. Making it checks the user's input and starts no work."""

    units: Sequence[Unit]
    checksums: Mapping[str, str] = field(default_factory=dict)  # SHA-256 of the data, by name
    notes: Sequence[str] = ()  # printed before the work starts, and shown in the report
    shortfall: str | None = None  # what cannot be made and why: the rest is made, and the run exits 1
    libraries: Mapping[str, str] = field(default_factory=dict)  # versions of the optional ones that it uses
    inputs: Any = None  # what the tables say of the input, on which no unit depends


@dataclass(frozen=True)
class Results:
    """The finished units of a plan, loaded one at a time."""

    plan: Plan
    load: Callable[[Unit], Arrays]
    cpu_seconds: Callable[[Unit], float] = lambda unit: math.nan
    machine: Callable[[Unit], str] = lambda unit: ""

    def of(self, function: Callable[..., Any]) -> Iterator[tuple[Any, Arrays]]:
        """(params, arrays) of the plan's units of one function, in the plan's order."""
        return ((unit.params, self.load(unit)) for unit in self.plan.units if unit.function is function)
