"""The mixture against scipy's Student's t, and against samples of what it describes."""

import numpy as np
import pytest
import torch
from scipy import stats

from bnnexp.numerics.kernel.minibatches import CompiledMinibatches
from bnnexp.numerics.likelihoods.mixture import FREEDOM, MixtureNoise
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.link import Link
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target.autograd import AutogradMinibatches

RNG = np.random.default_rng(0)
OUTPUTS = torch.tensor(RNG.normal(0, 0.3, (20, 1, 8)) + np.array([0, 6, -3, -3, -2, -1, 1, 0]))
OWN = torch.tensor(RNG.normal(-1, 0.1, (20, 1)))
CASES = {
    "open": MixtureNoise(0.01, Link(2.0, 3.0)),
    "bounded": MixtureNoise(0.01, Link(2.0, 3.0), 1.5, 8.0),
    "log-like": MixtureNoise(0.01, Link(-1.0, 0.8, knee=5.0, shift=1.0), 0.0),
}


def students(likelihood):
    """The weights (draws, components), and the latent distributions."""
    log_weights, centres, scales = (part[..., 0].numpy() for part in likelihood.components(OUTPUTS, OWN))
    return np.exp(log_weights), stats.t(FREEDOM, centres, scales)


def test_it_has_students_density_between_the_bounds_its_tails_on_them_and_nothing_beyond():
    weights, each = students(CASES["bounded"])
    y = torch.tensor([1.4, 1.5, 4.0, 8.0, 8.1], dtype=torch.float64)
    found = CASES["bounded"].log_density(OUTPUTS.expand(-1, 5, -1), OWN, y).exp()
    expected = 0, each.cdf(-0.5 / 3), each.pdf(2 / 3) / 3, each.sf(2), 0
    np.testing.assert_allclose(found.T, [(weights * own).sum(1) for own in expected], rtol=1e-9)
    assert CASES["bounded"].has_probability(y).tolist() == [False, True, False, True, False]


@pytest.mark.parametrize("likelihood", CASES.values(), ids=list(CASES))
def test_the_moments_and_quantiles_are_those_of_its_samples(likelihood):
    (weights, each), levels = students(likelihood), np.array([0.02, 0.3, 0.5, 0.8, 0.95])
    latent = torch.tensor(each.rvs((10_000, 20, 3), random_state=0))
    y = likelihood.link.value(latent).clamp(*likelihood.bounds).numpy()
    weights = np.broadcast_to(weights, y.shape)
    mean = np.average(y, weights=weights)
    sd = np.sqrt(np.average((y - mean) ** 2, weights=weights))
    found = likelihood.predictive(OUTPUTS, OWN, np.array([3.0]), levels.tolist())
    assert (found.mean.item(), found.sd.item()) == pytest.approx((mean, sd), abs=0.015 * sd)
    assert found.cdf.item() == pytest.approx(np.average(y < 3, weights=weights), abs=0.003)
    for level, quantile in zip(levels, found.quantiles[0], strict=True):
        below, up_to = (np.average(side, weights=weights) for side in (y < quantile, y <= quantile))
        assert below - 0.003 < level < up_to + 0.003


def test_the_curvature_is_the_variance_of_the_score_where_the_components_lie_apart():
    likelihood, own = MixtureNoise(0.02), torch.zeros(1).double()
    row = torch.tensor([[0.0, 30, -30, -3, -4, -3.5, 1.5, 1]], dtype=torch.float64)
    y = torch.linspace(-50, 50, 20_001, dtype=torch.float64)
    outputs = row.expand(len(y), -1).clone().requires_grad_()
    log_density = likelihood.log_density(outputs, own, y)
    [scores] = torch.autograd.grad(log_density.sum(), outputs)
    weighted = log_density.detach().exp()[:, None, None] * scores[:, :, None] * scores[:, None]
    [root] = likelihood.fisher_root(row, own)
    torch.testing.assert_close(root.T @ root, torch.trapezoid(weighted, y, dim=0), rtol=1e-4, atol=1e-5)


def test_a_minibatch_is_censored_even_if_the_first_rows_lie_on_no_bound():
    network, likelihood = Perceptron((1, 8), "relu"), MixtureNoise(0.05, Link(), 0.0)
    model = Model(network, likelihood, GaussianPrior.by_layer(network, "unit"))
    x, y, chosen = np.linspace(-1, 1, 4)[:, None], np.array([1.0, 2, 0, 0]), np.array([[2, 3]])
    z = torch.full((1, 1, model.size), 0.1)
    found, expected = (kind(model, x, y)(z, chosen) for kind in (CompiledMinibatches, AutogradMinibatches))
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4, check_dtype=False)
