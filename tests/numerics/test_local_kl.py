import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from bnnexp.numerics import gauss_newton
from bnnexp.numerics.gauss_newton import local_kl
from bnnexp.numerics.gaussian import meanfield_kl
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Bernoulli, Categorical, FixedNoise, LearnedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target


@pytest.mark.parametrize("rows", [3, 40])
@pytest.mark.parametrize("likelihood", [FixedNoise(0.3), LearnedNoise()])
def test_it_is_the_exact_posteriors_kl_on_linear_regression(rows, likelihood, monkeypatch):
    monkeypatch.setattr(gauss_newton, "JACOBIAN_CELLS", 50)
    rng = np.random.default_rng(0)
    x, sd = rng.normal(size=(rows, 5)) @ rng.normal(size=(5, 5)) + 1, rng.uniform(0.5, 2, 6)
    design = np.column_stack([x, np.ones(rows)])
    posterior = np.linalg.inv(design.T @ design / 0.3**2 + np.diag(sd**-2))
    model = Model(Perceptron((5, 1)), likelihood, GaussianPrior(sd))
    draw = np.append(rng.normal(size=6), np.log(0.3))[: model.size]
    assert local_kl(Target(model, x, np.zeros(rows)), draw) == pytest.approx(
        meanfield_kl(posterior), rel=1e-9
    )


@pytest.mark.parametrize("rows", [4, 30])
@pytest.mark.parametrize(("likelihood", "outputs"), [(Bernoulli(), 1), (Categorical(3), 3)])
def test_a_deep_networks_curvature_is_autograds(likelihood, outputs, rows):
    rng, architecture = np.random.default_rng(0), Perceptron((2, 4, 3, outputs), "leaky", 0.3)
    model = Model(architecture, likelihood, GaussianPrior.by_layer(architecture, "fan_in"))
    draw, x = torch.tensor(rng.normal(size=model.size)), torch.tensor(rng.normal(size=(rows, 2)))

    def logits(weights):
        return architecture.forward(weights, x).flatten()

    def loss(z):
        if outputs == 1:
            return binary_cross_entropy_with_logits(z, torch.ones_like(z), reduction="sum")
        return cross_entropy(z.reshape(rows, -1), torch.zeros(rows, dtype=torch.long), reduction="sum")

    jacobian = torch.autograd.functional.jacobian(logits, draw)
    precision = (jacobian.T @ torch.autograd.functional.hessian(loss, logits(draw)) @ jacobian).numpy()
    expected = meanfield_kl(np.linalg.inv(precision + np.diag(model.prior.sd**-2)))
    assert local_kl(Target(model, x.numpy(), np.zeros(rows)), draw.numpy()) == pytest.approx(
        expected, rel=1e-8
    )
