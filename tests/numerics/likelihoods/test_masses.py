"""Distances between predictions that put much of their probability on one value."""

import numpy as np
import pytest
import torch
from scipy import special, stats

from bnnexp.numerics.likelihoods.mixture import FREEDOM, MixtureNoise
from bnnexp.numerics.likelihoods.robust.hurdle import Hurdle
from bnnexp.numerics.model.link import Link
from bnnexp.numerics.model.prediction import ValuePrediction

BOUNDED, REACH = MixtureNoise(low=0.0, high=1.0), torch.full((1, 1), -4.0, dtype=torch.float64)


def outputs_at(centre):
    return torch.tensor([[[centre] + [0.0] * 7]], dtype=torch.float64)


def censored(centre):
    return BOUNDED.predictive(outputs_at(centre), REACH, None, ())


@pytest.mark.parametrize("centre", [-0.05, 0.5, 1.1])
def test_the_masses_of_the_bounds_are_students_tails(centre):
    each = stats.t(FREEDOM, centre, BOUNDED.components(outputs_at(centre), REACH).scales[0, 0, 0].item())
    np.testing.assert_allclose(censored(centre).masses, [[each.cdf(0), each.sf(1)]], rtol=1e-6)


@pytest.mark.parametrize("centres", [(-0.3, -0.4), (-0.6, -0.9), (-2, -2), (1.3, 3)])
def test_two_predictions_that_are_almost_sure_of_a_bound_are_near(centres):
    one, other = map(censored, centres)
    assert 0 <= one.total_variation(other)[0] < 1e-3


def test_the_masses_hide_no_difference():
    assert censored(-2).total_variation(censored(3)) == pytest.approx(1)
    one, other = censored(0.5), censored(0.55)
    normal = ValuePrediction.normal(one.mean, one.spread, one.sd)
    assert one.total_variation(other) == normal.total_variation(other) > 0.3


def test_a_hurdle_is_as_far_from_another_as_their_chances_are_nearly():
    chances, hurdle = np.array([1e-3, 1e-5]), Hurdle(0.1, Link(2.0, 1.0))
    one, other = (
        hurdle.predictive(torch.tensor([[[0, 0, logit]]]).double(), torch.zeros(1, 1).double(), None, ())
        for logit in special.logit(chances)
    )
    assert one.total_variation(other) == pytest.approx(chances[0] - chances[1], rel=0.02)
