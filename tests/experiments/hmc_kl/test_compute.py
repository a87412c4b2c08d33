import io
from dataclasses import replace

import numpy as np
import pytest
import torch
from models import symmetric_copy
from runs import run
from scipy.stats import norm

from bnnexp.cli.keys import keys_of
from bnnexp.errors import UserError
from bnnexp.experiments.hmc_kl import compute, estimators, measurements, protocols
from bnnexp.experiments.hmc_kl.claims import check, findings
from bnnexp.experiments.hmc_kl.compute import plan
from bnnexp.experiments.hmc_kl.figures import draw
from bnnexp.experiments.hmc_kl.measurements import measure_chain
from bnnexp.experiments.hmc_kl.tables import make_tables
from bnnexp.experiments.hmc_kl.two_weights import two_weight_posterior
from bnnexp.fitting.keys import ModelKeys
from bnnexp.numerics.gaussian import Gaussian, meanfield_kl
from bnnexp.numerics.mcmc.settings import Statistics, Trace
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.runner.source import source_files
from bnnexp.runner.unit import Results, computed_here
from bnnexp.warping.processes import gaussian_sampler


def chains(config):
    return [unit.params for unit in plan(config).units if unit.function is measure_chain]


@pytest.fixture(scope="module")
def two_weights():
    return {name: np.asarray(value) for name, value in two_weight_posterior(0).items()}


@pytest.fixture
def tables_of(two_weights, monkeypatch):
    """The tables of a config, had the sampler returned `draws_of(chain, size, rng)`."""

    def tables(config, draws_of):
        def sample(chain):
            draws = draws_of(chain, chain.target.model.size, np.random.default_rng(chain.seed_for("test")))
            moves = int(np.diff(draws, axis=0).any(axis=1).sum())
            statistics = Statistics(len(draws), moves / len(draws), moves, 0, 0, 0.01, 1)
            return Trace(draws, -np.square(draws).sum(axis=1), statistics, 0.0)

        def load(unit):
            return two_weights if unit.function is two_weight_posterior else computed(unit)

        monkeypatch.setattr(measurements, "sample", sample)
        computed = computed_here()
        return make_tables(config, Results(plan(config), load))

    return tables


def test_the_paper_budget_is_the_papers_protocol(configure):
    planned = chains(configure("hmc_kl", "budget=paper", "protocol=paper"))
    assert len({chain.seed_for("sampling") for chain in planned}) == 7 * 3 * 20
    assert {chain.width for chain in planned} == {333, 30, 22, 18, 15, 14, 12}
    assert {sd for chain in planned for sd in set(chain.target.model.prior.sd)} == {1.0}
    (sampler,) = {chain.sampler for chain in planned}
    assert (sampler.warmup, sampler.draws, sampler.steps, sampler.jitter) == (100, 1000, 100, 0)
    assert not sampler.prior_mass


@pytest.mark.parametrize(("budget", "deepest"), [("quick", 2), ("paper", 6)])
def test_full_size_has_the_papers_networks_and_prior_by_default(configure, budget, deepest):
    planned = [c for c in chains(configure("hmc_kl", f"budget={budget}")) if c.protocol == "full_size"]
    widths = dict(enumerate([333, 30, 22, 18, 15, 14][:deepest], 1))
    assert {(c.depth, c.width, c.slope) for c in planned} == {(*p, 0) for p in widths.items()}
    assert {sd for chain in planned for sd in set(chain.target.model.prior.sd)} == {1.0}


def test_relu_is_the_papers_slope_of_0(configure):
    relu, leaky = (configure("hmc_kl", key) for key in ("activation=relu", "slope=0"))
    assert [unit.key for unit in plan(relu).units] == [unit.key for unit in plan(leaky).units]
    assert not relu.departures


@pytest.mark.parametrize("activation", keys_of(ModelKeys)["activation"].choices)
def test_each_activation_of_fit_gives_its_own_posterior_in_which_units_can_be_swapped(configure, activation):
    keys = f"activation={activation}", "prior_scale=2", "protocol=paper", "depth=2", "width=3", "repeats=1"
    (chain,) = chains(configure("hmc_kl", *keys))
    model, x = chain.target.model, torch.as_tensor(chain.target.x)
    weights = torch.as_tensor(np.random.default_rng(0).normal(size=model.size))
    swapped = weights[symmetric_copy(model.network, [(1, 2, 0), (2, 1, 0)])]
    expected = Perceptron((2, 3, 3, 1), activation).forward(weights, x)
    torch.testing.assert_close(model.network.forward(swapped, x), expected)
    assert model.prior.log_density(swapped).item() == pytest.approx(norm.logpdf(weights, scale=2).sum())


def test_keys_reach_every_protocol(configure):
    keys = "depth=2", "slope=0", "repeats=5", "draws=77", "sampler=nuts", "temperature=500", "width=7"
    planned = chains(configure("hmc_kl", *keys))
    assert len(planned) == 2 * 5
    assert {(c.sampler.draws, c.sampler.method, c.target.temperature, c.width) for c in planned} == {
        (77, "nuts", 500, 7)
    }
    resized = chains(configure("hmc_kl", "depth=1", "weights=300"))
    assert {(c.protocol, c.width) for c in resized} == {("paper", 100), ("full_size", 100)}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("width=5 weights=50", "only one"),
        ("width=100", "limit of 5,000"),
        ("data.target=y", "needs data.path"),
    ],
)
def test_keys_that_cannot_be_met_are_refused(configure, keys, cause):
    with pytest.raises(UserError, match=cause):
        plan(configure("hmc_kl", *keys.split()))


def test_no_unit_depends_on_the_table_reader(configure):
    modules = {unit.function.__module__ for unit in plan(configure("hmc_kl")).units}
    folders = {file.parent.name for module in modules for file in source_files(module)}
    assert "kernel" in folders and not folders & {"table", "dataset"}


def test_a_list_and_a_sweep_are_the_same_units(configure):
    def keys(*overrides):
        return [unit.key for unit in plan(configure("hmc_kl", *overrides)).units]

    assert set(keys("depth=[1,2]", "slope=0")) == {
        *keys("depth=1", "slope=0.0"),
        *keys("depth=2", "slope=-0.0"),
    }
    assert keys("protocol=[paper,full_size]") == keys("protocol=[full_size,paper]")


def test_hamiltorch_runs_the_paper_protocol_only(configure, monkeypatch):
    monkeypatch.setattr(compute, "require_hamiltorch", lambda: "0.4.1")
    config = configure("hmc_kl", "sampler=hamiltorch")
    assert {(c.protocol == "paper", c.sampler.method) for c in chains(config)} == {
        (True, "hamiltorch"),
        (False, "hmc"),
    }
    before = plan(config)
    assert "built-in" in before.notes[0] and before.libraries == {"hamiltorch": "0.4.1"}
    monkeypatch.setattr(compute, "require_hamiltorch", lambda: "0.5")
    for old, new in zip(before.units[:-1], plan(config).units, strict=False):
        assert (old.key != new.key) == (old.params.protocol == "paper")
    with pytest.raises(UserError, match="jittered"):
        plan(configure("hmc_kl", "sampler=hamiltorch", "protocol=full_size"))


def test_a_chain_depends_on_its_parameters_alone(configure):
    (chain,) = chains(configure("hmc_kl", "budget=smoke", "protocol=full_size", "depth=2", "width=5"))
    first, again, other = (measure_chain(c) for c in (chain, chain, replace(chain, repeat=1)))
    np.testing.assert_equal(first | {"seconds": 0}, again | {"seconds": 0})
    assert first["kl"] != other["kl"]


def test_the_two_weight_fit_has_the_moments_of_the_exact_posterior(two_weights):
    grid, mass = two_weights["grid"], two_weights["mass"]
    np.testing.assert_allclose(two_weights["mean"], mass @ grid, atol=0.05)
    np.testing.assert_allclose(two_weights["full"], np.cov(grid.T, aweights=mass, ddof=0), rtol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(("labels", "size"), [("ab", 16), ("abc", 24), ("", 17)])
def test_the_users_table_gives_every_measure_and_departs_from_the_paper(configure, tmp_path, labels, size):
    rows = np.random.default_rng(0).normal(size=(60, 4)).round(3)
    targets = [labels[n % len(labels)] for n in range(60)] if labels else rows[:, 3]
    lines = [f"{target},{a},{b},{c}" for target, (a, b, c, _) in zip(targets, rows, strict=True)]
    (path := tmp_path / "mine.csv").write_text("\n".join(["y,a,b,c", *lines]))
    keys = "protocol=full_size", "depth=1", "width=3", "draws=100", f"data.path={path}", "data.target=y"
    config = configure("hmc_kl", *keys)
    tables = run(config)
    assert set(tables["chains"]["size"]) == {size} and list(plan(config).checksums) == ["mine.csv"]
    assert (tables["gate"][["kl_symmetric", "kl_local", "weights_rhat"]] > 0).all(axis=None)
    assert config.departures


@pytest.mark.slow
def test_short_chains_of_a_small_network_give_the_kl_of_long_ones(configure, monkeypatch):
    # The prior's variance is 1/fan-in, which no key gives.
    keys = "protocol=full_size", "depth=1", "weights=100", "draws=300"
    monkeypatch.setattr(protocols, "PRIOR", "fan_in")
    (gate,) = run(configure("hmc_kl", *keys))["gate"].itertuples()
    # One plain Gaussian on each of four chains of 10,000 draws, corrected by halves, gave 10.57 ± 0.04.
    assert gate.passed and gate.kl_symmetric == pytest.approx(10.57, rel=0.1)


def test_long_chains_of_a_known_gaussian_give_its_kl_without_the_symmetry(configure, tables_of):
    config = configure("hmc_kl", "protocol=full_size", "depth=1", "width=4", "repeats=2", "draws=5500")
    known = Gaussian(np.zeros(17), 0.7 ** np.abs(np.subtract.outer(*[np.arange(17)] * 2)))
    tables = tables_of(config, lambda chain, size, rng: gaussian_sampler(known)(5500, rng))
    (gate,) = tables["gate"].itertuples()
    assert gate.passed and gate.kl == pytest.approx(meanfield_kl(known.covariance), rel=0.02)


def test_chains_that_disagree_have_not_mixed_though_each_alone_has(configure, tables_of):
    config = configure("hmc_kl", "protocol=full_size", "depth=1", "width=4", "repeats=2", "draws=300")
    tables = tables_of(config, lambda chain, size, rng: rng.normal(chain.repeat, 1, (300, size)))
    (gate,) = tables["gate"].itertuples()
    assert tables["chains"].rhat.max() < 1.05 < gate.weights_rhat
    assert not gate.mixed and not gate.passed and "R-hat" in gate.reason


@pytest.mark.slow
@pytest.mark.parametrize("shared", [0.0, 1.0], ids=["independent", "correlated"])
def test_rejections_that_grow_with_depth_support_no_claim(configure, tables_of, shared):
    """Every depth has the same posterior in 40 weights, and independent ones besides."""

    def sticking(chain, size, rng):
        states = rng.normal(size=(100, size))
        states[:, :40] += shared * rng.normal(size=(100, 1))
        return states[np.append(0, rng.random(99) < (0.95 if chain.depth == 1 else 0.15)).cumsum()]

    config = configure(
        "hmc_kl", "protocol=paper", "slope=1", "depth=[1,6]", "weights=120", "repeats=6", "draws=100"
    )
    halves, exceeds, *_ = claims = check(config, tables_of(config, sticking))
    assert halves.high < 0.5 and "sampler" in halves.reason
    assert exceeds.verdict == "contradicted"
    assert "supported" not in {claim.verdict for claim in claims}


def test_figure_7_picks_the_weight_with_two_modes_and_finds_it_in_the_long_chains(configure, tables_of):
    def draws_of(chain, size, rng):
        draws = rng.normal(np.arange(size), 0.1, (200, size))
        if (chain.protocol, chain.repeat) == ("paper", 1):
            draws[100:, 7] += 2
        return draws

    config = configure("hmc_kl", "protocol=[paper,full_size]", "slope=0", "depth=1", "width=3", "draws=200")
    picked = tables_of(config, draws_of)["picked_draws"]
    assert set(picked.weight) == {7} and set(picked.query("protocol == 'paper'")["repeat"]) == {1}
    assert picked.groupby("protocol").value.mean().round().to_dict() == {"full_size": 7, "paper": 8}


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [0.0, 1.0], ids=["stuck", "NaN estimates"])
def test_failed_chains_are_counted_and_still_drawn(configure, tables_of, scale, monkeypatch):
    if scale:
        monkeypatch.setattr(estimators, "meanfield_kl", lambda covariance: np.nan)
        monkeypatch.setattr(estimators, "_kl_from_gram", lambda centred: np.nan)
    keys = "depth=2", "width=5", "draws=20"
    config = configure("hmc_kl", "budget=smoke", *keys)
    tables = tables_of(config, lambda chain, size, rng: rng.normal(0, scale, (20, size)))
    assert not tables["gate"].passed.any()
    assert ("6 estimates are NaN" if scale else "2 are stuck") in findings(config, tables)[-1]
    assert len(check(config, tables)) == 6
    for captioned in draw(config, tables):
        assert set(captioned.tables) <= set(tables)
        captioned.figure.savefig(io.BytesIO(), format="raw", dpi=20)
