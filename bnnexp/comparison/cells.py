"""A cell is a model on one repeat of a problem, with the methods that meet its reference there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bnnexp.comparison.assessment import Assessment, AssessmentJob
from bnnexp.comparison.keys import MethodKeys
from bnnexp.comparison.own_methods import OwnFunction, OwnMethod, own_unit
from bnnexp.errors import UserError
from bnnexp.fitting.prepared import PreparedFit, budget_for
from bnnexp.inference.distances import Floor
from bnnexp.inference.methods import REFERENCE
from bnnexp.inference.regions import Regions
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Budget, Sampling
from bnnexp.numerics.seeds import seed_from
from bnnexp.problems.problem import Split
from bnnexp.runner.unit import Plan, Unit
from bnnexp.runner.user_code import UserCode

# Of each chain, where a floor is asked for. Even independent draws leave one that falls with their number.
PRECISE_DRAWS = 1500


def read_own_methods(keys: MethodKeys) -> dict[str, OwnFunction]:
    chosen = keys.own_methods
    read = {
        code: UserCode.read("method", code) for code in dict.fromkeys(own.code for own in chosen.values())
    }
    return {name: OwnFunction(read[own.code], own.arguments) for name, own in chosen.items()}


def regions_of(split: Split, fit: PreparedFit) -> Regions:
    """As the fit's network takes them."""
    test, encoding = split.data.test, fit.data.encoding
    # No value lies between two codes, or beyond them.
    grid = (
        split.grid[:0] if any(code.as_code and not code.labels for code in encoding.features) else split.grid
    )
    test_x, away_x, grid_x = map(encoding.inputs, (test[:, :-1], split.away, grid))
    return Regions(test_x, test[:, -1], away_x, grid_x, encoding.target.scaling)


@dataclass(frozen=True, eq=False)
class Cell:
    labels: Mapping[str, Any]  # the columns that tell it from the other cells of its repeat
    repeat: int
    split: Split
    fit: PreparedFit  # of the split's data; every method gets this model
    seed: int
    methods: Sequence[str]  # the built-in ones that were asked for, beside the reference
    own_methods: Mapping[str, OwnFunction] = field(default_factory=dict)
    device: str = "cpu"
    acceptance: float = Sampling.acceptance  # at which its chains aim
    # Whether the reference counts only if it has mixed in both regions. It is then never pooled.
    mixed_only: bool = False
    has_reference: bool = True  # without one, the methods are only scored
    floors: tuple[Floor, ...] = ()  # as in `Sampling`
    starts_from_draws: bool = False  # whether its variational fits also start from the reference's draws
    # Assessments that are stored, or that another cell makes. The reference's takes the place of chains.
    given: Mapping[str, Assessment | Unit] = field(default_factory=dict)

    @cached_property
    def regions(self) -> Regions:
        """Only the first repeat is drawn."""
        regions = regions_of(self.split, self.fit)
        return replace(regions, grid_x=regions.grid_x[:0]) if self.repeat else regions

    @property
    def budget(self) -> Budget:
        regions = self.regions
        watched = np.vstack([regions.test_x, regions.away_x]) if self.mixed_only else regions.test_x
        large = self.fit.target.model.network.large
        usual = budget_for(self.fit.settings, watched, self.device, regions if large else None)
        sampling = replace(usual.sampling, acceptance=self.acceptance, pooling=not self.mixed_only)
        if self.floors:
            sampling = replace(sampling, regions=regions, floors=self.floors, draws=PRECISE_DRAWS)
        return replace(usual, sampling=sampling)

    @cached_property
    def suited(self) -> list[tuple[Method | None, str]]:
        """What becomes of each of `methods` on this model, and why."""
        return [Method(name).suited_to(self.fit.target) for name in self.methods]

    @property
    def built_in(self) -> list[str]:
        """The methods of ours that run, the reference first."""
        names = (method.name for method, _ in self.suited if method)
        return [*[REFERENCE] * (self.has_reference and REFERENCE not in self.given), *dict.fromkeys(names)]

    def _fit(self, method: Method) -> Unit:
        if method.name == REFERENCE:
            return self.chains
        arguments = self.fit.target, self.budget, self.seed
        return (
            method.unit_with_draws(*arguments, self.chains)
            if self.starts_from_draws
            else method.unit(*arguments)
        )

    @cached_property
    def chains(self) -> Unit:
        return Method(REFERENCE).unit(self.fit.target, self.budget, self.seed)

    def _assessment(self, method: Method) -> Unit:
        job = AssessmentJob(method, self.fit.target.model, self.regions)
        return job.unit(self._fit(method), is_reference=method.name == REFERENCE)

    @cached_property
    def units(self) -> dict[str, Unit]:
        """Each method's assessment, and first the reference's. A built-in one's first need is its fit."""
        units = {name: own for name, own in self.given.items() if isinstance(own, Unit)}
        units |= {name: self._assessment(Method(name)) for name in self.built_in}
        for name, function in self.own_methods.items():
            seed = seed_from(self.seed, "own method")
            job = OwnMethod(
                name,
                function,
                self.fit.build,
                self.fit.target,
                self.regions,
                seed,
                self.fit.data.encoding.shape,
            )
            where = {**self.labels, "repeat": self.repeat} if self.repeat else self.labels
            units[name] = own_unit(job, " ".join(f"{key}={value}" for key, value in where.items()))
        return units


def _left_out(cell: Cell) -> list[str]:
    """Notes on the methods that do not fit. Raises `UserError` if none does."""
    if cell.methods and not cell.own_methods and not any(method for method, _ in cell.suited):
        raise UserError(f"{cell.suited[0][1]} Choose another method.")
    return [why if method else f"Warning: {why} So it is left out." for method, why in cell.suited if why]


def plan_of(cells: Sequence[Cell], described: Cell | None = None) -> Plan:
    """With what was read of the user's table and code. Its inputs are the cells.

    A note describes the network of one cell, which is the first unless another is `described`.
    """
    notes, checksums = list[str](), dict[str, str]()
    for cell in cells:
        notes += [*cell.fit.data.notes, *_left_out(cell)]
        checksums |= cell.fit.data.checksums
        for code in (cell.fit.build, *(own.code for own in cell.own_methods.values())):
            if isinstance(code, UserCode):
                checksums[f"{code.path.name}:{code.name}"] = code.checksum
    units = [unit for cell in cells for unit in cell.units.values()]
    network_notes = (described or cells[0]).fit.network_notes
    return Plan(units, checksums, [*dict.fromkeys(notes), *network_notes], inputs=cells)
