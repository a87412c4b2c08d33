"""Finished units, one .npz file each."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bnnexp.numerics import clock
from bnnexp.runner.files import replacing
from bnnexp.runner.machine import processor
from bnnexp.runner.unit import Arrays, Unit

_KEY, _SECONDS, _MACHINE = "__key__", "__cpu_seconds__", "__machine__"


@dataclass(frozen=True)
class Cache:
    root: Path
    afresh: Path | None = None  # for the units that no later command may reuse, if not the root

    def path(self, unit: Unit) -> Path:
        return (self.afresh if unit.afresh and self.afresh else self.root) / f"{unit.key}.npz"

    def holds(self, unit: Unit) -> bool:
        """Whether the entry is there and whole: its own key inside, and every checksum right."""
        try:
            with zipfile.ZipFile(self.path(unit)) as archive:
                names = sorted(name.removesuffix(".npy") for name in archive.namelist())
                whole = archive.testzip() is None
            with np.load(self.path(unit)) as entry:
                return whole and sorted(entry[_KEY]) == sorted([unit.key, _KEY, *set(names) - {_KEY}])
        except Exception:  # damage shows as any of a dozen errors of zipfile, zlib and numpy
            return False

    def load(self, unit: Unit) -> Arrays:
        with np.load(self.path(unit)) as entry:
            return {name: entry[name] for name in entry.files if name not in (_KEY, _SECONDS, _MACHINE)}

    def cpu_seconds(self, unit: Unit) -> float:
        with np.load(self.path(unit)) as entry:
            return float(entry[_SECONDS])

    def machine(self, unit: Unit) -> str:
        """The processor on which those seconds were taken."""
        with np.load(self.path(unit)) as entry:
            return str(entry[_MACHINE])

    def compute(self, unit: Unit) -> None:
        """Runs the unit and stores its result, unless another command has done so meanwhile."""
        if self.holds(unit):
            return
        start = clock.cpu_seconds()
        result = unit.function(unit.params, *map(self.load, unit.needs))
        if isinstance(result, Unit):
            self.compute(result)
            seconds = self.cpu_seconds(result)
            result = self.load(result)
        else:
            seconds = clock.cpu_seconds() - start
        arrays = {name: np.asarray(value) for name, value in result.items()}
        if objects := [name for name, array in arrays.items() if array.dtype == object]:
            raise TypeError(f"{objects[0]!r} is not an array of numbers or text")
        arrays[_SECONDS], arrays[_MACHINE] = np.asarray(seconds), np.asarray(processor())
        # The names are stored too: a damaged zip directory can lose a member without an error.
        arrays[_KEY] = np.asarray([unit.key, _KEY, *arrays])
        with replacing(self.path(unit)) as temporary, temporary.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
