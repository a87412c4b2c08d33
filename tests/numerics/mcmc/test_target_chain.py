import dataclasses
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from models import log_density, model_of
from scipy import stats
from scipy.special import expit

from bnnexp.numerics.mcmc import adaptation, transitions
from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.diagnostics import chain_warnings, diagnose
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import new_chain, run_chain
from bnnexp.numerics.model.likelihood import Bernoulli, FixedNoise, LearnedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target, outputs_of

NUTS = Sampler("nuts", warmup=300, draws=4000)
JITTERED = Sampler("hmc", warmup=300, draws=4000, steps=20, jitter=0.5)
FROM_LANGEVIN = dataclasses.replace(
    NUTS, prior_mass=True, langevin_start=2000, target_acceptance=0.7, duration=np.pi / 2
)
SAMPLERS = {
    "nuts": NUTS,
    "from_langevin": FROM_LANGEVIN,
    "hmc": JITTERED,
    "hmc_mass": dataclasses.replace(JITTERED, adapt_mass=True),
}
LINE = model_of(Perceptron((3, 1)), FixedNoise(0.5), (2.0,))
SMALL = model_of(Perceptron((2, 4, 1), "tanh"), Bernoulli(), (1.0, 1.0))


def regression(rows=40):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 3)) @ [[1, 0.9, 0], [0, 0.4, 0], [0, 0, 3]]
    return x, x @ [1.0, -1.0, 0.5] + 0.3 + 0.5 * rng.normal(size=rows)


def classes(rows=30):
    x = np.random.default_rng(0).normal(size=(rows, 2))
    return x, x[:, 0] * x[:, 1] > 0


def assert_gaussian(draws, mean, covariance):
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), (draws - mean).T)
    np.testing.assert_allclose(whitened.mean(axis=1), 0, atol=0.1)
    np.testing.assert_allclose(np.cov(whitened), np.eye(len(mean)), atol=0.12)


@pytest.mark.parametrize("temperature", [1.0, 5.0])
@pytest.mark.parametrize("name", SAMPLERS)
def test_linear_regression_gives_the_exact_posterior(name, temperature):
    x, y = regression()
    design = np.column_stack([x, np.ones(len(x))])
    covariance = np.linalg.inv(design.T @ design / 0.25 + np.eye(4) / 4)
    trace = run_chain(Target(LINE, x, y, temperature), SAMPLERS[name], 0)
    assert_gaussian(trace.draws, covariance @ design.T @ y / 0.25, temperature * covariance)
    assert trace.statistics.acceptance > 0.7 and not chain_warnings([trace.statistics])


def test_a_learned_noise_matches_quadrature():
    x, y = regression(12)
    design, grid = np.column_stack([x, np.ones(len(x))]), np.linspace(-4, 3, 400)
    evidence = [
        stats.multivariate_normal.pdf(y, cov=4 * design @ design.T + np.exp(2 * s) * np.eye(12)) for s in grid
    ]
    weights = evidence * stats.norm.pdf(grid, -1, 1.5)
    mean = np.average(grid, weights=weights)
    sd = np.average((grid - mean) ** 2, weights=weights) ** 0.5
    draws = run_chain(
        Target(dataclasses.replace(LINE, likelihood=LearnedNoise()), x, y),
        dataclasses.replace(NUTS, thin=3),
        0,
    ).draws
    assert draws[:, -1].mean() == pytest.approx(mean, abs=0.1 * sd)
    assert draws[:, -1].std() == pytest.approx(sd, rel=0.07)


@pytest.mark.parametrize("shape", [(4,), (4, 2)])
def test_a_linear_prior_gives_the_exact_posterior_in_weights(shape):
    x, y = regression(5)
    rng = np.random.default_rng(1)
    prior = GaussianPrior.factored(rng.normal(size=4), rng.normal(size=shape))
    factor = prior.factor if len(shape) == 2 else np.diag(prior.factor)
    design = np.column_stack([x, np.ones(len(x))])
    covariance = np.linalg.inv(factor.T @ design.T @ design @ factor / 0.25 + np.eye(factor.shape[1]))
    mean = covariance @ factor.T @ design.T @ (y - design @ prior.shift) / 0.25
    weights = run_chain(Target(dataclasses.replace(LINE, prior=prior), x, y), NUTS, 0).draws
    assert_gaussian((weights - prior.shift) @ np.linalg.pinv(factor).T, mean, covariance)


@pytest.mark.parametrize(
    "sampler",
    [
        Sampler("hmc", 500, 2000, thin=2, jitter=0.5),
        dataclasses.replace(FROM_LANGEVIN, draws=2000, thin=3),
    ],
    ids=["hmc", "nuts"],
)
@pytest.mark.slow
def test_predictions_match_numpyro(test_data, sampler):
    train, test, reference = (
        pd.read_csv(test_data / "numpyro" / f"moons_{name}.csv") for name in ("train", "test", "predictive")
    )
    model = model_of(Perceptron((2, 8, 8, 1)), Bernoulli(), (1.0, 1.0, 1.0))
    traces = [
        run_chain(Target(model, train[["x1", "x2"]].to_numpy(), train.label.to_numpy()), sampler, seed)
        for seed in range(4)
    ]
    p = expit(outputs_of(model.network, [trace.draws for trace in traces], test[["x1", "x2"]])[..., 0])
    diagnostics = diagnose(p, [trace.statistics for trace in traces])
    errors = np.abs(p.mean(axis=(0, 1)) - reference.p_1), np.abs(p.std(axis=(0, 1)) - reference.sd_1)
    print(f"ESS {diagnostics.ess.min():.0f}; largest errors of mean and sd {np.max(errors, axis=1)}")
    assert diagnostics.ess.min() >= 4000 and diagnostics.mixed
    assert np.max(errors) < 0.015


def calibration_p_values(sampler, fitted_temperature=1.0, simulations=300):
    """Simulation-based calibration (Talts et al., 2018): the truth's rank among the draws must be uniform."""
    model = model_of(Perceptron((2, 3, 1), "leaky", 0.2), Bernoulli(), (1.0, 1.0))
    rng, (x, _), ranks = np.random.default_rng(0), classes(24), []
    for seed in range(simulations):
        truth = rng.normal(*model.prior_moments())
        y = rng.random(len(x)) < expit(outputs_of(model.network, truth, x)[:, 0])
        weights = np.vstack([truth, run_chain(Target(model, x, y, fitted_temperature), sampler, seed).draws])
        logits = outputs_of(model.network, weights, x)[..., 0]
        # The likelihood catches a sampler that ignores the data, which the weights' ranks cannot.
        likelihood = (y * logits - np.logaddexp(0, logits)).sum(axis=1)
        quantities = np.column_stack([weights, logits[:, :3], likelihood, np.square(weights).sum(axis=1)])
        ranks.append((quantities[1:] < quantities[0]).sum(axis=0) * 10 // len(weights))
    return np.array([stats.chisquare(np.bincount(r, minlength=10)).pvalue for r in np.transpose(ranks)])


@pytest.mark.parametrize(
    "sampler",
    [Sampler("nuts", 100, 49, thin=8), Sampler("hmc", 100, 49, thin=8, steps=30, jitter=0.5)],
    ids=["nuts", "hmc"],
)
@pytest.mark.slow
def test_simulation_based_calibration(sampler):
    p_values = calibration_p_values(sampler)
    print(f"smallest of {len(p_values)} p-values: {p_values.min():.4f}")
    assert p_values.min() > 0.01 / len(p_values)


@pytest.mark.slow
def test_calibration_catches_a_wrong_temperature():
    assert calibration_p_values(Sampler("nuts", 100, 49, thin=8), 1.5, simulations=150).min() < 1e-6


@pytest.mark.parametrize("method", ["nuts", "hmc", "langevin"])
def test_compiled_and_plain_python_take_the_same_steps(method):
    x, y = classes()
    sampler = Sampler(method, warmup=0, draws=6, steps=5, step_size=0.1, jitter=0.5)
    start = np.linspace(-1, 1, SMALL.size)

    def density(position, gradient):
        value, gradient[:] = log_density(Target(SMALL, x, y), position)
        return value

    plain = adaptation.run(Chain(transitions.advance, density, start, sampler, np.random.default_rng(3)))
    compiled = run_chain(Target(SMALL, x, y), sampler, 3, start=start)
    np.testing.assert_allclose(plain.draws, compiled.draws, atol=1e-5)
    assert plain.statistics.gradients == compiled.statistics.gradients and plain.statistics.moves > 3


def test_the_papers_protocol_takes_its_fixed_steps_at_the_target_acceptance():
    trace = run_chain(Target(SMALL, *classes()), Sampler("hmc", 100, 1000), 0)
    assert trace.draws.shape == (1000, SMALL.size)
    assert trace.statistics.gradients == 110_001
    # Without jitter one chain's acceptance is erratic.
    chains = [run_chain(Target(SMALL, *classes()), Sampler("hmc", 100, 200), seed) for seed in range(8)]
    assert 0.7 < np.mean([chain.statistics.acceptance for chain in chains]) < 0.95


def test_a_seed_fixes_the_chain_and_thinning_only_selects():
    sampler = Sampler("nuts", 50, 70)
    whole = run_chain(Target(SMALL, *classes()), sampler, 1)
    thinned = run_chain(Target(SMALL, *classes()), dataclasses.replace(sampler, draws=10, thin=7), 1)
    np.testing.assert_array_equal(thinned.draws, whole.draws[6::7])
    assert thinned.statistics == whole.statistics
    assert not np.array_equal(run_chain(Target(SMALL, *classes()), sampler, 2).draws, whole.draws)
    expected = [log_density(Target(SMALL, *classes()), draw)[0] for draw in thinned.draws]
    np.testing.assert_allclose(thinned.log_density, expected, rtol=1e-5)


def test_a_huge_step_diverges_and_is_called_stuck():
    for method in ("hmc", "nuts"):
        statistics = run_chain(
            Target(LINE, *regression()), Sampler(method, 0, 20, step_size=1e3), 0
        ).statistics
        assert (statistics.divergences, statistics.moves, statistics.acceptance) == (20, 0, 0)
        assert "stuck" in chain_warnings([statistics])[0]


def test_trajectories_at_the_depth_limit_are_counted():
    statistics = run_chain(
        Target(LINE, *regression()), Sampler("nuts", 0, 20, step_size=1e-5, max_depth=4), 0
    ).statistics
    assert (statistics.depth_limit_hits, statistics.gradients) == (20, 1 + 20 * 15)


def test_a_trajectory_that_has_lasted_long_enough_ends_and_is_not_counted_as_cut_off():
    statistics = run_chain(
        Target(LINE, *regression()), Sampler("nuts", 0, 20, step_size=1e-5, max_depth=4, duration=5e-5), 0
    ).statistics
    assert (statistics.depth_limit_hits, statistics.gradients) == (0, 1 + 20 * 7)


def test_a_nan_in_the_data_is_an_error():
    x, y = regression()
    y[3] = np.nan
    with pytest.raises(ValueError, match=r"finite.*start"):
        run_chain(Target(LINE, x, y), NUTS, 0)


def warm_chain(sampler):
    chain = new_chain(Target(SMALL, *classes()), sampler, 0)
    adaptation.warm_up(chain)
    return chain


def test_a_chain_that_goes_on_thins_itself():
    chain = warm_chain(Sampler("hmc", 100, 50, steps=2, jitter=0.5))
    chain.draw_until(chain.gradients + 4000)
    trace = chain.trace()
    assert (
        trace.statistics.transitions >= 2000
        and len(trace.draws) == 50 < len(chain.checkpoint()["kept"]) <= 100
    )
    expected = [log_density(Target(SMALL, *classes()), draw)[0] for draw in trace.draws[::10]]
    np.testing.assert_allclose(trace.log_density[::10], expected, rtol=1e-5)


@pytest.mark.parametrize(("gradients", "draws"), [(7000, 50), (400, 30)])
def test_a_chain_stops_when_its_budget_is_spent(gradients, draws):
    chain = warm_chain(Sampler("hmc", 10, 50, steps=10))
    chain.draw_until(gradients)
    assert gradients <= chain.gradients < gradients + 200 and len(chain.trace().draws) == draws


def test_a_chain_resumed_from_its_checkpoint_is_the_chain_that_went_on():
    sampler = Sampler("nuts", 50, 20)
    chain, resumed = warm_chain(sampler), new_chain(Target(SMALL, *classes()), sampler, 99)
    chain.draw_until(chain.gradients + 1500)
    resumed.resume({name: np.array(value) for name, value in chain.checkpoint().items()})
    for own in (chain, resumed):
        own.draw_until(10_000)
    np.testing.assert_array_equal(resumed.trace().draws, chain.trace().draws)
    assert resumed.trace().statistics == chain.trace().statistics


def peak_bytes(rows, draws, thin):
    model = model_of(Perceptron((2, 30, 30, 1)), Bernoulli(), (1.0, 1.0, 1.0))
    x, y = classes(rows)
    run_chain(Target(model, x, y), Sampler("hmc", 0, 1, steps=1), 0)
    tracemalloc.start()
    trace = run_chain(Target(model, x, y), Sampler("hmc", 0, draws, thin=thin, steps=1), 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak - trace.draws.nbytes - trace.log_density.nbytes - trace.tally.nbytes


def test_memory_is_the_stored_draws_plus_a_constant():
    # Compiled code cannot allocate, so numpy's count is the whole.
    base = peak_bytes(rows=500, draws=50, thin=1)
    assert base < 2e6
    # The interpreter's own caches add up to about 200 kB; one more copy of the draws would be 40 MB.
    assert peak_bytes(rows=500, draws=10_000, thin=2) < base + 400_000
    # Rows cost copies of their data, and no activations, which would be 240 bytes each.
    assert peak_bytes(rows=50_000, draws=50, thin=1) < base + 100 * 50_000


def test_the_priors_mass_serves_inputs_of_any_scale():
    x, y = classes()
    sampler = dataclasses.replace(FROM_LANGEVIN, draws=1)
    mass = new_chain(Target(SMALL, x * [1, 1e4], y), sampler, 0).state.inverse_mass
    np.testing.assert_allclose(mass[1:8:2], 1e-8 / np.mean(x[:, 1] ** 2))
    assert set(mass[8:]) == {1.0}
