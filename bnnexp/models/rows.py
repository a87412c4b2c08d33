"""A table's rows in the coding of a fitted model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnnexp.data.dataset.holdout import read_like
from bnnexp.data.dataset.loading import check_reach
from bnnexp.data.table.cells import fold, quoted
from bnnexp.data.table.reader import Table
from bnnexp.errors import UserError
from bnnexp.models.fitted import Origin
from bnnexp.numerics.gaussian import Floats

# A value is far outside the training range beyond this share of the range's width.
FAR = 0.5


def names_by_position(origin: Origin, source: str, count: int) -> tuple[str, ...]:
    """What so many unnamed columns are: the features, or the training table with or without its target."""
    features = tuple(feature.name for feature in origin.encoding.features)
    untargeted = tuple(name for name in origin.columns if name != origin.encoding.target.name)
    layouts = {len(names): names for names in (features, untargeted, origin.columns)}
    if count not in layouts:
        raise UserError(
            f"{source} has {count} columns, and the model takes {' or '.join(map(str, layouts))}. "
            "Give them as in the training table, with or without its target."
        )
    return layouts[count]


def places_by_name(origin: Origin, source: str, names: Sequence[str], fix: str = "") -> list[int]:
    """Each feature's place among the names, in any letter case."""
    places = {spelling: index for spell in (fold, str) for index, spelling in enumerate(map(spell, names))}
    found = {
        code.name: places.get(code.name, places.get(fold(code.name), -1)) for code in origin.encoding.features
    }
    if missing := [name for name, index in found.items() if index < 0]:
        listed = ", ".join(map(quoted, missing[:10])) + ", …" * (len(missing) > 10)
        raise UserError(f"{source} lacks the model's column{'s' * (len(missing) > 1)} {listed}.{fix}")
    return list(found.values())


def _places(origin: Origin, table: Table) -> Sequence[int | None]:
    """Each feature's column. The reader leaves out an empty one that has no name."""
    if table.header is None and not origin.named:
        places = places_by_name(
            origin, table.file, names_by_position(origin, table.file, table.positions[-1])
        )
        return [
            table.positions.index(place + 1) if place + 1 in table.positions else None for place in places
        ]
    fix = ""
    if table.header is None:
        fix = " Give it a header; if it has one, set data.header=true."
    elif not origin.named:
        fix = " The training table had no header, so give this one none either."
    return places_by_name(origin, table.file, table.names, fix)


def check_rows(origin: Origin, rows: Floats) -> list[tuple[int, str]]:
    """For each feature that has values far outside the training range: the first such row, and a sentence."""
    features = origin.encoding.features
    check_reach(features, rows)
    found = []
    for feature, (low, high), values in zip(features, origin.ranges, rows.T, strict=True):
        far = np.flatnonzero(np.maximum(low - values, values - high) > FAR * (high - low))
        if len(far) and not feature.labels:
            count = f"{len(far):,} of {len(rows):,} rows"
            outside = f"far outside its training range, {low:g} to {high:g}"
            found.append((int(far[0]), f"In {count}, {quoted(feature.name)} is {outside}"))
    return found


def read_rows(origin: Origin, table: Table, notes: list[str]) -> Floats:
    """(rows, features), with NaN where a cell is missing. Other columns are not looked at."""
    # The model's labels say which spellings are one, so there is nothing to ask.
    table = replace(table, options=replace(table.options, case=table.options.case or "merge"))
    rows = np.full((len(table.lines), len(origin.encoding.features)), np.nan)
    for column, feature, index in zip(rows.T, origin.encoding.features, _places(origin, table), strict=True):
        if index is not None:
            column[:] = read_like(table, index, feature.as_column(), 1, notes)
    if missing := np.isnan(rows).sum():
        notes.append(f"Filled {missing:,} missing cells with the training median or commonest label.")
    notes += [f"{sentence}, first on line {table.lines[row]}." for row, sentence in check_rows(origin, rows)]
    return rows
