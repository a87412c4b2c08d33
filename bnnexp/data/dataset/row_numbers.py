"""Files of held-out row numbers, counted from 0: the form of the UCI regression benchmark."""

import glob
import os
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.table.reader import Table, read_table
from bnnexp.errors import UserError
from bnnexp.paths import typed_path

KEY = "data.test_rows"
MAX_SPLITS = 100


class HeldRows(NamedTuple):
    file: str
    sha256: str
    lines: NDArray[np.int64]  # of the table that the numbers refer to


def files_of(pattern: str) -> list[str]:
    """The file of that name, or else those that match it, with 2 before 10."""
    place = str(typed_path(pattern))
    found = [place] if os.path.exists(place) else glob.glob(place)  # noqa: PTH110, PTH207
    if not 0 < len(found) <= MAX_SPLITS:
        raise UserError(
            f"{KEY}={pattern} matches {len(found)} files; it needs 1 to {MAX_SPLITS}. Check the path."
        )
    return sorted(found, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def read_numbers(own: Table, file: str, noun: str, count: int) -> list[int]:
    """The distinct numbers that a table lists, each of which counts the rows or columns of `file` from 0."""
    if min(len(own.columns), len(own.lines)) > 1:
        raise UserError(f"{own.file} has {len(own.columns)} columns. Give one {noun} number a line.")
    seen: set[float] = set()
    for line, numbers in zip(own.lines, own.matrix(), strict=True):
        for number in numbers:
            place = f"{own.file}, line {line}: {number:.12g}"
            if number != round(number) or not 0 <= number < count:
                raise UserError(
                    f"{place} is no {noun} of {file}. Count its {noun}s of data from 0 to {count - 1}."
                )
            if number in seen:
                raise UserError(f"{place} is repeated. Give each {noun} once.")
            seen.add(number)
    return sorted(map(int, seen))


def read_held_rows(path: str, table: Table) -> HeldRows:
    own = read_table(path)
    rows = read_numbers(own, table.file, "row", len(table.lines))
    return HeldRows(own.file, own.sha256, np.array(table.lines)[rows])
