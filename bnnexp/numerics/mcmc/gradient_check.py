"""Whether a density's gradient is that of its values, by finite differences near a starting point."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from bnnexp.numerics.kernel.vectors import Vector

# In units of a direction. No interval reaches the start itself, which is often a kink, such as 0.
OFFSET = 0.05
HALF_WIDTHS = 0.04 / 3.0 ** np.arange(6)
DIRECTION_SIZES = (1.0, 0.3, 0.1)
TOLERANCE = 0.05
STEADY_WIDTHS = 3
STEADY_TOLERANCE = 0.2

LogDensity = Callable[[Vector, Vector], float]


def _differs_along(density: LogDensity, start: Vector, direction: Vector, dtype: DTypeLike) -> bool:
    """A missing term leaves the same gap in slope at every width. Kinks, jumps and rounding do not."""
    gaps = []
    for width in HALF_WIDTHS:
        points = (start + np.outer(OFFSET + width * np.arange(-1, 2), direction)).astype(dtype).astype(float)
        gradients = np.full_like(points, np.nan)
        low, _, high = map(density, points, gradients)
        rise, rises = high - low, gradients @ (points[2] - points[0])
        gap = rise - rises @ [1 / 6, 4 / 6, 1 / 6]  # Simpson's rule
        if np.isfinite(gap) and abs(gap) < TOLERANCE * abs(rise):
            return False
        # A true gradient's mean lies within its range. A rise of 0 has been lost to rounding.
        telling = np.isfinite(gap) and rise != 0 and abs(gap) > np.ptp(rises)
        gaps.append(gap / width if telling else np.nan)
    runs = np.lib.stride_tricks.sliding_window_view(gaps, STEADY_WIDTHS)
    return bool((np.ptp(runs, axis=1) < STEADY_TOLERANCE * np.abs(runs).min(axis=1)).any())


def gradient_differs(density: LogDensity, start: Vector, dtype: DTypeLike) -> bool:
    """True only on clear evidence. `dtype` is the precision in which the density takes its argument."""
    # A generator of its own, so that the check leaves the draws as they are.
    directions = np.random.default_rng(0).standard_normal((len(DIRECTION_SIZES), len(start)))
    directions *= np.outer(DIRECTION_SIZES, np.maximum(np.abs(start), 1))
    return any(_differs_along(density, start, direction, dtype) for direction in directions)
