"""Where variational fits start, and which of them is kept."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_moons

from bnnexp.inference.methods.full import Dense, FullCovariance
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.registry import Method
from bnnexp.inference.rounds import best_of
from bnnexp.inference.settings import Budget, Training
from bnnexp.numerics.kernel.normals import normals
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.growing import can_grow, grown, with_one_layer
from bnnexp.numerics.model.likelihood import Bernoulli, FixedNoise, LearnedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target, outputs_of
from bnnexp.runner.unit import Unit, computed_here

X = np.linspace(-2, 2, 30)[:, None]


def model(sizes, activation="relu", likelihood=None):
    network = Perceptron(sizes, activation)
    return Model(network, likelihood or FixedNoise(0.1), GaussianPrior.by_layer(network, "fan_in", 2**0.5))


@given(st.integers(2, 5), st.integers(1, 6), st.integers(0, 2**32 - 1))
def test_a_grown_relu_network_is_the_shallow_ones_function_under_its_prior(depth, width, seed):
    deep = model((1, *[width] * depth, 1), likelihood=LearnedNoise())
    shallow, rng = with_one_layer(deep), np.random.default_rng(seed)
    assert shallow.prior.sd.tolist() == model((1, width, 1)).prior.sd.tolist()
    mean, sd = rng.normal(size=shallow.size).astype("f4"), rng.uniform(1, 2, shallow.size).astype("f4")
    means, sds = grown(deep, mean, sd, 0.01)
    np.testing.assert_allclose(
        outputs_of(deep.network, means, X), outputs_of(shallow.network, mean, X), atol=1e-5
    )
    assert means[-1] == mean[-1] and sds[sds > 0.5].tolist() == sd.tolist() and len(sds) == deep.size


@pytest.mark.parametrize(
    ("sizes", "activation", "grows"),
    [
        ((1, 3, 3, 1), "tanh", True),
        ((1, 3, 1), "relu", False),
        ((1, 3, 4, 1), "relu", False),
        ((1, 3, 3, 1), "sigmoid", False),
    ],
)
def test_only_equal_layers_that_hand_their_inputs_on_are_grown(sizes, activation, grows):
    assert can_grow(model(sizes, activation)) == grows


def test_the_third_restart_is_grown_and_counts_the_shallow_fit():
    def fitted(sizes):
        return Method("meanfield").fit(Target(model(sizes), X, X[:, 0]), Budget(training=Training(300, 3)), 0)

    deep, uneven = fitted((1, 3, 3, 1)), fitted((1, 3, 4, 1))
    assert deep.diagnostics["gradients"] - uneven.diagnostics["gradients"] == 20 + 100 * 16


def test_the_best_elbo_is_kept_at_the_cost_of_all_and_a_failed_fit_never_wins():
    fits = [Posterior(None, {}, {"elbo": elbo, "gradients": 10}) for elbo in (np.nan, -3.0, -5.0)]
    assert best_of(*fits).diagnostics == {"elbo": -3.0, "gradients": 30}


def given_draws(position):
    return {"draws": np.tile(np.array(position, "f4"), (2, 1, 1))}


@pytest.mark.parametrize("method", ["meanfield", "low_rank", "full"])
def test_a_start_from_draws_is_kept_only_if_its_elbo_is_higher(method):
    """In 30 steps no fit gets from a random start to a slope of 40, nor from one of −4,000."""
    linear = replace(model((1, 1)), prior=GaussianPrior(np.full(2, 100.0)))
    target, budget = Target(linear, X, 40 * X[:, 0]), Budget(training=Training(30))

    def fitted(slope):
        unit = Method(method).unit_with_draws(target, budget, 0, Unit(given_draws, (slope, 0.0), ""))
        return Posterior.load(linear, computed_here()(unit))

    near, far, usual = fitted(40.0), fitted(-4000.0), Method(method).fit(target, budget, 0)
    assert near.arrays["mean"][0] == pytest.approx(40, abs=0.2) and near.diagnostics["draws_gain"] > 0
    assert far.diagnostics["elbo"] == usual.diagnostics["elbo"] and far.diagnostics["draws_gain"] < 0


@pytest.mark.parametrize("switched_off", [True, False])
def test_a_full_covariance_recovers_from_a_start_whose_units_are_dead(switched_off):
    """A ReLU that is off at every row has no gradient, so only the second start can fit the slope."""
    target = Target(model((1, 2, 1)), X, np.abs(X[:, 0]))
    dead = np.array([[[0, 0, -9, -9, 0, 0, 1], [0.01] * 7]], "f4")
    diagonal = Posterior(target.model, {"restarts": dead}, {"elbo": -np.inf, "gradients": 0})
    [fit] = FullCovariance(target, Training(300, 1 if switched_off else 2)).fit_after([0], [diagonal])
    assert (np.abs(fit.outputs(X).mean(0)[:, 0] - target.y).mean() > 0.4) == switched_off


@pytest.mark.slow
def test_a_large_full_covariance_does_not_end_below_the_mean_field_that_it_includes():
    """At the usual rate, which `Dense` keeps, it does."""
    x, y = make_moons(100, noise=0.1, random_state=0)
    network = Perceptron((2, 120, 1))
    target = Target(Model(network, Bernoulli(), GaussianPrior.by_layer(network, "unit")), x, y.astype(float))
    budget = Budget(training=Training(1200))
    diagonal = Method("meanfield").fit(target, budget, 0)
    gentle, usual = (
        kind(target, budget.training).fit_after([0], [diagonal])[0] for kind in (FullCovariance, Dense)
    )
    assert usual.diagnostics["elbo"] < diagonal.diagnostics["elbo"] < gentle.diagnostics["elbo"]


def test_no_round_trains_on_the_noise_of_another_round_or_of_an_elbo(monkeypatch):
    streams = {"batches": [], "fit": []}
    for module, seen in streams.items():

        def spy(rng, *shape, seen=seen):
            seen.append(rng.bit_generator.state["state"]["state"])
            return normals(rng, *shape)

        monkeypatch.setattr(f"bnnexp.numerics.variational.{module}.normals", spy)
    target = Target(model((1, 2, 1)), X, np.sin(X[:, 0]))
    Method("meanfield").fit(target, Budget(training=Training(90, restarts=1)), 0)
    training, elbos = streams.values()
    assert len(set(training)) == len(training) >= 2 and elbos and not set(training) & set(elbos)
