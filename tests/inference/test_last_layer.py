import re

import numpy as np
import pytest
import torch
from models import random_target
from torch import nn

from bnnexp.fitting.networks import network_of
from bnnexp.inference.predictive import predict
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Budget, Training
from bnnexp.numerics.last_layer import ends_linearly, last_layer_of
from bnnexp.numerics.model.likelihood import Categorical, FixedNoise
from bnnexp.numerics.target import outputs_of


def test_it_is_bayesian_linear_regression_on_the_last_hidden_units():
    target = random_target((3, 5, 4, 1), ("tanh", 0.0), FixedNoise, rows=40)[0]
    posterior = Method("laplace_last_layer").fit(target, Budget(training=Training(900)), 0)
    draws = posterior.arrays["draws"]
    assert not np.ptp(draws[:, :-5], axis=0).any()
    hidden = torch.tensor(target.x)
    for matrix, bias in target.model.network.unflatten(torch.tensor(draws[0]).double())[:-1]:
        hidden = (hidden @ matrix.T + bias).tanh()
    design = np.column_stack([hidden, np.ones(40)])
    covariance = np.linalg.inv(design.T @ design / 0.3**2 + 4 * np.eye(5))
    found = predict(posterior, target.x)
    assert found.mean[:, 0] == pytest.approx(design @ covariance @ design.T @ target.y / 0.3**2, abs=0.01)
    assert found.epistemic_sd == pytest.approx(np.sqrt(np.diag(design @ covariance @ design.T)), rel=0.05)


@pytest.mark.parametrize("sizes", [(4, 3), (4, 7, 3), (4, 5, 2, 3)], ids=str)
def test_the_last_layer_alone_gives_the_networks_outputs(sizes):
    target, position = random_target(sizes, likelihood=Categorical, factor="learned")
    last = last_layer_of(target, position)
    found = outputs_of(last.model.network, position[-last.size :], last.x)
    np.testing.assert_allclose(found, outputs_of(target.model.network, position, target.x), atol=1e-5)


@pytest.mark.parametrize(
    ("ending", "linear"),
    [
        (lambda: [nn.Linear(4, 3)], True),
        (lambda: [nn.Linear(4, 3), nn.LogSoftmax(1)], False),
        (lambda: [nn.Linear(4, 3, bias=False)], False),
        (lambda: [nn.Linear(4, 3), nn.LayerNorm(3)], False),
    ],
)
def test_a_module_must_end_in_a_linear_layer(ending, linear):
    x, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 3
    network = network_of(
        lambda *_: nn.Sequential(nn.Linear(2, 4), nn.SiLU(), *ending()), Categorical(3), x, y
    )
    assert ends_linearly(network, x) == linear


@pytest.mark.parametrize(
    ("name", "sizes", "suited", "words"),
    [
        ("full", (49, 98, 1), "full", ""),
        ("full", (49, 99, 1), None, "5,000.*5,050"),
        ("laplace", (49, 99, 1), "laplace_last_layer", "laplace_last_layer"),
        ("laplace", (10_000, 1), None, "last layer.*10,000"),
        ("low_rank", (10_000, 25, 1), "low_rank", ""),
    ],
)
def test_each_method_has_its_own_limit(name, sizes, suited, words):
    method, why = Method(name).suited_to(random_target(sizes, rows=3)[0])
    assert (method and method.name) == suited and re.search(words, why) and bool(why) == bool(words)
