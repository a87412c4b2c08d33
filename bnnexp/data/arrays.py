"""The user's `.npz` file of arrays. Each one's shape and type are checked before any of it is unpacked."""

import hashlib
import math
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from bnnexp.data.archives import DAMAGE
from bnnexp.data.table.cells import listed
from bnnexp.data.table.options import MAX_INPUTS, MAX_ROWS
from bnnexp.data.table.source import opened
from bnnexp.errors import UserError

# Of all the arrays of inputs together. All of FashionMNIST has 55 million.
MAX_VALUES = 60_000_000
MAX_UNPACKED = 10**9
# As other programs name them, in any letter case.
NAMES = {name: name for name in ("x", "y", "x_test", "y_test", "x_away")} | {
    "x_train": "x",
    "y_train": "y",
    "train_x": "x",
    "train_y": "y",
    "test_x": "x_test",
    "test_y": "y_test",
}
ROW_NUMBERS = "row_test", "row_away"  # in the rows/ of a run
PAIRS = {"y": "x", "y_test": "x_test"}
SAVE_AS = "Save it as np.savez(FILE, x=x, y=y), with x of shape (rows, ...) and y of shape (rows,)."
Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class ArrayFile:
    name: str  # without its folder
    sha256: str
    arrays: Mapping[str, NDArray[Any]]  # by our names for them
    others: tuple[str, ...]  # the names of those that were not read

    def needs(self, *names: str) -> None:
        if missing := [name for name in names if name not in self.arrays]:
            held = listed([*self.arrays, *self.others]) or "none"
            raise UserError(f"{self.name} has no array {missing[0]!r}; it has {held}. {SAVE_AS}")


def check_inputs(name: str, shape: Shape, dtype: np.dtype[Any]) -> None:
    """`name` is as in "images.npz: x"."""
    if dtype.kind not in "biuf":
        raise UserError(f"{name} holds {_kind(dtype)}, and must hold real numbers.")
    if len(shape) < 2 or 0 in shape:
        fix = " For one feature, give x[:, None]." * (len(shape) == 1)
        raise UserError(f"{name} has shape {shape}, and must have (rows, ...) with no empty axis.{fix}")
    sizes = shape[0], math.prod(shape[1:]), math.prod(shape)
    limits = (MAX_ROWS, "rows"), (MAX_INPUTS, "values a row"), (MAX_VALUES, "values")
    for size, (limit, unit) in zip(sizes, limits, strict=True):
        if size > limit:
            raise UserError(f"{name} has {size:,} {unit}, over the limit of {limit:,}. Give a smaller part.")


def _kind(dtype: np.dtype[Any]) -> str:
    if dtype.hasobject:
        return "Python objects, which only pickle could read"
    return {"U": "text", "S": "text", "c": "complex numbers", "V": "records"}.get(dtype.kind, str(dtype))


def _check_targets(name: str, shape: Shape, dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biufUS":
        raise UserError(f"{name} holds {_kind(dtype)}, and must hold real numbers or text.")
    if not shape or math.prod(shape) != shape[0]:
        raise UserError(
            f"{name} has shape {shape}, and must have one target for each row. If it is one-hot, give "
            "y.argmax(1)."
        )


def _check_headers(file: str, headers: Mapping[str, tuple[Shape, np.dtype[Any]]]) -> None:
    for name, (shape, dtype) in headers.items():
        (_check_targets if name in PAIRS else check_inputs)(f"{file}: {name}", shape, dtype)
    shapes = {name: shape for name, (shape, _) in headers.items()}
    for y, x in PAIRS.items():
        if x in shapes and y in shapes and shapes[x][0] != shapes[y][0]:
            raise UserError(
                f"{file}: {x} has {shapes[x][0]:,} rows and {y} has {shapes[y][0]:,}. Both must have their "
                "rows on the first axis."
            )
    inputs = {name: shape for name, shape in shapes.items() if name not in PAIRS}
    if len({shape[1:] for shape in inputs.values()}) > 1:
        each = ", ".join(f"{shape[1:]} in {name}" for name, shape in inputs.items())
        raise UserError(f"{file}: a row has the shape {each}. Give them all one shape.")
    if (total := sum(map(math.prod, inputs.values()))) > MAX_VALUES:
        raise UserError(
            f"{file} has {total:,} values, over the limit of {MAX_VALUES:,}. Give a smaller part."
        )


def _header(archive: zipfile.ZipFile, member: str) -> tuple[Shape, np.dtype[Any]]:
    with archive.open(member) as stream:
        read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read(stream)
    return shape, dtype


def _members(file: str, archive: zipfile.ZipFile) -> dict[str, str]:
    """By our name for each."""
    found = dict[str, str]()
    for member in archive.namelist():
        if (name := NAMES.get(member.removesuffix(".npy").lower())) and found.setdefault(
            name, member
        ) != member:
            both = listed([own.removesuffix(".npy") for own in (found[name], member)])
            raise UserError(f"{file} has {both}, and either could be {name}. Keep one.")
    return found


def _unpacked(file: str, archive: zipfile.ZipFile, members: Mapping[str, str]) -> dict[str, NDArray[Any]]:
    _check_headers(file, {name: _header(archive, member) for name, member in members.items()})
    if sum(archive.getinfo(member).file_size for member in members.values()) > MAX_UNPACKED:
        raise UserError(
            f"{file} unpacks to over the limit of {MAX_UNPACKED // 10**9} GB. Give a smaller part."
        )
    arrays = {}
    for name, member in members.items():
        with archive.open(member) as stream:
            arrays[name] = npy.read_array(stream, allow_pickle=False)
            if stream.read(1):  # only at its end is the checksum compared
                raise zipfile.BadZipFile
    return arrays


def read_arrays(path: str | Path, wanted: Collection[str] = NAMES) -> ArrayFile:
    """Only those `wanted` are checked and unpacked."""
    place = Path(path)
    with opened(path) as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                members = _members(place.name, archive)
                read = {name: member for name, member in members.items() if name in wanted}
                arrays = _unpacked(place.name, archive, read)
                stored = [
                    own.removesuffix(".npy") for own in archive.namelist() if own not in members.values()
                ]
        except UserError:
            raise
        except DAMAGE:
            raise UserError(
                f"{place.name} is damaged, or is no .npz file. Copy it again. {SAVE_AS}"
            ) from None
        stream.seek(0)
        checksum = hashlib.file_digest(stream, "sha256").hexdigest()
    others = [*(name for name in members if name not in read), *stored]
    return ArrayFile(place.name, checksum, arrays, tuple(name for name in others if name not in ROW_NUMBERS))
