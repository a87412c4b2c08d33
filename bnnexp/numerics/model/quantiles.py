"""Quantiles of a mixture of normal or Student's t distributions."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from bnnexp.numerics.gaussian import Floats

TOLERANCE = 1e-4  # of the nearer tail's probability
# From so near, one more of Newton's steps comes within the tables' own error, and needs no check.
LAST_STEP, LAST_UNEVEN_STEP = 0.03, 0.001
MOST_STEPS = 100
# scipy takes fifty times as long as a table, in which t/(1 + |t|) and 1/freedom run in even steps.
TABLE_NODES, FREEDOM_STEPS = 2**13, 150


@cache
def _table(step: int) -> NDArray[np.complex64]:
    """Student's distribution function and density between each two nodes, paired for one look-up."""
    squashed = (2 * (np.arange(TABLE_NODES + 1) + 0.5) / TABLE_NODES - 1).clip(max=1 - 1 / TABLE_NODES)
    t, freedom = squashed / (1 - np.abs(squashed)), FREEDOM_STEPS / max(step, 1e-3)
    return (stdtr(freedom, t) + 1j * stats.t.pdf(t, freedom)).astype(np.complex64)


class _Students:
    """Each draw's distribution function and density, at values (draws, rows)."""

    def __init__(self, freedom: Floats) -> None:
        steps, own = np.unique(
            np.rint(FREEDOM_STEPS / np.nan_to_num(freedom, nan=np.inf)), return_inverse=True
        )
        self._tables = np.hstack([_table(int(step)) for step in steps])
        self._starts = own.reshape(-1, 1) * (TABLE_NODES + 1)

    def __call__(self, t: Floats) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        places = np.abs(t)
        places += 1
        np.divide(t, places, out=places)
        places += 1
        places *= TABLE_NODES / 2
        found = self._tables.take(places.astype(np.intp) + self._starts)
        return found.real, found.imag


def _normal(z: Floats) -> tuple[Floats, Floats]:
    return ndtr(z), np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def mixture_below(centres: Floats, scales: Floats, value: float, freedom: Floats) -> Floats:
    """Of Student's components (draws, rows): each row's probability below a value."""
    return _Students(freedom)(np.nan_to_num((value - centres) / scales))[0].mean(axis=0, dtype=float)


def mixture_quantile(
    centres: Floats,
    scales: Floats,
    level: float | Floats,
    freedom: Floats | None = None,
    weights: Floats | None = None,
) -> Floats:
    """Components (draws, rows) -> (rows,), by Newton's method within a bracket that bisection keeps.

    They are normal, unless each draw has its degrees of `freedom`, (draws, 1). A level may be by row.
    They count alike, unless they have `weights`, whose mean is 1 in each row.
    """
    # The lower tail is the one that is computed precisely.
    sign, tail = np.where(level > 0.5, -1, 1).astype(centres.dtype), np.minimum(level, 1 - level)
    centres, scales = sign * centres, np.broadcast_to(scales, centres.shape)
    standard = _normal if freedom is None else _Students(freedom)
    # Each component's own quantile lies between the normal's and that of the heaviest tails.
    lightest = typical = heaviest = ndtri(tail)
    if freedom is not None:
        heaviest, typical = stdtrit(freedom.min(), tail), stdtrit(np.median(freedom), tail)
    low = (centres + scales * heaviest.astype(scales.dtype)).min(axis=0).astype(float)
    high = (centres + scales * lightest.astype(scales.dtype)).max(axis=0).astype(float)
    reach = np.sqrt(centres.var(axis=0) * lightest**2 + np.square(scales).mean(axis=0) * typical**2)
    found = np.clip(centres.mean(axis=0) - reach, low, high)
    rows, tails = np.flatnonzero(np.isfinite(found)), np.broadcast_to(tail, found.shape)
    for _ in range(MOST_STEPS):
        if not len(rows):
            break
        some = slice(None) if len(rows) == len(found) else rows
        now, widths = found[rows], scales[:, some]
        below, density = standard((now.astype(centres.dtype) - centres[:, some]) / widths)
        if weights is not None:
            below, density = below * weights[:, some], density * weights[:, some]
        excess, density = below.mean(axis=0) - tails[rows], (density / widths).mean(axis=0)
        low[rows], high[rows] = np.where(excess < 0, now, low[rows]), np.where(excess > 0, now, high[rows])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            newton = now - excess / density
        inside = (low[rows] <= newton) & (newton <= high[rows])
        later, error = np.where(inside, newton, (low[rows] + high[rows]) / 2), np.abs(excess) / tails[rows]
        near = (error < TOLERANCE) | (low[rows] >= high[rows])
        found[rows] = np.where(near, now, later)
        # Between the modes of an uneven mixture, a small error can still make a long step.
        last = 0.0 if freedom is None else LAST_STEP if weights is None else LAST_UNEVEN_STEP
        rows = rows[~(near | inside & (error < last))]
    return sign * found
