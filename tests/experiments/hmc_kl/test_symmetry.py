from itertools import permutations, product

import numpy as np
import pytest
from models import symmetric_copy

from bnnexp.experiments.hmc_kl.symmetry import Symmetry, class_count
from bnnexp.numerics.model.perceptron import Perceptron


@pytest.mark.parametrize(
    ("sizes", "extras"),
    [((2, 3, 1), 0), ((2, 3, 3, 2), 1), ((1, 2, 3, 2, 1), 0), ((3, 1, 2, 3), 2), ((2, 2), 0)],
)
def test_averaging_over_classes_is_averaging_over_every_permutation(sizes, extras):
    architecture, rng = Perceptron(sizes), np.random.default_rng(0)
    size = architecture.size + extras
    draws = rng.normal(size=(5, size)) + rng.normal(size=size)
    orders = product(*(permutations(range(width)) for width in sizes[1:-1]))
    copies = np.vstack([draws[:, symmetric_copy(architecture, order, extras)] for order in orders])
    symmetry = Symmetry.of(architecture, extras)
    expected = np.cov(copies.T, ddof=0)
    np.testing.assert_allclose(symmetry.covariance(symmetry.moments(draws)), expected, atol=1e-12)
    assert class_count(architecture, extras) == symmetry.classes.max() + 1


def test_the_classes_of_one_hidden_layer_are_as_counted_by_kind():
    # Four kinds belong to a unit, and a pair of them shares it or not; the output's bias belongs to none.
    assert class_count(Perceptron((2, 333, 1))) == 4 * 4 * 2 + 2 * 4 + 1
