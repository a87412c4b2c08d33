"""Generated tables on which the defaults are chosen. No benchmark scores them or their functions."""

from collections.abc import Callable

import numpy as np
from scipy import special

from benchmarks.tables import MOST_ROWS, Floats, Split

Make = Callable[[Floats, np.random.Generator], Floats]


def _steep(x: Floats, rng: np.random.Generator) -> Floats:
    """Skewed, with little noise."""
    return np.exp(2 * np.tanh(x[:, 0]) + x[:, 0] / 2 + x[:, 1] * x[:, 2] / 20 + rng.normal(0, 0.04, len(x)))


def _tariff(x: Floats, rng: np.random.Generator) -> Floats:
    """An exact formula, but for a surcharge on one row in ten."""
    base = 5 + 2 * np.tanh(x[:, 0]) + x[:, 1] ** 2 / 4 + (x[:, 2] > 0.8) * (10 + 15 * (x[:, 3] > 0))
    return base + (rng.random(len(x)) < 0.1) * rng.uniform(5, 20, len(x))


def _smooth(x: Floats) -> Floats:
    return np.sin(x[:, 0] + x[:, 1] / 2) + np.tanh(x[:, 2]) * x[:, 3] / 2 + x[:, 4] / 3


def _ridge(u: Floats) -> Floats:
    return 3 * np.cos(4 * u[:, 0] - 2 * u[:, 1]) + 4 * u[:, 2] * u[:, 3] + np.exp(u[:, 4])


def _gauges(x: Floats, rng: np.random.Generator) -> Floats:
    """Replaces x by fourteen smooth functions of four causes, of which a weak one is the target."""
    causes = special.ndtr(x[:, :4]) - 0.5
    x[:] = np.exp(causes * [1, 0.5, 0.2, 0.1] @ np.random.default_rng(1).normal(size=(4, 14)))
    return causes[:, 2] + rng.normal(0, 3e-4, len(x))


# The training rows, the features, and the target given standard normal features.
_TABLES: dict[str, tuple[int, int, Make]] = {
    "steep": (280, 6, _steep),
    "tariff": (800, 6, _tariff),
    "smooth": (700, 8, lambda x, rng: _smooth(x) + rng.normal(0, 0.1, len(x))),
    "few rows": (120, 8, lambda x, rng: _smooth(x) + rng.normal(0, 0.3, len(x))),
    "noisy": (330, 10, lambda x, rng: x[:, 0] + x[:, 1] / 2 + rng.normal(size=len(x))),
    "outliers": (300, 5, lambda x, rng: _smooth(x) + 0.15 * rng.standard_t(2.2, len(x))),
    "rare event": (500, 5, lambda x, rng: _smooth(x) + rng.normal(-30.0 * (rng.random(len(x)) < 0.04), 0.3)),
    "counts": (400, 5, lambda x, rng: rng.poisson(np.exp(_smooth(x))).astype(float)),
    "often zero": (400, 5, lambda x, rng: (rng.random(len(x)) < 0.3) * rng.gamma(2, np.exp(x[:, 0] / 2))),
    "lognormal": (150, 5, lambda x, rng: rng.lognormal(_smooth(x), 0.6)),
    "durations": (500, 4, lambda x, rng: rng.exponential(np.exp(x[:, 0] / 2 + np.tanh(x[:, 1]) / 2))),
    "ridge": (300, 10, lambda x, rng: _ridge(special.ndtr(x)) + rng.normal(0, 0.25, len(x))),
    "gauges": (1000, 14, _gauges),
    "simulator": (600, 5, lambda x, rng: np.tanh(x[:, 0] / 2 + x[:, 1] / 3) + x[:, 2] / 4),
    "exact": (1000, 14, lambda x, rng: _smooth(x / 2) + x[:, 5:].sum(1) / 10 + rng.normal(0, 1e-3, len(x))),
}


def development_table(name: str, seed: int = 0) -> Split:
    (training, features, make), rng = _TABLES[name], np.random.default_rng(seed)
    x = rng.normal(size=(training + MOST_ROWS, features))
    y = make(x, rng)
    rows = np.column_stack([x, y])
    return rows[:training], rows[training:]
