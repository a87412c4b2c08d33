import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from bnnexp.numerics import gauss_newton
from bnnexp.numerics.gauss_newton import local_kl
from bnnexp.numerics.gaussian import meanfield_kl
from bnnexp.numerics.mlp import forward
from bnnexp.numerics.model import Architecture, Model, Problem, WeightPrior


@pytest.mark.parametrize("rows", [3, 40])
@pytest.mark.parametrize("noise", [0.3, None])
def test_it_is_the_exact_posteriors_kl_on_linear_regression(rows, noise, monkeypatch):
    monkeypatch.setattr(gauss_newton, "JACOBIAN_CELLS", 50)
    rng = np.random.default_rng(0)
    x, sd = rng.normal(size=(rows, 5)) @ rng.normal(size=(5, 5)) + 1, rng.uniform(0.5, 2, 6)
    design = np.column_stack([x, np.ones(rows)])
    posterior = np.linalg.inv(design.T @ design / 0.3**2 + np.diag(sd**-2))
    model = Model(Architecture((5, 1)), "gaussian", WeightPrior(sd), noise)
    draw = np.append(rng.normal(size=6), np.log(0.3))[: model.size]
    assert local_kl(Problem(model, x, np.zeros(rows)), draw) == pytest.approx(
        meanfield_kl(posterior), rel=1e-9
    )


@pytest.mark.parametrize("rows", [4, 30])
@pytest.mark.parametrize(("likelihood", "outputs"), [("bernoulli", 1), ("categorical", 3)])
def test_a_deep_networks_curvature_is_autograds(likelihood, outputs, rows):
    rng, architecture = np.random.default_rng(0), Architecture((2, 4, 3, outputs), "leaky", 0.3)
    model = Model(architecture, likelihood, WeightPrior.by_layer(architecture, "fan_in"))
    draw, x = torch.tensor(rng.normal(size=model.size)), torch.tensor(rng.normal(size=(rows, 2)))

    def logits(weights):
        return forward(architecture, weights, x).flatten()

    def loss(z):
        if outputs == 1:
            return binary_cross_entropy_with_logits(z, torch.ones_like(z), reduction="sum")
        return cross_entropy(z.reshape(rows, -1), torch.zeros(rows, dtype=torch.long), reduction="sum")

    jacobian = torch.autograd.functional.jacobian(logits, draw)
    precision = (jacobian.T @ torch.autograd.functional.hessian(loss, logits(draw)) @ jacobian).numpy()
    expected = meanfield_kl(np.linalg.inv(precision + np.diag(model.prior.sd**-2)))
    assert local_kl(Problem(model, x.numpy(), np.zeros(rows)), draw.numpy()) == pytest.approx(
        expected, rel=1e-8
    )
