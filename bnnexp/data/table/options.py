"""What the user may state about a table file, and the limits on its size. Imports nothing heavy."""

from dataclasses import dataclass
from typing import Literal

from bnnexp.errors import UserError

Separator = Literal["comma", "semicolon", "tab", "bar", "space"]
Decimal = Literal["point", "comma"]
LetterCase = Literal["keep", "merge"]

MAX_BYTES = 200_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = MAX_INPUTS = 20_000
MAX_CELLS = 10_000_000
# Of a text file, with its comments and empty lines. They are checked before any line is split into cells.
MAX_LINES = 2_000_000
MAX_LINE_LENGTH = 1_000_000


@dataclass(frozen=True)
class Options:
    """None leaves a choice to the reader. Messages name each as `<group>.<option>`."""

    group: str = "data"
    header: bool | None = None
    skip: int | None = None
    separator: Separator | None = None
    decimal: Decimal | None = None
    encoding: str | None = None
    sheet: str | None = None
    footer: int | None = None
    row_names: bool | None = None
    case: LetterCase | None = None  # of labels
    new_labels: bool = False  # whether most of a column's may be unknown to the model


@dataclass(frozen=True)
class Marks:
    """How a table was written. The separator is None for a workbook, and the decimal mark if none showed."""

    separator: Separator | None = None
    decimal: Decimal | None = None


def names_arrays(path: object) -> bool:
    """Whether it is the path of arrays, and not of a table."""
    return str(path).lower().endswith(".npz")


def check_size(file: str, rows: int, columns: int) -> None:
    """Refuses a table past the limits; `rows` may count a header."""
    for size, limit, unit in (
        (rows - 1, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        ((rows - 1) * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise UserError(f"{file} has more than the limit of {limit:,} {unit}. Save a smaller part of it.")


def check_size_early(file: str, rows: int, columns: int) -> None:
    """The same while a file is being read, with room for titles and a trailing separator."""
    check_size(file, rows - 100, columns - 1)
