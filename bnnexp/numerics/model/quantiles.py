"""Quantiles of an even mixture of normals."""

import numpy as np
from scipy.special import ndtr, ndtri

from bnnexp.numerics.gaussian import Floats

TOLERANCE = 1e-4  # of the nearer tail's probability
MOST_STEPS = 100


def mixture_quantile(means: Floats, sds: Floats, level: float) -> Floats:
    """Components (draws, rows) -> (rows,), by Newton's method within a bracket that bisection keeps."""
    if level > 0.5:  # the lower tail is the one that is computed precisely
        return -mixture_quantile(-means, sds, 1 - level)
    sds = np.broadcast_to(sds, means.shape)
    own = means + sds * ndtri(level)
    low, high = own.min(axis=0), own.max(axis=0)
    spread = np.sqrt(means.var(axis=0) + np.square(sds).mean(axis=0))
    found = np.clip(means.mean(axis=0) + spread * ndtri(level), low, high)
    rows = np.flatnonzero(np.isfinite(found))
    for _ in range(MOST_STEPS):
        if not len(rows):
            break
        now, widths = found[rows], sds[:, rows]
        z = (now - means[:, rows]) / widths
        excess, density = ndtr(z).mean(axis=0) - level, (np.exp(-z * z / 2) / widths).mean(axis=0)
        low[rows], high[rows] = np.where(excess < 0, now, low[rows]), np.where(excess > 0, now, high[rows])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            newton = now - excess * np.sqrt(2 * np.pi) / density
        inside, near = (low[rows] <= newton) & (newton <= high[rows]), np.abs(excess) < TOLERANCE * level
        found[rows] = np.where(near, now, np.where(inside, newton, (low[rows] + high[rows]) / 2))
        rows = rows[~near]
    return found
