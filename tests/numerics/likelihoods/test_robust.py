"""The robust likelihood against scipy's Student's t and against integrals of its own density."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

from bnnexp.numerics.likelihoods.robust.hurdle import Hurdle
from bnnexp.numerics.likelihoods.robust.student import NOISE_CAP, StudentNoise
from bnnexp.numerics.model.link import Link
from bnnexp.numerics.model.quantiles import mixture_quantile

RNG = np.random.default_rng(0)
OUTPUTS, OWN = torch.tensor(RNG.normal(0, 0.5, (20, 1, 2))), torch.tensor(RNG.normal(1, 1, (20, 1)))
LINKS = [Link(2.0, 3.0), Link(-2.0, 0.8, knee=5.0, shift=0.0, nonnegative=True)]


def test_the_density_is_students_t_with_a_scale_between_the_floor_and_the_cap():
    likelihood, own, y = (
        StudentNoise(0.1, Link(2.0, 3.0)),
        torch.tensor([0.0]).double(),
        np.array([-4.0, 2, 30]),
    )
    for output, scale in (-40.0, 0.1), (1 + np.log(NOISE_CAP), 0.1 + NOISE_CAP / 2), (1e30, 0.1 + NOISE_CAP):
        found = likelihood.log_density(
            torch.tensor([[0.5, output]] * 3, dtype=torch.float64), own, torch.tensor(y)
        )
        np.testing.assert_allclose(found, stats.t.logpdf(y, 4, 2 + 3 * 0.5, 3 * scale))


@pytest.mark.parametrize("link", LINKS, ids=["linear", "log-like"])
def test_the_moments_and_quantiles_are_those_of_the_density(link):
    likelihood = StudentNoise(0.05, link)
    y = np.geomspace(1e-40, 1e6, 40_001) if link.knee else 2 + np.sinh(np.linspace(-14, 14, 40_001))
    density = (
        likelihood.log_density(OUTPUTS.expand(-1, len(y), -1), OWN, torch.tensor(y)).exp().mean(0).numpy()
    )
    below, mean = integrate.cumulative_trapezoid(density, y, initial=0), np.trapezoid(density * y, y)
    found = likelihood.predictive(OUTPUTS, OWN, np.array([1.0]), [0.01, 0.5, 0.95])
    assert below[-1] == pytest.approx(1, abs=1e-4) and found.mean.item() == pytest.approx(mean, rel=2e-3)
    assert found.sd.item() == pytest.approx(np.sqrt(np.trapezoid(density * (y - mean) ** 2, y)), rel=0.01)
    np.testing.assert_allclose(np.interp(found.quantiles[0], y, below), [0.01, 0.5, 0.95], rtol=0.01)
    assert found.cdf == pytest.approx(np.interp(1.0, y, below), abs=1e-4)


def test_a_target_that_stops_at_zero_has_the_mean_of_its_positive_part():
    likelihood, outputs = StudentNoise(0.05, Link(nonnegative=True)), torch.tensor([[[0.2, 1 + np.log(4.0)]]])
    found = likelihood.predictive(outputs, torch.zeros(1, 1).double(), None, [0.05])
    assert found.mean.item() == pytest.approx(stats.t(4, 0.2, 2.05).expect(lambda y: y, lb=0), rel=0.03)
    assert found.quantiles.item() == 0


def test_the_curvature_is_the_variance_of_the_score():
    likelihood, y = StudentNoise(0.05), torch.linspace(-9, 9, 20_001).double().sinh()
    outputs = OUTPUTS[0].expand(len(y), -1).clone().requires_grad_()
    log_density = likelihood.log_density(outputs, OWN[0], y)
    [scores] = torch.autograd.grad(log_density.sum(), outputs)
    weighted = log_density.detach().exp()[:, None, None] * scores[:, :, None] * scores[:, None]
    [root] = likelihood.fisher_root(OUTPUTS[0], OWN[0])
    torch.testing.assert_close(root.T @ root, torch.trapezoid(weighted, y, dim=0), rtol=1e-4, atol=1e-6)


@given(st.integers(0, 999), st.sampled_from([1e-4, 0.05, 0.5, 0.9]), st.sampled_from([0.0, 0.3, 30.0]))
def test_a_quantile_of_students_is_the_root_of_their_distribution_function(seed, level, apart):
    rng = np.random.default_rng(seed)
    centres, scales = rng.normal(0, apart, (9, 1)), rng.lognormal(0, 1, (9, 1))
    each = stats.t(freedom := 3 + rng.lognormal(1, 2, (9, 1)), centres, scales)
    [found] = mixture_quantile(centres.astype(np.float32), scales.astype(np.float32), level, freedom)
    root = optimize.brentq(lambda y: each.cdf(y).mean() - level, -1e5, 1e5)
    assert found == pytest.approx(root, abs=1e-3) or each.cdf(found).mean() == pytest.approx(
        level, rel=0.01 if level > 0.01 else 0.1
    )


@pytest.mark.parametrize(
    ("y", "log_like", "nonnegative"),
    [
        (RNG.lognormal(0, 1, 300), True, True),
        (RNG.uniform(-1, 1, 300).clip(min=0), False, True),
        (RNG.normal(10, 1, 300), False, False),
        (np.append(RNG.normal(10, 1, 300), 99999), False, False),
        (RNG.lognormal(0, 1, 300) - 1, False, False),
    ],
    ids=["skewed", "often zero", "symmetric", "one slip", "of either sign"],
)
def test_the_scale_suits_the_target(y, log_like, nonnegative):
    link = Hurdle.fit(y).link
    assert (link.knee > 0, link.nonnegative) == (log_like, nonnegative)
    np.testing.assert_allclose(link.value(link.latent(torch.tensor(y))[0]), y, atol=1e-7)


def test_the_floor_is_the_error_of_rounding():
    likelihood = StudentNoise.fit(RNG.normal(0, 3, 500).round())
    assert likelihood.floor * likelihood.link.scale == pytest.approx(12**-0.5)


@pytest.mark.parametrize("logit", [-4.0, 0.5, 6.0])
def test_a_hurdle_is_a_point_mass_beside_students_t(logit):
    likelihood, own = Hurdle(0.05, Link(2.0, 3.0), common=1.5), torch.tensor([[2.0]]).double()
    outputs = torch.tensor([[[0.5, 1 + np.log(NOISE_CAP), logit]] * 2], dtype=torch.float64)
    others, chance, rng = (
        stats.t(3 + np.exp(2), 3.5, 3 * 2.05),
        1 / (1 + np.exp(-logit)),
        np.random.default_rng(0),
    )
    density = likelihood.log_density(outputs, own, torch.tensor([1.5, 4.0]).double()).exp()
    np.testing.assert_allclose(density[0], [1 - chance, chance * others.pdf(4)])
    draws = np.where(rng.random(10**6) < chance, others.rvs(10**6, random_state=rng), 1.5)
    found = likelihood.predictive(outputs, own, np.array([4.0, -2.0]), levels := [0.002, 0.05, 0.5, 0.95])
    np.testing.assert_allclose([found.mean[0, 0], found.sd[0, 0]], [draws.mean(), draws.std()], rtol=0.02)
    np.testing.assert_allclose(found.quantiles[0], np.quantile(draws, levels), atol=0.2)
    np.testing.assert_allclose(found.cdf, [(draws < 4).mean(), (draws < -2).mean()], atol=0.002)
