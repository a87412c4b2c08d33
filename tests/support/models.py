"""Short ways to state a model in a test."""

import numpy as np

from bnnexp.numerics.model import Model, WeightPrior


def model_of(architecture, likelihood, scales, *arguments, **options):
    """`scales` is each layer's prior standard deviation."""
    prior = WeightPrior(np.repeat(np.array(scales, dtype=float), architecture.layer_sizes))
    return Model(architecture, likelihood, prior, *arguments, **options)
