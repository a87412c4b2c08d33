import numpy as np
import pytest
import torch
from models import random_target
from scipy import stats

from bnnexp.numerics.mcmc.adaptation import tune_langevin
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import new_chain
from bnnexp.numerics.model.likelihood import FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import LearnedScales
from bnnexp.numerics.target import Target

PRIOR = LearnedScales(np.array([0.5, 1, 2, 3, 0.1]), groups=np.array([0, 1, 0, 1, 1]))


def test_each_group_is_a_multivariate_cauchy():
    z = np.random.default_rng(0).normal(size=(4, 5))
    members = [PRIOR.groups == group for group in (0, 1)]
    expected = sum(
        stats.multivariate_t(shape=np.diag(PRIOR.sd[own] ** 2), df=1).logpdf(z[:, own]) for own in members
    )
    np.testing.assert_allclose(PRIOR.log_density(torch.tensor(z)), expected)


def test_draws_share_a_scale_within_a_group_and_not_between_groups():
    rng = np.random.default_rng(0)
    draws = PRIOR.draws(rng.normal(0, PRIOR.sd, (4000, 5)), rng) / PRIOR.sd
    assert stats.kstest(draws[:, 3], "cauchy").pvalue > 0.01
    correlations = stats.spearmanr(np.abs(draws)).statistic
    assert correlations[0, 2] > 0.3 and abs(correlations[0, 1]) < 0.05


def test_each_input_and_each_layer_has_a_group():
    assert Perceptron((2, 3, 1)).groups.tolist() == [0, 1] * 3 + [2] * 3 + [3] * 4


def test_the_mass_follows_the_scales_of_a_relevant_and_an_irrelevant_input():
    target, _ = random_target((2, 16, 1), ("gelu", 0.0), FixedNoise, rows=200, factor="learned")
    target = Target(target.model, target.x, 3 * np.sin(3 * target.x[:, 0]))
    chain = new_chain(target, Sampler("langevin", 0, 1, prior_mass=True), 0)
    relevant, irrelevant = chain.state.inverse_mass[:2]
    assert relevant == pytest.approx(irrelevant, rel=0.3)
    tune_langevin(chain, 20_000)
    assert chain.state.inverse_mass[0] > 5 * chain.state.inverse_mass[1]
