"""What can serve as the x of example curves: numbers that are no curve themselves, or ordered names."""

import re
from collections.abc import Sequence

import numpy as np

from bnnexp.data.table.cells import any_number, fold
from bnnexp.numerics.gaussian import Floats

MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
# In day-7 the hyphen joins, and in "day -7" or -7h it is a sign.
NUMBERED = re.compile(r"(?P<before>\D*?)(?P<number>(?:(?<![a-z])-)?[0-9]{1,15}(?:\.[0-9]+)?)(?P<after>\D*)")


def rough_numbers(cells: Sequence[str]) -> Floats:
    """Of the cells that are numbers. The reader proper names any cell that is at fault."""
    return np.clip([value for value in map(any_number, cells) if value is not None], -1e300, 1e300)


def ordered(values: Floats) -> bool:
    steps = np.diff(values)
    return len(steps) > 1 and bool((steps > 0).all() or (steps < 0).all())


def evenly_spaced(values: Floats) -> bool:
    """Up to rounding, and to a few gaps."""
    steps = np.abs(np.diff(values))
    return ordered(values) and np.isclose(steps, np.median(steps), rtol=0.03, atol=0).mean() >= 0.9


def calendar_places(names: Sequence[str]) -> Floats | None:
    """Months or weekdays, whole or cut short, as numbers from 1."""
    for calendar in (MONTHS, WEEKDAYS):
        places = {word[:length]: n for n, word in enumerate(calendar.split(), 1) for length in (3, 4, 9)}
        found = [places.get(fold(name).rstrip(".")) for name in names]
        if found and None not in found:
            return np.array(found, dtype=float)
    return None


def named_places(names: Sequence[str]) -> Floats | None:
    """The x that names stand for: months, weekdays, or one word with a number, such as day7 or 400nm."""
    parts = [part for name in names if (part := NUMBERED.fullmatch(fold(name)))]
    words = {(part["before"], part["after"]) for part in parts}
    # Digits between signs and marks alone are numbers, which have their own rules.
    if len(parts) == len(names) and len(words) == 1 and any(map(str.isalpha, "".join(*words))):
        return np.array([float(part["number"]) for part in parts])
    return calendar_places(names)


def ordered_names(names: Sequence[str]) -> Floats | None:
    """`named_places` if they rise: a year from October to September must not be put in another order."""
    places = named_places(names)
    return places if places is not None and (np.diff(places) > 0).all() else None


def resembles_curve(x: Floats, curves: Floats, named: bool) -> bool:
    """Whether uneven x (points,) wanders or, having no name, rises or falls amid curves that do so too."""
    x, curves = x.clip(-1e300, 1e300), curves.clip(-1e300, 1e300)
    if len(x) < 3 or len(curves) < 2 or evenly_spaced(np.unique(x)):
        return False
    if not ((np.diff(x) >= 0).all() or (np.diff(x) <= 0).all()):
        return True
    low, high = curves.min(0), curves.max(0)
    amid = np.mean((2 * low - high <= x) & (x <= 2 * high - low)) >= 0.8
    in_step = np.mean(np.sign(np.diff(curves)) == np.sign(np.diff(x))) >= 0.8
    return bool(amid and in_step and not named)
