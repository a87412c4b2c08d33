"""Variational inference with a diagonal plus low-rank covariance, from where mean-field's restarts ended."""

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.from_meanfield import FromMeanField
from bnnexp.inference.rounds import Trained

RANK = 10


class LowRank(FromMeanField):
    covariance, rate = "low_rank", 1e-2

    def first_scales(self, sds: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.pad(sds[..., None], [(0, 0), (0, 0), (0, min(RANK, self.target.size))])

    def offsets(self, fit: Trained, count: int, rng: np.random.Generator) -> NDArray[np.float32]:
        d, u = fit.scales[:, 0], fit.scales[:, 1:]
        own = rng.standard_normal((count, len(d)), dtype=np.float32)
        shared = rng.standard_normal((count, u.shape[1]), dtype=np.float32)
        return d * (own + shared @ u.T)


ROUNDS, unit = LowRank, LowRank.unit
