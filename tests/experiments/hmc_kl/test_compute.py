import io
from dataclasses import replace

import numpy as np
import pytest

from bnnexp.errors import UserError
from bnnexp.experiments.hmc_kl import compute, estimators
from bnnexp.experiments.hmc_kl.claims import check, findings
from bnnexp.experiments.hmc_kl.compute import measure, measure_chain, plan, two_weight_posterior
from bnnexp.experiments.hmc_kl.figures import draw
from bnnexp.experiments.hmc_kl.protocols import chains
from bnnexp.experiments.hmc_kl.tables import make_tables
from bnnexp.numerics.gaussian import Gaussian, meanfield_kl
from bnnexp.numerics.mcmc.settings import Statistics, Trace
from bnnexp.runner.unit import Results


@pytest.fixture(scope="module")
def two_weights():
    return two_weight_posterior(0)


@pytest.fixture
def tables_of(two_weights):
    """The tables of a config, had the sampler returned `draws_of(chain)`."""

    def tables(config, draws_of):
        def load(unit):
            result = two_weights
            if unit.function is measure_chain:
                draws = draws_of(unit.params)
                moves = int(np.diff(draws, axis=0).any(axis=1).sum())
                statistics = Statistics(len(draws), 0.8, moves, 0, 0, 0.01, 1)
                result = measure(unit.params, Trace(draws, -np.square(draws).sum(axis=1), statistics, 0.0))
            return {name: np.asarray(value) for name, value in result.items()}

        return make_tables(config, Results(plan(config), load))

    return tables


def test_the_paper_budget_is_the_papers_protocol(configure):
    planned = list(chains(configure("hmc_kl", "budget=paper", "protocol=paper")))
    assert len({chain.seed_for("sampling") for chain in planned}) == 6 * 3 * 20
    assert {chain.model.architecture.sizes[1] for chain in planned} == {333, 30, 22, 18, 15, 14}
    assert {sd for chain in planned for sd in set(chain.model.prior.sd)} == {1.0}
    (sampler,) = {chain.sampler for chain in planned}
    assert (sampler.warmup, sampler.draws, sampler.steps, sampler.jitter) == (100, 1000, 100, 0)


def test_controlled_chains_have_fifty_draws_a_weight_at_any_depth(configure):
    config = configure("hmc_kl", "budget=paper", "protocol=controlled", "depth=[1,2,3,4,5,6,7,8,15,30]")
    for chain in chains(config):
        assert chain.sampler.draws >= 50 * chain.model.size
        assert chain.sampler.jitter > 0


def test_keys_reach_both_protocols(configure):
    config = configure(
        "hmc_kl", "depth=2", "slope=0", "repeats=5", "draws=77", "sampler=nuts", "temperature=500"
    )
    planned = list(chains(config))
    assert len(planned) == 2 * 5
    assert {(c.sampler.draws, c.sampler.method, c.model.temperature) for c in planned} == {(77, "nuts", 500)}


def test_a_list_and_a_sweep_are_the_same_units(configure):
    def keys(*overrides):
        return [unit.key for unit in plan(configure("hmc_kl", *overrides)).units]

    assert set(keys("depth=[1,2]", "slope=0")) == {
        *keys("depth=1", "slope=0.0"),
        *keys("depth=2", "slope=-0.0"),
    }
    forward = keys("protocol=[paper,controlled]", "prior=[fan_in,unit]")
    assert forward == keys("protocol=[controlled,paper]", "prior=[unit,fan_in]")


def test_hamiltorch_runs_the_paper_protocol_only(configure, monkeypatch):
    monkeypatch.setattr(compute, "require_hamiltorch", lambda: "0.4.1")
    config = configure("hmc_kl", "sampler=hamiltorch")
    assert {(c.protocol, c.sampler.method) for c in chains(config)} == {
        ("paper", "hamiltorch"),
        ("controlled", "hmc"),
    }
    before = plan(config)
    assert "built-in" in before.notes[0] and before.libraries == {"hamiltorch": "0.4.1"}
    monkeypatch.setattr(compute, "require_hamiltorch", lambda: "0.5")
    for old, new in zip(before.units[:-1], plan(config).units, strict=False):
        assert (old.key != new.key) == (old.params.protocol == "paper")
    with pytest.raises(UserError, match="jittered"):
        plan(configure("hmc_kl", "sampler=hamiltorch", "protocol=controlled"))


def test_a_chain_depends_on_its_parameters_alone(configure):
    (chain,) = chains(configure("hmc_kl", "budget=smoke", "protocol=controlled", "depth=2"))
    first, again, other = (measure_chain(c) for c in (chain, chain, replace(chain, repeat=1)))
    np.testing.assert_equal(first | {"seconds": 0}, again | {"seconds": 0})
    assert first["kl"] != other["kl"]


def test_the_two_weight_fit_has_the_moments_of_the_exact_posterior(two_weights):
    grid, mass = two_weights["grid"], two_weights["mass"]
    np.testing.assert_allclose(two_weights["mean"], mass @ grid, atol=0.05)
    np.testing.assert_allclose(two_weights["full"], np.cov(grid.T, aweights=mass, ddof=0), rtol=0.1)


def test_draws_of_a_known_gaussian_pass_the_gate_with_its_kl(configure, tables_of):
    config = configure("hmc_kl", "protocol=controlled", "depth=3", "repeats=2", "draws=5500")
    lags = np.abs(np.subtract.outer(*[np.arange(109)] * 2))
    known = Gaussian(np.zeros(109), 0.5**lags)
    tables = tables_of(config, lambda chain: known.sample(5500, np.random.default_rng(chain.repeat)))
    (gate,) = tables["gate"].itertuples()
    assert gate.passed
    assert gate.kl_corrected == pytest.approx(meanfield_kl(known.covariance), rel=0.02)
    assert tables["kl_draws"].groupby("draws").kl_null.mean().is_monotonic_decreasing


def test_chains_that_disagree_have_not_mixed_though_each_alone_has(configure, tables_of):
    config = configure("hmc_kl", "protocol=controlled", "depth=3", "repeats=2", "draws=300")
    tables = tables_of(config, lambda chain: np.random.default_rng(0).normal(chain.repeat, 1, (300, 109)))
    assert tables["chains"].rhat.max() < 1.05
    assert not tables["gate"].mixed.any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [0.0, 1.0], ids=["stuck", "NaN estimates"])
def test_failed_chains_are_counted_and_still_drawn(configure, tables_of, scale, monkeypatch):
    if scale:
        monkeypatch.setattr(estimators, "meanfield_kl", lambda covariance: np.nan)
    config = configure("hmc_kl", "budget=smoke", "depth=2", "draws=20")
    tables = tables_of(config, lambda c: np.random.default_rng(0).normal(0, scale, (20, c.model.size)))
    assert not tables["gate"].passed.any()
    assert ("7 estimates are NaN" if scale else "2 are stuck") in findings(config, tables)[-1]
    assert {claim.verdict for claim in check(config, tables)} == {"inconclusive"}
    for captioned in draw(config, tables):
        assert set(captioned.tables) <= set(tables)
        captioned.figure.savefig(io.BytesIO(), format="raw", dpi=20)
