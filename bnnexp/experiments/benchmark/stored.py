"""The references that the package carries: one file for each named problem, with all of its splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bnnexp import __version__
from bnnexp.comparison.assessment import Assessment
from bnnexp.comparison.cells import Cell
from bnnexp.data.archives import Archive
from bnnexp.experiments.benchmark.suites import MODEL
from bnnexp.numerics.seeds import digest
from bnnexp.numerics.torch_settings import standard_torch
from bnnexp.problems.problem import Standard
from bnnexp.runner.unit import Arrays

FOLDER = Path(__file__).parent / "published"
ARCHIVE = Archive(
    "reference", 1, "bnnexp experiment=benchmark reference=recompute", "such a run's references/"
)
PROBES, PROBE_TOLERANCE = 3, 1e-4


@dataclass(frozen=True)
class Identity:
    """Of one split's posterior and regions."""

    checksum: str  # of the rows and the model's keys
    # At seeded weights, which shows a change to the code behind the keys. Their last digits differ between
    # processors, so they cannot join the checksum.
    log_densities: tuple[float, ...]

    @classmethod
    @standard_torch()
    def of(cls, cell: Cell, whole: bool) -> "Identity":
        """With `whole` the checksum covers any network or saved prior too, but may change in a release."""
        target, regions = cell.fit.target, cell.regions
        rows = [
            np.asarray(own, "<f4")
            for own in (target.x, target.y, regions.test_x, regions.test_y, regions.away_x)
        ]
        keys = {name: getattr(cell.fit.settings, name) for name in MODEL}
        if whole:
            keys["model"] = target.model
        # Unlike numpy's newer generators, this one promises the same numbers in every version.
        positions = np.random.RandomState(0).normal(*target.model.prior_moments(), (PROBES, target.size))
        density = target.torch_density()
        values = tuple(density(position, np.empty_like(position)) for position in positions)
        return cls(digest(rows, keys, target.size), values)

    def matches(self, other: "Identity") -> bool:
        return self.checksum == other.checksum and np.allclose(
            self.log_densities, other.log_densities, rtol=PROBE_TOLERANCE
        )


@dataclass(frozen=True)
class Description:
    problem: str
    version: int
    made_by: str  # the version of bnnexp
    splits: tuple[Identity, ...]


def shortcoming(standard: Standard, reference: Assessment) -> str:
    """Why these chains may not be stored, or nothing."""
    if reference.diagnostics["reference"] != "mixed" or (standard.floors and reference.away_reason):
        return "its chains did not mix"
    parts = reference.predictions
    low = all(
        own.is_met(parts[f"{own.region}.first"], parts[f"{own.region}.second"]) for own in standard.floors
    )
    return "" if low else "its floor is too high"


def packed(name: str, version: int, splits: Sequence[tuple[Identity, Assessment]]) -> bytes:
    """Predictions are kept in single precision."""
    arrays = {
        f"{number}/{key}": own.astype(np.float32) if isinstance(own, np.ndarray) else own
        for number, (_, reference) in enumerate(splits)
        for key, own in reference.saved().items()
    }
    return ARCHIVE.pack(Description(name, version, __version__, tuple(own for own, _ in splits)), arrays)


def stored_references(
    name: str, version: int, cells: Sequence[Cell], identities: Sequence[Identity]
) -> list[Assessment]:
    """For a problem's first splits; or none, unless all are of the very same rows and model."""
    if not (path := FOLDER / f"{name}.npz").exists():
        return []
    description, arrays = ARCHIVE.read(path, Description, ())
    same = sum(map(Identity.matches, description.splits, identities)) == len(identities)
    if description.version != version or not same:
        return []
    splits: list[Arrays] = [{} for _ in description.splits]
    for key, array in arrays.items():
        number, _, own = key.partition("/")
        splits[int(number)][own] = array.astype(float) if array.dtype.kind == "f" else array
    return [Assessment.load(cell.fit.target.model, own) for cell, own in zip(cells, splits, strict=False)]
