from dataclasses import replace

import numpy as np
import pytest
import torch
from models import model_of
from scipy import stats

from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Categorical, FixedNoise, LearnedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target
from bnnexp.numerics.variational.batches import Batches
from bnnexp.numerics.variational.schedule import Family, Schedule
from bnnexp.numerics.variational.trainer import train

NOISE = 0.3
THOROUGH = Schedule(100, rate=2e-2, decays=True, passes=30, samples=16, beta2=0.99)


def exact_posterior(design, y):
    """Mean, precision and log evidence of linear regression under a unit prior."""
    precision = design.T @ design / NOISE**2 + np.eye(design.shape[1])
    mean = np.linalg.solve(precision, design.T @ y / NOISE**2)
    joint = stats.norm.logpdf(y, design @ mean, NOISE).sum() + stats.norm.logpdf(mean).sum()
    return mean, precision, joint - np.linalg.slogdet(precision / (2 * np.pi))[1] / 2


@pytest.fixture(scope="module")
def regression():
    """1,000 rows whose features are correlated at 0.99."""
    rng = np.random.default_rng(0)
    x = rng.multivariate_normal(np.zeros(4), 0.99 + 0.01 * np.eye(4), 1000)
    y = x @ rng.normal(size=4) + NOISE * rng.normal(size=1000)
    return Target(model_of(Perceptron((4, 1)), FixedNoise(NOISE), (1.0,)), x, y)


@pytest.fixture(scope="module")
def independent():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    y = x @ [1, -0.5] + 0.6 * rng.normal(size=200)
    return Target(model_of(Perceptron((2, 1)), LearnedNoise(), (1.0,)), x, y)


@pytest.fixture(scope="module")
def classes():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 2))
    return Target(model_of(Perceptron((2, 3, 3), "tanh"), Categorical(3), (1.0, 1.0)), x, (x > 0).sum(1))


def with_bias(x):
    return np.column_stack([x, np.ones(len(x))])


def test_full_covariance_finds_the_exact_posterior_and_evidence(regression):
    mean, precision, evidence = exact_posterior(with_bias(regression.x), regression.y)
    fit = train(regression, Family("full"), THOROUGH, [0])
    error = fit.means[0] - mean
    assert error @ precision @ error < 0.02
    assert np.linalg.eigvals(fit.scales[0] @ fit.scales[0].T @ precision) ** 0.5 == pytest.approx(1, abs=0.06)
    assert fit.elbo(4000, 0)[0] == pytest.approx(evidence, abs=0.15)
    assert fit.trace[0, -5:].mean() == pytest.approx(evidence, abs=0.2)


def test_meanfield_finds_the_exact_mean_and_the_conditional_variances(regression):
    mean, precision, _ = exact_posterior(with_bias(regression.x), regression.y)
    fit = train(regression, Family("meanfield"), THOROUGH, [0])
    error = fit.means[0] - mean
    assert error @ precision @ error < 0.05
    assert fit.scales[0] == pytest.approx(np.diag(precision) ** -0.5, rel=0.04)


def test_minibatches_under_a_factored_prior_find_each_data_sets_own_posterior():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(2, 12, 3)), rng.normal(size=(2, 12))
    shift, factor = rng.normal(size=4), rng.normal(size=(4, 2)) / 2
    target = Target(Model(Perceptron((3, 1)), FixedNoise(NOISE), GaussianPrior.factored(shift, factor)), x, y)
    fit = train(target, Family("full"), replace(THOROUGH, batch=6, passes=8), [0, 1])
    for own_x, own_y, draws, elbo in zip(x, y, fit.sample(20_000, 0), fit.elbo(4000, 0), strict=True):
        mean, precision, evidence = exact_posterior(
            with_bias(own_x) @ factor, own_y - with_bias(own_x) @ shift
        )
        sd = np.sqrt(np.diag(factor @ np.linalg.solve(precision, factor.T)))
        assert (draws.mean(0) - shift - factor @ mean) / sd == pytest.approx(0, abs=0.15)
        assert draws.std(0) == pytest.approx(sd, rel=0.06)
        assert elbo == pytest.approx(evidence, abs=0.1)


def test_noise_is_learned(independent):
    fit = train(independent, Family("meanfield"), replace(THOROUGH, passes=8, samples=4), [0])
    squares = np.linalg.lstsq(with_bias(independent.x), independent.y)[1]
    assert np.exp(fit.means[0, -1]) == pytest.approx(np.sqrt(squares[0] / (200 - 3)), rel=0.02)


def test_epochs_on_the_means_alone_find_least_squares_and_leave_the_scales(independent):
    fit = train(independent, Family("meanfield"), Schedule(0, rate=2e-2, mean_epochs=400), [0], scales=0.05)
    solution = np.linalg.lstsq(with_bias(independent.x), independent.y)[0]
    assert fit.means[0, :-1] == pytest.approx(solution, abs=2e-3)
    assert fit.scales == pytest.approx(0.05)


@pytest.mark.parametrize("covariance", ["meanfield", "layerwise", "full"])
def test_a_seed_in_a_batch_equals_that_seed_alone(classes, covariance):
    family, schedule = (
        Family(covariance),
        Schedule(600, rate=2e-2, batch=16, samples=2, patience=5, amsgrad=True),
    )
    together = train(classes, family, schedule, [5, 6, 7, 8])
    assert len(set(together.epochs)) > 2
    for index, seed in enumerate(together.seeds):
        alone = train(classes, family, schedule, [seed])
        assert alone.epochs[0] == together.epochs[index] == np.nanargmax(alone.trace[0]) + 1 + 5
        np.testing.assert_allclose(alone.trace[0], together.trace[index], rtol=1e-4)
        torch.testing.assert_close(alone.sample(3, 0)[0], together.sample(3, 0)[index], rtol=0, atol=1e-4)


@pytest.mark.parametrize("covariance", ["meanfield", "layerwise", "full"])
@pytest.mark.parametrize("name", ["classes", "independent"])
def test_the_path_that_a_gpu_takes_gives_the_kernels_fit(request, monkeypatch, name, covariance):
    schedule = Schedule(10, rate=1e-2, batch=16, samples=2, mean_epochs=2)
    arguments = request.getfixturevalue(name), Family(covariance), schedule, [0, 1]
    by_kernel = train(*arguments)
    monkeypatch.setattr("bnnexp.numerics.target.supports", lambda model: False)
    by_torch = train(*arguments)
    assert not np.array_equal(by_torch.trace, by_kernel.trace)
    np.testing.assert_allclose(by_torch.trace, by_kernel.trace, rtol=1e-4)
    np.testing.assert_allclose(by_torch.sample(3, 0), by_kernel.sample(3, 0), atol=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("covariance", ["meanfield", "layerwise", "full"])
def test_a_gpu_gives_the_kernels_fit(classes, covariance):
    schedule = Schedule(40, rate=1e-2, batch=16, samples=2, patience=3, mean_epochs=2, amsgrad=True)
    on_cpu, on_gpu = (train(classes, Family(covariance), schedule, [0, 1], device=d) for d in ("cpu", "cuda"))
    np.testing.assert_allclose(on_gpu.trace, on_cpu.trace, rtol=1e-4)


def test_every_pass_holds_each_of_a_fits_rows_once(independent):
    x, y = np.stack([independent.x, -independent.x]), np.stack([independent.y] * 2)
    batches = Batches(Target(independent.model, x, y), [0, 1], 1, "cpu")
    z = torch.ones(2, 1, independent.model.size)
    whole = batches.log_likelihood(z)[0]
    seen = torch.stack([batches.log_likelihood(z)[0] for _ in batches.passes(100, 64)]).view(100, 4, 2)
    torch.testing.assert_close(seen.sum(1), whole.T.expand(100, 2), rtol=1e-6, atol=0)
    assert len(seen[:, 0].unique()) == 200


@pytest.mark.parametrize("covariance", ["layerwise", "full"])
def test_a_nan_seed_is_a_failure_that_touches_no_other(classes, covariance):
    means = np.random.default_rng(0).normal(size=(3, classes.model.size))
    means[1, 0] = np.nan
    family, schedule = Family(covariance), Schedule(10, batch=16, samples=2)
    fit = train(classes, family, schedule, [0, 1, 2], means=means)
    others = train(classes, family, schedule, [0, 2], means=means[::2])
    assert fit.failed.tolist() == np.isnan(fit.elbo(5, 0)).tolist() == [False, True, False]
    torch.testing.assert_close(fit.means[::2], others.means)


def test_training_leaves_the_global_generator_and_the_given_means_alone(classes):
    state, means = torch.get_rng_state(), np.ones(classes.model.size, dtype=np.float32)
    train(classes, Family("full"), Schedule(2, batch=16, samples=2, mean_epochs=1), [0], means=means).sample(
        2, 0
    )
    assert torch.equal(state, torch.get_rng_state())
    assert (means == 1).all()
