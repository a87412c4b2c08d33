"""Short ways to state a model in a test."""

import numpy as np

from bnnexp.numerics.model import Model, WeightPrior


def model_of(architecture, likelihood, scales, *arguments, **options):
    """`scales` is each layer's prior standard deviation."""
    prior = WeightPrior(np.repeat(np.array(scales, dtype=float), architecture.layer_sizes))
    return Model(architecture, likelihood, prior, *arguments, **options)


def symmetric_copy(architecture, orders, extras=0):
    """The flat vector's indices once the units of each hidden layer are put in these orders."""
    orders = [range(architecture.sizes[0]), *orders, range(architecture.sizes[-1])]
    indices, start = [], 0
    for (outputs, inputs), columns, rows in zip(architecture.shapes, orders, orders[1:], strict=False):
        indices += [start + row * inputs + column for row in rows for column in columns]
        indices += [start + outputs * inputs + row for row in rows]
        start += outputs * (inputs + 1)
    return [*indices, *range(start, start + extras)]
