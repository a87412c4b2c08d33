"""Whether a table's first row names its columns."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from bnnexp.data.table.cells import DATE, MISSING, any_number, fold, is_number, is_word, quoted
from bnnexp.data.table.dialect import FileRow
from bnnexp.errors import UserError

SAMPLE_CELLS = 100_000


def _numbers_look_like_names(tops: Sequence[str], columns: Sequence[Sequence[str]]) -> bool:
    """Years, wavelengths or positions rise along the row, and are unlike the values below them."""
    values = [any_number(top) or 0.0 for top in tops]
    if len(values) < 2 or any(left >= right for left, right in pairwise(values)):
        return False
    counts = all(right - left == 1 for left, right in pairwise(values))
    unlike = 0
    for top, value, column in zip(tops, values, columns, strict=True):
        below = [any_number(cell) or 0.0 for cell in column if is_number(cell)]
        low, high = min(below), max(below)
        far = len(below) >= 5 and not 2 * low - high <= value <= 2 * high - low
        unlike += far or (counts and top.isdecimal() and not any(cell.isdecimal() for cell in column))
    # pandas numbers the columns from 0.
    if counts and (len(values) >= 4 or (values[0] == 0 and (len(values) == 3 or unlike))):
        return True
    return 2 * unlike > len(values)


def _is_foreign(top: str, column: Sequence[str]) -> bool:
    """Whether a word stands alone above labels that all repeat."""
    counts = Counter(map(fold, column))
    return fold(top) not in counts and min(counts.values()) >= 5


def names_columns(file: str, rows: Sequence[FileRow], group: str) -> bool:
    """Decides by whether the first row is of the same kind as the rows below it, or asks."""
    first = rows[0]
    # Spread over the file, which may be sorted by its labels.
    step = max(1, len(rows) * len(first.cells) // SAMPLE_CELLS, len(rows) // 2000)
    below = [*rows[1:20], *rows[20::step]]
    if not any(map(is_number, first.cells)):
        below = [row for row in below if row.cells != first.cells]  # joined files repeat their header
    if not below:
        return any(map(is_word, first.cells))
    names: list[str] = []  # words above numbers or dates
    labels: list[str] = []  # words that recur below
    foreign: list[str] = []  # words above labels, and not among them
    numbers = []
    for top, column in zip(first.cells, zip(*(row.cells for row in below), strict=True), strict=True):
        filled = [cell for cell in column if cell.casefold() not in MISSING]
        if not filled or not (is_word(top) or is_number(top)):
            continue
        if 2 * sum(map(is_number, filled)) > len(filled):
            if is_number(top):
                numbers.append((top, filled))
            else:
                (labels if top in filled else names).append(top)
        elif all(DATE.fullmatch(cell) for cell in filled[:20]):
            (labels if DATE.fullmatch(top) else names).append(top)
        elif fold(top) in map(fold, filled):
            labels.append(top)
        elif _is_foreign(top, filled):
            foreign.append(top)
    tops = [top for top, _ in numbers]
    # pandas numbers the columns that have no name.
    numbered = len(tops) > 1 and tops == [str(n) for n in range(len(tops))]
    if numbered and (names or foreign or not first.cells[0]):
        return True
    if names and not numbers:
        return True
    if numbers and not names and not foreign:
        if not _numbers_look_like_names(tops, [column for _, column in numbers]):
            return False
    elif not numbers and bool(labels) != bool(foreign):
        return bool(foreign)
    elif not numbers and not labels and len(below) < 5:
        return True
    shown = ", ".join(map(quoted, [*names, *foreign][:1] + (tops or labels or first.cells)[:3]))
    raise UserError(
        f"{file}, line {first.line}: cannot tell whether this row ({shown}) is names or data. "
        f"Set {group}.header=true or {group}.header=false."
    )
