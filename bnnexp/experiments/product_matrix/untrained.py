"""Products that need no data: the pattern of Lemma 1, the random product, and the prior's product."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import stats

from bnnexp.experiments.product_matrix import protocol
from bnnexp.experiments.product_matrix.structure import histogram, sampled_covariance
from bnnexp.numerics.kernel.normals import normals
from bnnexp.numerics.product import centred_entry_moments, product_covariance
from bnnexp.numerics.seeds import seed_from

PRIOR_LIMIT = 4 * protocol.PRIOR_SD
PRIOR_BINS = 91


@dataclass(frozen=True)
class ProductDraws:
    width: int
    samples: int
    seed: int
    repeat: int = 0

    def generator(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(seed_from(self.seed, purpose, self.width, self.repeat))

    def noise(self, rng: np.random.Generator) -> np.ndarray:
        return normals(rng, self.samples, self.width, self.width)


def lemma_patterns(draw: ProductDraws) -> dict[str, Any]:
    """Exact covariances of one, two and three matrices with generic means: (3, width², width²)."""
    shape = (protocol.FULL_DEPTH, draw.width, draw.width)
    means = draw.generator("lemma").normal(0, protocol.PRIOR_SD, shape)
    variances = np.full(shape, protocol.PRIOR_SD**2)
    depths = range(1, protocol.FULL_DEPTH + 1)
    return {"exact": np.stack([product_covariance(means[:depth], variances[:depth]) for depth in depths])}


def random_product(draw: ProductDraws) -> dict[str, Any]:
    """The sampled and exact covariance of Figure 9's product."""
    rng = draw.generator("random")
    mean, sd, depth = protocol.RANDOM_MEAN, protocol.RANDOM_SD, protocol.RANDOM_DEPTH
    layers = (mean + sd * draw.noise(rng) for _ in range(depth))
    product = reduce(lambda so_far, matrix: matrix @ so_far, layers)
    sampled, floor = sampled_covariance(product.reshape(draw.samples, -1))
    ones = np.ones((depth, draw.width, draw.width))
    exact = product_covariance(mean * ones, sd**2 * ones)
    return {"sampled": sampled, "exact": exact, "noise_floor": floor}


def prior_product(draw: ProductDraws) -> dict[str, Any]:
    """The law of an entry of the prior's product at each depth from 1; every array starts with that axis."""
    rng = draw.generator("prior")
    # All entries have one law, so the product's first column serves.
    column = np.eye(draw.width, 1)
    rows: list[dict[str, Any]] = []
    for depth in range(1, protocol.PRIOR_DEPTH + 1):
        column = protocol.PRIOR_SD * draw.noise(rng) @ column
        variance, kurtosis = centred_entry_moments(depth, draw.width, protocol.PRIOR_SD)
        rows.append(
            {
                "depth": depth,
                "exact_sd": variance**0.5,
                "sampled_sd": column.std(),
                "exact_excess_kurtosis": kurtosis,
                "sampled_excess_kurtosis": stats.kurtosis(column, axis=None),
                **histogram(column, (-PRIOR_LIMIT, PRIOR_LIMIT), PRIOR_BINS),
            }
        )
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
