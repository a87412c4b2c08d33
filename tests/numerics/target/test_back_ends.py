"""The compiled kernel against autograd, which tests/numerics/model/ holds to torch's distributions."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from models import EVERY_ACTIVATION, EVERY_LIKELIHOOD, assert_same_density, model_of, random_target

from bnnexp.numerics.kernel.minibatches import CompiledMinibatches
from bnnexp.numerics.model.likelihood import Bernoulli, Categorical, LearnedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.seeds import digest
from bnnexp.numerics.target import Target, autograd, outputs_of
from bnnexp.numerics.target.autograd import AutogradDensity, AutogradMinibatches, as_tensor


def assert_same_minibatches(target, z, chosen):
    compiled = target.minibatches()
    reference = AutogradMinibatches(target.model, target.x.reshape(-1, target.x.shape[-1]), target.y.ravel())
    assert isinstance(compiled, CompiledMinibatches)
    for found, expected in zip(compiled(as_tensor(z), chosen), reference(as_tensor(z), chosen), strict=True):
        torch.testing.assert_close(found.float(), expected, rtol=0, atol=2e-5 * expected.abs().max())


@pytest.mark.parametrize("factor", [None, "diagonal", "learned", 3])
@pytest.mark.parametrize("likelihood", EVERY_LIKELIHOOD)
@pytest.mark.parametrize("activation", EVERY_ACTIVATION, ids=str)
def test_both_back_ends_agree_on_every_model_that_the_kernel_supports(activation, likelihood, factor):
    for sizes in (2, 3), (2, 11, 1), (3, 7, 5, 3):
        target, position = random_target(sizes, activation, likelihood, factor=factor)
        assert_same_density(replace(target, temperature=2.5), position)
        z = position * np.linspace(0.5, 1, 6).reshape(2, 3, 1)
        assert_same_minibatches(target, z, np.array([[6, 0, 3, 3], [49, 1, 2, 8]]))
        network, weights = target.model.network, target.model.weights(position)
        expected = network.forward(torch.tensor(weights[: network.size]), torch.tensor(target.x))
        np.testing.assert_allclose(outputs_of(network, weights, target.x), expected, atol=2e-5, rtol=1e-5)


def test_a_subclass_of_what_the_kernel_knows_goes_to_autograd():
    @dataclass(frozen=True)
    class Halved(Bernoulli):
        def log_probabilities(self, outputs):
            return super().log_probabilities(outputs / 2)

    target, _ = random_target((2, 3, 1))
    other = replace(target, model=replace(target.model, likelihood=Halved()))
    assert isinstance(other.density(), AutogradDensity) and not isinstance(target.density(), AutogradDensity)
    assert digest(other) != digest(target)


def test_a_minibatch_of_a_table_wider_than_a_vector_has_the_chosen_rows():
    (target, _), rng = random_target((37, 19), likelihood=Categorical, rows=90), np.random.default_rng(0)
    assert_same_minibatches(target, rng.normal(size=(2, 1, target.size)) / 6, rng.integers(90, size=(2, 35)))


@pytest.mark.parametrize("rows", [1, 17, 1300])
def test_each_fit_sees_its_own_rows_of_its_own_data_in_any_number_of_tiles_and_chunks(rows, monkeypatch):
    monkeypatch.setattr(autograd, "CHUNK_PRODUCTS", 1)
    model, rng = model_of(Perceptron((2, 3, 4)), Categorical(4), (1.0, 1.0)), np.random.default_rng(0)
    target = Target(model, rng.normal(size=(3, 1500, 2)), rng.integers(4, size=(3, 1500)))
    z, minibatches = rng.normal(size=(3, 2, model.size)), target.minibatches()
    for _ in range(2):
        own = rng.integers(1500, size=(3, rows))
        chosen = own + 1500 * np.arange(3)[:, None]
        assert_same_minibatches(target, z, chosen)
        alone = target.of_fits(2).minibatches()(as_tensor(z[2:]), own[2:])[0]
        torch.testing.assert_close(minibatches(as_tensor(z), chosen)[0][2:], alone)


@pytest.mark.parametrize(
    ("size", "row", "error"), [(3, 0, ValueError), (4, 5, IndexError), (4, -1, IndexError)]
)
def test_a_wrong_size_or_row_never_reaches_the_kernel(size, row, error):
    minibatches = random_target((2, 1), likelihood=LearnedNoise, rows=5)[0].minibatches()
    with pytest.raises(error):
        minibatches(torch.zeros(1, 1, size), np.array([[row]]))


@pytest.mark.parametrize("back_end", [CompiledMinibatches, AutogradMinibatches])
def test_a_saturated_logit_keeps_its_exact_log_likelihood(back_end):
    model = model_of(Perceptron((1, 1)), Bernoulli(), (1.0,))
    minibatches = back_end(model, np.array([[1.0], [1.0], [-1.0]]), np.array([0, 1, 1]))
    values, _ = minibatches(torch.tensor([200.0, 0.0]).expand(3, 1, 2), np.arange(3)[:, None])
    assert values[:, 0].tolist() == pytest.approx([-200, 0, -200], abs=1e-6)
