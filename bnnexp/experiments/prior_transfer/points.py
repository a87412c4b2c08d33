"""The points that a posterior is conditioned on: the user's, or draws from the target."""

from dataclasses import dataclass

import numpy as np

from bnnexp.numerics.gaussian import Floats
from bnnexp.warping.processes import GaussianProcess

HELD_OUT_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Points:
    x: Floats
    y: Floats

    def __len__(self) -> int:
        return len(self.x)

    def take(self, index: np.ndarray | slice) -> "Points":
        return Points(self.x[index], self.y[index])

    def split(self, rng: np.random.Generator) -> tuple["Points", "Points"]:
        """The rest, and a random fifth of at least one point."""
        order, held = rng.permutation(len(self)), max(1, round(HELD_OUT_SHARE * len(self)))
        return self.take(order[held:]), self.take(order[:held])


def draw_points(
    target: GaussianProcess, count: int, grid: Floats, noise: float, rng: np.random.Generator
) -> tuple[Points, Points]:
    """Noisy values of one function: at `count` uniform inputs, and at the grid's, to be held out."""
    x = np.concatenate([rng.uniform(grid[0], grid[-1], count), grid])
    prior = target.moments(x)
    # Cholesky's factor is unique, so every process draws the same values; eigenvectors are not.
    y = rng.multivariate_normal(prior.mean, prior.covariance + noise**2 * np.eye(len(x)), method="cholesky")
    return Points(x[:count], y[:count]), Points(grid, y[count:])
