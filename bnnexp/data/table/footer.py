"""Where a table's data end, and its summary rows and notes begin."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from bnnexp.data.table.cells import any_number, fold, is_number, is_word, quoted
from bnnexp.data.table.dialect import FileRow
from bnnexp.data.table.options import Options
from bnnexp.errors import UserError

ENDING = r"(?: ?\(.*\))?[.:]?"
TOTAL = re.compile(rf"(?:(?:grand |sub-?)?totals?|sum)\b{ENDING}")
STATISTIC = re.compile(rf"(?:mean|average|avg|median|variance|std|(?:st|std|standard)\.? ?dev\w*){ENDING}")
# Max is also a name and SD a state, so one of these alone is data.
PERHAPS_STATISTIC = re.compile(rf"(?:min|max|minimum|maximum|count|n|sd|se|sem|range|overall){ENDING}")
HEADED = re.compile(r"\D+:")  # as "Source: our lab" is, and a time of day is not
QUARTILES = ("25%", "50%", "75%")  # pandas writes them among its statistics
# After a total, this many rows of numbers under other labels are taken for more statistics.
MAX_FOLLOWING = 10


def _label(row: FileRow) -> str:
    first = row.cells[0] or row.filled[0]
    return first if first.replace(".", "").isdigit() else fold(first)  # most are numbers, and folding is slow


def _is_sure(label: str) -> bool:
    return bool(TOTAL.fullmatch(label) or STATISTIC.fullmatch(label))


def _is_summary(row: FileRow, labels: Counter[str]) -> bool:
    """A statistic's name before numbers. A name that recurs, as "average" may among ratings, is a value."""
    label, rest = _label(row), row.filled[1:]
    named = _is_sure(label) or PERHAPS_STATISTIC.fullmatch(label)
    return bool(named and labels[label] == 1 and any(map(is_number, rest)) and not any(map(is_word, rest)))


def _holds_data(row: FileRow, width: int, numeric: Sequence[int]) -> bool:
    return row.fits(width) and 2 * sum(is_number(row.cells[n]) for n in numeric) > len(numeric)


def _is_note(row: FileRow, width: int, labels: Counter[str]) -> bool:
    """A phrase on a line of its own, which a separator may have cut up."""
    first = row.cells[0]
    if not is_word(first) or any(map(is_number, row.cells)) or labels[_label(row)] > 1:
        return False
    alone = len(row.filled) == 1 or not row.fits(width)
    return first.endswith(":") or (alone and " " in first)


def _first_that_adds_up(rows: Sequence[FileRow], numeric: Sequence[int], labels: Counter[str]) -> int | None:
    """The first row whose numbers are the sums of those above, or are called their means and are so."""
    if all(is_number(row.cells[0]) for row in rows[1:]):  # a summary's first cell is a label, or empty
        return None
    cells = [
        [any_number(cell) for n in numeric[-3:] for cell in row.cells[n : n + 1] or [""]] for row in rows
    ]
    values = np.array(cells, dtype=float).clip(-1e300, 1e300)
    filled, known = ~np.isnan(values), np.nan_to_num(values)
    own, sums, counts = values[1:], known.cumsum(0)[:-1], filled.cumsum(0)[:-1]
    summed = np.isclose(own, sums, rtol=0.005, atol=0) & (counts >= 2) & (sums != 0)
    averaged = np.isclose(own, sums / counts.clip(1), rtol=0.005, atol=0) & (counts >= 5)
    # With no label to go by, a sum must also dwarf its terms, which chance hardly does in two columns.
    towering = summed & (np.abs(own) > 3 * np.maximum.accumulate(np.abs(known))[:-1]) & (counts >= 8)
    for n in np.flatnonzero((summed | averaged).any(1)).tolist():
        row, present = rows[n + 1], filled[n + 1]
        label = _label(row)
        if (
            (TOTAL.fullmatch(label) and summed[n].any())
            or (TOTAL.match(label) and summed[n, present].all())
            or (STATISTIC.fullmatch(label) and labels[label] == 1 and averaged[n, present].all())
            or (not is_number(row.cells[0]) and present.sum() > 1 and towering[n, present].all())
        ):
            return n + 1
    return None


def _labels(rows: Sequence[FileRow], known: frozenset[str] | None) -> Counter[str]:
    """How often each first cell occurs. One that a model knows has occurred in its training rows too."""
    return Counter(map(_label, rows)) + Counter(known)


def possible_summaries(rows: Sequence[FileRow], known: frozenset[str] | None) -> list[FileRow]:
    """Rows that are labelled as a summary is, wherever they stand."""
    labels = _labels(rows, known)
    return [row for row in rows if _is_sure(_label(row)) and _is_summary(row, labels)]


def footer_start(
    file: str, rows: Sequence[FileRow], width: int, options: Options, known: frozenset[str] | None = None
) -> int:
    """The position of the first row below the data.

    Rows that a model is to read come with the labels `known` to it, and none of them is left out on a guess.
    """
    if options.footer is not None:
        return max(0, len(rows) - options.footer)
    sample = [row for row in rows[:: len(rows) // 50 + 1] if row.fits(width)]
    numeric = [n for n in range(width) if 2 * sum(is_number(row.cells[n]) for row in sample) >= len(sample)]
    if len(rows) < 3 or width < 2 or not sample:
        return len(rows)
    tail, labels = len(rows), _labels(rows, known)
    for row in reversed(rows[2:]):
        if _holds_data(row, width, numeric) and not _is_summary(row, labels) and _label(row) not in QUARTILES:
            break
        tail -= 1
    summaries = [n for n in range(tail, len(rows)) if _is_summary(rows[n], labels)]
    found = {_label(rows[n]) for n in summaries}
    start = summaries[0] if len(found) > 1 or any(map(_is_sure, found)) else len(rows)
    total = _first_that_adds_up(rows[: start + 1], numeric, labels)
    if total is not None:
        if total < start and (
            tail - total > MAX_FOLLOWING or 2 * total < tail or labels[_label(rows[total])] > 1
        ):
            raise UserError(
                f"{file}, line {rows[total].line}: the row {quoted(rows[total].filled[0])} sums up those "
                f"above it, and more rows follow. Remove every summary, or set {options.group}.footer=0."
            )
        start = total
        while _is_summary(rows[start - 1], labels) and start > 2:
            start -= 1
    while start > 2 and _is_note(rows[start - 1], width, labels):
        start -= 1
    for place, row in enumerate(() if known is None else rows[start:], start):
        proved = total is not None and (place == total or _is_summary(row, labels))
        if row.fits(width) and not (proved or row.is_comment or HEADED.match(row.cells[0])):
            raise UserError(
                f"{file}, line {row.line}: {quoted(row.filled[0])} may be a summary or a note. "
                f"Set {options.group}.footer={len(rows) - start} if so, "
                f"or {options.group}.footer=0 if it is a row."
            )
    return start
