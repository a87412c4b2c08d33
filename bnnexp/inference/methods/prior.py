"""The control: draws from the prior. A distance or a score that this passes says nothing of a method."""

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.posterior import Posterior
from bnnexp.inference.reduction import drawn
from bnnexp.inference.settings import Budget
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target

PRIOR = "learned"  # as in the default model, whose control it is


def fit(target: Target, budget: Budget, seed: int) -> Posterior:
    model, rng = target.model, np.random.default_rng(seed_from(seed, "prior"))

    def draw(count: int) -> NDArray[np.floating]:
        positions = rng.normal(*model.prior_moments(), (count, model.size))
        positions[:, : model.prior.size] = model.prior.draws(positions[:, : model.prior.size], rng)
        return model.weights(positions.astype(np.float32))

    return Posterior(model, drawn(model, draw, budget.training.regions))
