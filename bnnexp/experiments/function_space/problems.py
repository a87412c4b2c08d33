"""The problems. A repeat draws its own rows, which every network and method then shares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes, make_moons

from bnnexp.comparison.assessment import Regions
from bnnexp.data import gap
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import Bernoulli, FixedNoise, Likelihood
from bnnexp.numerics.scaling import Scaling
from bnnexp.numerics.seeds import seed_from

HELD_OUT = 100  # rows, but for the gap
MOON_ROWS, MOON_NOISE = 500, 0.1  # as in hmc_kl
GRID_POINTS = 14
GAP_NOISE = 0.2
# Of the standardised target. It is what a linear model leaves, and a known noise gives that a closed form.
DIABETES_NOISE = 0.7


@dataclass(frozen=True, eq=False)
class Problem:
    x: Floats
    y: Floats
    likelihood: Likelihood
    regions: Regions


def _moons(rng: np.random.Generator) -> Problem:
    """Away is a grid over three times the moons' range along each axis, less the box that holds them."""
    (x, y), (held_x, held_y) = (
        make_moons(rows, noise=MOON_NOISE, random_state=int(rng.integers(2**32)))
        for rows in (MOON_ROWS, HELD_OUT)
    )
    centre, half = np.array([0.5, 0.25]), np.array([1.75, 1.0])
    square = np.dstack(np.meshgrid(*[np.linspace(-3, 3, GRID_POINTS)] * 2)).reshape(-1, 2)
    away = centre + half * square[np.abs(square).max(axis=1) > 1]
    return Problem(x, y, Bernoulli(), Regions(held_x, held_y, away, away[:0], Scaling()))


def _gap(rng: np.random.Generator) -> Problem:
    x, y = gap.clusters(GAP_NOISE, rng)
    held_x, held_y = gap.clusters(GAP_NOISE, rng, gap.CLUSTER_POINTS - 1)
    regions = Regions(held_x[:, None], held_y, gap.GRID[gap.IN_GAP, None], gap.GRID[:, None], Scaling())
    return Problem(x[:, None], y, FixedNoise(GAP_NOISE), regions)


def _table(table: tuple[Floats, Floats], likelihood: Likelihood, rng: np.random.Generator) -> Problem:
    """Away are the held-out rows with each feature permuted on its own."""
    x, y = table
    held, train = np.split(rng.permutation(len(x)), [HELD_OUT])
    x = (x - x[train].mean(axis=0)) / x[train].std(axis=0)
    y = Scaling.fit(y[train])(y) if isinstance(likelihood, FixedNoise) else y
    regions = Regions(x[held], y[held], rng.permuted(x[held], axis=0), x[:0], Scaling())
    return Problem(x[train], y[train], likelihood, regions)


_MAKERS: dict[str, Callable[[np.random.Generator], Problem]] = {
    "moons": _moons,
    "gap": _gap,
    "diabetes": lambda rng: _table(load_diabetes(return_X_y=True), FixedNoise(DIABETES_NOISE), rng),
    "cancer": lambda rng: _table(load_breast_cancer(return_X_y=True), Bernoulli(), rng),
}


@cache
def problem_of(name: str, repeat: int, seed: int) -> Problem:
    """`paper_moons` differs from `moons` in its prior alone."""
    name = name.removeprefix("paper_")
    return _MAKERS[name](np.random.default_rng(seed_from(seed, "function_space", name, repeat)))
