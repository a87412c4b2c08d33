"""The bounds within which a numeric target plainly lies."""

import math

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.model.link import Link

Bounds = tuple[float | None, float | None]

LONGEST_SCALE = 10
# An end of a scale holds so great a share of the rows, and of the count of the value next to it.
END_SHARE, END_RATIO = 0.02, 0.25
# The values stop at a bound if their tail, going on as it does, would have put so many rows beyond it.
MISSING_ROWS = 1.5


def _stop_at(y: NDArray[np.float64], top: float) -> bool:
    """Whether the values crowd below `top`, where those that only happen to lie below it thin out."""
    if not 0 <= top - y.max() <= np.ptp(y) / 10:
        return False
    tail = np.sort(y)[-1 - int(2 * math.sqrt(len(y))) :]
    if (y == top).sum() > 1 or not (excess := (tail[1:] - tail[0]).mean()):
        return bool(y.max() == top)
    return (len(tail) - 1) * math.exp((tail[0] - top) / excess) > MISSING_ROWS


def _scale(y: NDArray[np.float64]) -> Bounds:
    """Of a few whole numbers whose greatest is common, as a count's is not."""
    values, counts = np.unique(y, return_counts=True)
    short = (values == values.round()).all() and np.abs(values).max() <= LONGEST_SCALE and values[-1] > 0
    if short and counts[-1] >= max(3, END_SHARE * len(y), END_RATIO * counts[-2]):
        return float(min(values[0], 1) if values[0] >= 0 else min(values[0], -values[-1])), float(values[-1])
    return None, None


def plain_bounds(y: NDArray[np.float64], exponential: bool = False) -> Bounds:
    """A target that is skewed, or that grows exponentially, is never negative if it never was."""
    if not np.ptp(y):
        return None, None
    if any(scale := _scale(y)) or y.min() < 0:
        return scale
    if y.max() <= 1 and (np.ptp(y) > 1 / 2 or _stop_at(y, 1)):
        return 0.0, 1.0
    if _stop_at(y, 100):
        return 0.0, 100.0
    positive = _stop_at(-y, 0) or Link.shaped_for(y).knee or exponential
    return 0.0 if positive else None, None
