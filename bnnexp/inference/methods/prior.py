"""The control: draws from the prior. A distance or a score that this passes says nothing of a method."""

import numpy as np

from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import DRAWS
from bnnexp.inference.settings import Effort
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target


def fit(target: Target, effort: Effort, seed: int) -> Posterior:
    model = target.model
    if not isinstance(model.prior, GaussianPrior):
        raise TypeError(
            f"only a Gaussian prior can be drawn from, and this is a {type(model.prior).__name__}"
        )
    positions = np.random.default_rng(seed_from(seed, "prior")).normal(
        *model.prior_moments(), (DRAWS, model.size)
    )
    return Posterior(model, {"draws": model.weights(positions.astype(np.float32))})
