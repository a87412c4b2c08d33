"""The spellings that were read as one label: they are always named, and in doubt the user is asked."""

from collections import Counter, defaultdict

import numpy as np

from bnnexp.data.table.cells import counted, fold, quoted, tidy
from bnnexp.data.table.columns import Column
from bnnexp.data.table.reader import Table
from bnnexp.errors import UserError

# A spelling this many times rarer than the commonest is a slip.
SLIP = 10


def _by_label(table: Table, index: int, column: Column) -> dict[str, Counter[str]]:
    """The counts of each label's spellings, for the labels that the table also spells another way."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, code in zip(table.columns[index], column.values, strict=True):
        if not np.isnan(code):
            spellings[column.labels[int(code)]][cell] += 1
    return {label: counts for label, counts in spellings.items() if set(counts) != {label}}


def _case_has_meaning(counts: Counter[str]) -> bool:
    """Yes, yes and YES are ways to write a word, but CM and Cm, or hid and hId, may well be two codes."""
    most = max(counts.values())
    common = {tidy(cell) for cell, count in counts.items() if count > 1 and SLIP * count > most}
    if len(common) < 2 or len(set(map(fold, common))) > 1:
        return False
    word = min(common).lower()
    if sum(map(str.isalpha, word)) < 3 and word not in ("no", "ok", "ja", "si", "sí"):
        return True
    return not common <= {word, word.upper(), word.title(), word.capitalize()}


def check_case(table: Table, index: int, column: Column) -> None:
    """Asks before merging spellings whose case may tell them apart."""
    if not column.labels or table.options.case:
        return
    for counts in filter(_case_has_meaning, _by_label(table, index, column).values()):
        raise UserError(
            f"{table.file}, {quoted(column.name)}: {counted(counts)} differ only in case. "
            "Set data.case=keep if they are different labels, or data.case=merge if they are one."
        )


def note_merged(table: Table, index: int, column: Column, notes: list[str]) -> None:
    """`column` holds the table's cells as places among its labels."""
    spellings = _by_label(table, index, column) if column.labels else {}
    if merged := [f"{counted(counts)} as {quoted(label)}" for label, counts in spellings.items()]:
        notes.append(f"{table.file}, {quoted(column.name)}: read {'; '.join(merged)} (see data.case).")
