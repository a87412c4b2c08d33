import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.functional import logsigmoid
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import bnnexp
from bnnexp.numerics.mcmc import torch_density
from bnnexp.numerics.mcmc.starts import starts_from


def normal(x, mean, log_sd):
    return -0.5 * ((x - mean) * (-log_sd).exp()) ** 2 - log_sd


# Each posterior: its log density in unconstrained coordinates, a start, and the map to the reference's.


def linear_regression(data):
    x, y = data["X"], data["y"]

    def log_prob(q):
        beta, log_sigma = q[:-1], q[-1]
        return normal(y, x @ beta, log_sigma).sum() - (beta @ beta + (2 * log_sigma).exp()) / 200 + log_sigma

    return log_prob, 6, lambda q: np.column_stack([q[:, :-1], np.exp(q[:, -1])])


def kidiq(data):
    # The intercept is taken at an IQ of 100: the same posterior, for far fewer gradients.
    iq = data["mom_iq"] - 100

    def log_prob(q):
        intercept, slope, log_sigma = q
        fit = normal(data["kid_score"], intercept + slope * iq, log_sigma).sum()
        return fit - torch.log1p((2 * log_sigma).exp() / 2.5**2) + log_sigma

    return log_prob, 3, lambda q: np.column_stack([q[:, 0] - 100 * q[:, 1], q[:, 1], np.exp(q[:, 2])])


def mixture(data):
    def log_prob(q):
        mu, log_sigma = torch.stack([q[0], q[0] + q[1].exp()]), q[2:4]
        log_shares = logsigmoid(torch.stack([q[4], -q[4]]))
        fit = torch.logaddexp(
            *(normal(data["y"], mu[:, None], log_sigma[:, None]) + log_shares[:, None])
        ).sum()
        # Beta(5, 5) gives four of the shares' five powers, and the logistic's Jacobian the last.
        return fit + (5 * log_shares + log_sigma - (mu**2 + (2 * log_sigma).exp()) / 8).sum() + q[1]

    def constrained(q):
        return np.column_stack(
            [q[:, 0], q[:, 0] + np.exp(q[:, 1]), np.exp(q[:, 2:4]), 1 / (1 + np.exp(-q[:, 4]))]
        )

    return log_prob, 5, constrained


@pytest.mark.parametrize(
    ("name", "posterior"), [("sblri", linear_regression), ("kidiq", kidiq), ("low_dim_gauss_mix", mixture)]
)
@pytest.mark.slow
def test_posteriordb_reference(test_data, name, posterior):
    data = json.loads((test_data / "posteriordb" / f"{name}.data.json").read_text())
    reference = pd.read_csv(test_data / "posteriordb" / f"{name}.reference.csv")
    log_prob, size, constrained = posterior(
        {k: torch.tensor(v, dtype=torch.float64) for k, v in data.items()}
    )
    result = bnnexp.sample(log_prob, np.zeros(size), draws=1000, warmup=300, chains=2, seed=0)
    values = constrained(result.draws.reshape(-1, size))
    shift = np.abs(values.mean(axis=0) - reference["mean"]) / reference["sd"]
    stretch = np.abs(values.std(axis=0) / reference["sd"] - 1)
    print(
        f"{name}: means {shift.max():.3f} sd, sds {stretch.max():.1%}, ESS {result.diagnostics.ess.min():.0f}"
    )
    assert shift.max() < 0.1 and stretch.max() < 0.1
    assert not result.diagnostics.warnings


@pytest.mark.slow
def test_the_example_in_the_docs_finds_its_line():
    page, names = (Path(__file__).parents[3] / "docs" / "sampler.md").read_text(encoding="utf-8"), {}
    flat, module = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[:2]
    exec(flat, names)
    np.testing.assert_allclose(names["result"].draws.mean(axis=(0, 1)), [2, 0.5], atol=0.05)
    exec(module, names)
    means = [names["result"].named[name].mean() for name in ("weight", "bias")]
    np.testing.assert_allclose(means, [2, 0.5], atol=0.05)


def standard(q):
    return -0.5 * q @ q


@pytest.mark.slow
def test_hmcs_mass_adapts_to_scales_far_apart():
    scales = torch.tensor([0.1, 10.0])
    result = bnnexp.sample(
        lambda q: standard(q / scales), [0, 0], draws=500, warmup=200, chains=1, method="hmc"
    )
    np.testing.assert_allclose(result.draws.std(axis=(0, 1)), scales, rtol=0.2)
    assert result.diagnostics.chains[0].step_size > 0.3


@pytest.mark.filterwarnings("ignore:The chains")
def test_a_seed_fixes_the_draws_and_no_global_state_changes():
    state, init = torch.get_rng_state(), torch.zeros(2)
    with torch.no_grad():
        first, second, other = (
            bnnexp.sample(standard, init, draws=10, warmup=10, chains=2, seed=seed) for seed in (1, 1, 2)
        )
    assert first.draws.shape == (2, 10, 2)
    np.testing.assert_array_equal(first.draws, second.draws)
    np.testing.assert_allclose(first.log_density, -0.5 * (first.draws**2).sum(axis=-1), rtol=1e-5)
    assert not np.array_equal(first.draws, other.draws) and not np.array_equal(*first.draws)
    assert torch.get_rng_state().equal(state) and not init.any() and not init.requires_grad


@pytest.mark.parametrize(
    "log_prob",
    [
        lambda q: 2 * q.log().sum() - q.sum(),
        lambda q: torch.distributions.Gamma(3.0, 1.0).log_prob(q).sum(),
        lambda q: 2 * q.log() - q if q > 0 else torch.tensor(-torch.inf),
        lambda q: 4 * torch.linalg.cholesky(q[None]).log().sum() - q.sum(),
    ],
    ids=["nan", "support", "constant", "cholesky"],
)
@pytest.mark.slow
def test_leaving_the_support_is_a_divergence(log_prob, request):
    whole = request.node.callspec.id == "nan"  # all four are one Gamma(3, 1), so its mean is checked once
    with pytest.warns(RuntimeWarning) as caught:
        result = bnnexp.sample(log_prob, [1.0], draws=700 if whole else 150, warmup=100, chains=1)
    assert tuple(str(warning.message) for warning in caught) == result.diagnostics.warnings
    assert result.diagnostics.divergences > 0
    assert any("diverged" in own for own in result.diagnostics.warnings)
    assert result.draws.min() > 0 and (not whole or result.draws.mean() == pytest.approx(3, abs=0.5))


@pytest.mark.filterwarnings("ignore:The chains")
def test_chains_in_separate_modes_have_not_mixed():
    result = bnnexp.sample(lambda q: standard(q.abs() - 20), [[-20.0], [20.0]], draws=50, warmup=50, chains=2)
    assert not result.diagnostics.mixed and "have not mixed" in result.diagnostics.warnings[0]


def test_the_users_own_error_is_not_taken_for_a_divergence():
    def log_prob(q):
        if q.any():
            raise ValueError("mine")
        return standard(q)

    with pytest.raises(ValueError, match="mine"):
        bnnexp.sample(log_prob, [0.0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"log_prob": lambda q: q.log().sum() * torch.nan}, "finite.*start"),
        ({"log_prob": lambda q: q.sqrt().sum()}, "finite.*start"),
        ({"log_prob": lambda q: -q * q}, r"one element.*\(2,\)"),
        ({"log_prob": lambda q: 0.0}, "one element, not float"),
        ({"log_prob": lambda q: q.detach().sum()}, "differentiable"),
        ({"log_prob": lambda q: torch.ones(1, requires_grad=True) * 2}, "differentiable"),
        ({"init": torch.zeros(3, 2)}, "init must have shape"),
        ({"init": []}, "init must have shape"),
        ({"init": 0.0}, "init must have shape"),
        ({"init": [torch.nan]}, "init must be finite"),
        ({"init": {}}, "init.*dict"),
        ({"init": {"a": "text"}}, "each value in init"),
        ({"init": {"a": [torch.inf]}}, "init must be finite"),
        ({"init": [{"a": 0.0}] * 3}, "4 dicts"),
        ({"init": [{"a": 0.0}, {"b": 0.0}] * 2}, "the same names"),
        ({"draws": 0}, "draws must be"),
        ({"draws": 1.5}, "draws must be"),
        ({"warmup": -1}, "warmup must be"),
        ({"chains": True}, "chains must be"),
        ({"seed": None}, "seed must be"),
        ({"method": "gibbs"}, "method must be"),
        ({"target_acceptance": 1}, "target_acceptance must be"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        bnnexp.sample(**{"log_prob": standard, "init": torch.zeros(2)} | change)


def briefly(log_prob, init, chains=1):
    with pytest.warns(RuntimeWarning):  # too few draws to mix
        return bnnexp.sample(log_prob, init, draws=5, warmup=5, chains=chains)


@pytest.mark.parametrize("form", [dict, iter, list, lambda pairs: [dict(pairs)] * 2])
def test_named_tensors_give_the_draws_of_their_flat_vector(form):
    pairs = [("w", torch.arange(6.0).reshape(2, 3).requires_grad_()), ("scale", torch.tensor(1.0))]
    named = briefly(lambda p: standard(torch.cat([p["w"].ravel(), p["scale"][None]])), form(pairs), 2)
    flat = briefly(standard, [0.0, 1, 2, 3, 4, 5, 1], 2)
    np.testing.assert_array_equal(named.draws, flat.draws)
    np.testing.assert_array_equal(named.named["w"][:, :, 1, 0], flat.draws[..., 3])
    np.testing.assert_array_equal(named.named["scale"], flat.draws[..., 6])
    assert flat.named == {}


def test_each_named_tensor_keeps_its_type_and_each_chain_its_start():
    def log_prob(p):
        assert (p["a"].dtype, p["b"].dtype) == (torch.float32, torch.float64)
        return -((p["a"].abs() - 50) ** 2) - p["b"] @ p["b"]

    result = briefly(log_prob, [{"a": -50, "b": np.zeros(2)}, {"b": np.zeros(2), "a": 50}], 2)
    np.testing.assert_allclose(result.named["a"].mean(axis=1), [-50, 50], atol=5)


def test_inference_mode_changes_nothing():
    with torch.inference_mode():
        inside = briefly(standard, torch.zeros(2))
        assert torch.is_inference_mode_enabled()
        made_inside = torch.ones(2)
        with pytest.raises(RuntimeError, match=r"(?i)inference.mode"):
            bnnexp.sample(lambda q: standard(q * made_inside), torch.zeros(2))
    np.testing.assert_array_equal(inside.draws, briefly(standard, torch.zeros(2)).draws)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("scale", [0, 1], ids=["zeros", "random"])
@pytest.mark.parametrize("prior", [standard, lambda q: 0], ids=["prior", "no prior"])
def test_a_module_loaded_by_vector_to_parameters_is_refused_at_the_start(dtype, scale, prior):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        net = torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.ReLU(), torch.nn.Linear(8, 1)).to(dtype)
    x, calls = torch.linspace(-1, 1, 30, dtype=dtype)[:, None], []

    def log_prob(q):
        calls.append(q)
        vector_to_parameters(q, net.parameters())
        return prior(q) - (net(x) - x**2).square().sum() / 0.1

    with pytest.raises(ValueError, match=r"vector_to_parameters.*functional_call"):
        bnnexp.sample(log_prob, scale * parameters_to_vector(net.parameters()))
    assert len(calls) < 100


def test_another_wrong_gradient_gets_a_warning_and_its_draws():
    result = briefly(lambda q: standard(q) + standard(q.detach() - 3), [0.0, 0.0])
    assert "finite differences" in result.diagnostics.warnings[0]


def raises_beside_zero(q):
    if 0 < q.abs().max() < 0.1:
        raise IndexError
    return standard(q)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    "log_prob",
    [
        lambda q: -q.abs().sum(),
        lambda q: -(q[:, None] - torch.linspace(-1, 1, 201)).abs().sum(),
        lambda q: -q.max() - q.relu().sum(),
        lambda q: standard(q) + (q > 0).sum(),
        lambda q: standard(q.float()) + 1e7,
        lambda q: (standard(q.float()) + 1e5) - 1e5,
        lambda q: standard(q.half()),
        lambda q: standard(q * 1e6),
        lambda q: standard(q) + 1e-3 * (1e4 * q).sin().sum(),
        lambda q: -(50 * q).exp().sum(),
        lambda q: (q + 1e-3).abs().log().sum(),
        lambda q: standard(q) + torch.randn(()),
        raises_beside_zero,
    ],
)
def test_kinks_jumps_rounding_and_noise_raise_no_alarm(dtype, log_prob):
    rng = np.random.default_rng(0)
    with torch.random.fork_rng(), np.errstate(all="ignore"):
        state = torch.manual_seed(0).get_state()
        for start in [np.zeros(1), np.zeros(20), *rng.normal(size=(3, 3))]:
            density = torch_density.TorchDensity(log_prob, starts_from(torch.tensor(start, dtype=dtype), 1))
            assert torch_density._check_gradient(density, start) == ()
        assert torch.get_rng_state().equal(state)


def stretched(q):
    return -(q / torch.tensor([1.0, 30.0])).square().sum() / 2


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", ["nuts", "hmc"])
def test_a_budget_bounds_the_gradients_and_leaves_half_of_them_for_draws(method):
    calls = []

    def counted(q):
        calls.append(1)
        return stretched(q)

    with pytest.warns(RuntimeWarning, match="budget.*1500"):
        found = bnnexp.sample(counted, [0.1, 0.1], chains=2, method=method, max_depth=5, gradients=1500)
    # The check of the gradient takes a few more calls.
    assert 2 * 1500 <= len(calls) < 2 * (1500 + 32) + 50
    assert found.draws.shape[1] == found.log_density.shape[1] > 700 / 32
    assert "budget" in found.diagnostics.warnings[0]


def test_a_warm_up_that_a_budget_shortens_still_measures_the_mass():
    with pytest.warns(RuntimeWarning, match="budget"):
        found = bnnexp.sample(stretched, [0.1, 0.1], chains=1, draws=5000, gradients=4000)
    # Under a unit mass a draw would take about 30 gradients.
    assert found.draws.shape[1] > 2000 / 8
    np.testing.assert_allclose(found.draws[0].std(axis=0), [1, 30], rtol=0.2)


def test_the_depth_limits_each_trajectory():
    with pytest.warns(RuntimeWarning) as warned:
        found = bnnexp.sample(stretched, [0.1, 0.1], chains=1, warmup=0, draws=50, max_depth=2)
    assert found.diagnostics.chains[0].gradients <= 1 + 3 * 50
    assert any("depth limit" in str(warning.message) for warning in warned)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_bar_counts_every_transition_and_changes_no_draw(capsys):
    quiet = bnnexp.sample(stretched, [0.1, 0.1], chains=2, warmup=20, draws=25, max_depth=3)
    assert capsys.readouterr().err == ""
    shown = bnnexp.sample(stretched, [0.1, 0.1], chains=2, warmup=20, draws=25, max_depth=3, progress=True)
    assert "90/90" in capsys.readouterr().err
    np.testing.assert_array_equal(quiet.draws, shown.draws)


@pytest.mark.parametrize(
    "given", [{"max_depth": 0}, {"max_depth": 2.5}, {"gradients": 0}, {"gradients": "a"}]
)
def test_a_bad_limit_is_named(given):
    with pytest.raises(ValueError, match=next(iter(given))):
        bnnexp.sample(stretched, [0.1, 0.1], **given)
