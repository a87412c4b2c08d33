"""The user's own module: what is computed from it, what is refused, and how a saved model knows it again."""

import copy
import pickle
import re
from contextlib import nullcontext
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from torch import nn
from torch.nn.utils import parametrizations, prune

import bnnexp
from bnnexp.errors import UserError
from bnnexp.fitting import networks
from bnnexp.inference.methods import REFERENCE
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Bernoulli, Categorical, LearnedNoise
from bnnexp.numerics.model.module import ModuleNetwork, started_anew, trainable
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.seeds import digest
from bnnexp.numerics.target import Target

pytestmark = pytest.mark.filterwarnings("ignore:This model is not to be trusted")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 2))
Y = X @ [1.0, -0.5] + RNG.normal(0, 0.5, 40)


def network_of(build, inputs, outputs):
    likelihood = Categorical(outputs) if outputs > 1 else LearnedNoise()
    x = np.random.default_rng(0).normal(size=(len(Y), inputs))
    return networks.network_of(
        build, likelihood, x, np.resize(np.arange(outputs), len(Y)) if outputs > 1 else Y
    )


def wrapping(forward, *layers):
    """A builder of Linear, these layers and Linear, whose module computes forward(stack, x)."""

    class Mine(nn.Module):
        def __init__(self, inputs, outputs):
            super().__init__()
            self.body = nn.Sequential(
                nn.Linear(inputs, 4), *(make() for make in layers), nn.Linear(4, outputs)
            )

        def forward(self, x):
            return forward(self.body, x)

    return Mine


def stack(*layers):
    return lambda inputs, outputs: nn.Sequential(nn.Linear(inputs, 4), *layers, nn.Linear(4, outputs))


class Line(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.line = nn.Linear(inputs, outputs)

    def forward(self, x):
        return self.line(x).squeeze()


class Odd(nn.Module):
    """A lazy layer, a frozen one, a buffer that is drawn, a shared weight, and a change in place."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.frozen = nn.LazyLinear(3), nn.Linear(3, 3).requires_grad_(False)
        self.one, self.other, self.norm = nn.Linear(3, 3), nn.Linear(3, 3), nn.LayerNorm(3)
        self.other.weight, self.last = self.one.weight, nn.Linear(3, outputs)
        self.register_buffer("phase", torch.rand(3))

    def forward(self, x):
        hidden = self.frozen(torch.sin(self.first(x.mul_(2)) + self.phase))
        return self.last(self.norm(self.other(self.one(hidden).tanh())))


class Recurrent(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.cell, self.last = nn.LSTM(1, 2, batch_first=True), nn.Linear(2, outputs)

    def forward(self, x):
        return self.last(self.cell(x.unsqueeze(-1))[0][:, -1])


BRANCHING = wrapping(lambda body, x: body(x) if body[0].bias[0] > 0 else -body(x), nn.Tanh)


@pytest.mark.parametrize("build", [Odd, Recurrent, BRANCHING])
def test_any_module_gives_its_own_outputs_for_each_draw_and_each_set_of_rows(build):
    network = network_of(build, 2, 3)
    weights, x = (
        torch.tensor(RNG.normal(size=shape)).float() for shape in ((2, 3, network.size), (2, 1, 5, 2))
    )
    module, before = started_anew(build, 2, 3), x.clone()
    found = network.forward(weights, x)
    assert torch.equal(x, before) and network.batches == (build is Odd)
    for fit, draw in np.ndindex(2, 3):
        nn.utils.vector_to_parameters(weights[fit, draw], trainable(module).values())
        torch.testing.assert_close(found[fit, draw], module(x[fit, 0].clone()))


def test_a_weights_fan_in_is_its_layers():
    def convolutional(inputs, outputs):
        layers = nn.Unflatten(1, (2, 3)), nn.Conv1d(2, 1, 3), nn.Flatten(), nn.PReLU(), nn.Linear(1, outputs)
        return nn.Sequential(*layers)

    class ByHand(nn.Module):
        def __init__(self, inputs, outputs):
            super().__init__()
            shapes = (inputs, 5), (5,), (outputs, 5), (outputs,)
            self.a, self.b, self.c, self.d = (nn.Parameter(torch.zeros(shape).double()) for shape in shapes)

        def forward(self, x):
            return (x @ self.a + self.b).tanh() @ self.c.T + self.d

    assert network_of(convolutional, 6, 1).fan_in.tolist() == [6] * 7 + [1] + [1] * 2
    by_hand = network_of(ByHand, 3, 1)
    assert by_hand.fan_in.tolist() == Perceptron((3, 5, 1)).fan_in.tolist() and by_hand.depth == 1


@given(
    st.lists(st.integers(1, 5), min_size=2, max_size=4),
    st.sampled_from([nn.ReLU, nn.Tanh, nn.Sigmoid, nn.GELU, lambda: nn.LeakyReLU(0.3)]),
)
def test_a_plain_sequential_is_compiled_and_computes_the_same(sizes, activation):
    def build(inputs, outputs):
        pairs = [nn.Sequential(nn.Linear(*pair), activation()) for pair in pairwise(sizes[:-1])]
        return nn.Sequential(*pairs, nn.Linear(sizes[-2], outputs))

    network, module, x = (
        network_of(build, sizes[0], sizes[-1]),
        build(sizes[0], sizes[-1]),
        torch.randn(7, sizes[0]),
    )
    assert type(network) is Perceptron
    torch.testing.assert_close(
        network.forward(nn.utils.parameters_to_vector(module.parameters()), x), module(x)
    )


def hooked(inputs, outputs):
    module = stack(nn.Tanh())(inputs, outputs)
    module[0].register_forward_hook(lambda layer, given, result: 2 * result)
    return module


@pytest.mark.parametrize(
    "build",
    [
        hooked,
        stack(nn.GELU("tanh")),
        stack(nn.Tanh(), nn.Linear(4, 4), nn.ReLU()),
        stack(nn.Tanh(), nn.Linear(4, 4, bias=False), nn.Tanh()),
        stack(nn.Tanh(), nn.Linear(4, 4).requires_grad_(False), nn.Tanh()),
        lambda *sizes: stack(nn.Dropout(), nn.BatchNorm1d(4))(*sizes).eval(),
    ],
)
def test_a_sequential_that_is_no_perceptron_runs_through_autograd(build):
    assert type(network_of(build, 2, 1)) is ModuleNetwork


UNREGISTERED = nn.Linear(3, 3)


class Noise(nn.Module):
    def forward(self, x):
        return x + torch.tensor(RNG.normal(size=x.shape)).float()


class Redrawn(Line):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.shift = RNG.normal(size=3).sum()

    def forward(self, x):
        return super().forward(x) + 10 * self.shift


class Kept(Line):
    def forward(self, x):
        with torch.no_grad():
            shift = self.line.bias.tanh()
        return x @ self.line.weight.T + shift


def listing(read):
    class Listed(Line):
        def __init__(self, *sizes):
            super().__init__(*sizes)
            self.kept = [read(self.line.weight)]

        def forward(self, x):
            return x @ self.kept[0].T + self.line.bias

    return Listed


class Constrained(Line):
    def forward(self, x):
        self.line.weight.data = self.line.weight.data.renorm(2, 0, 10.0)
        return self.line(x)


class Steps(Recurrent):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.cell.batch_first = False


@pytest.mark.parametrize(
    ("build", "said"),
    [
        (stack(nn.Dropout(0.0001)), r"random.*'1' \(Dropout\)"),
        (wrapping(lambda body, x: body(x), nn.Tanh, Noise), r"random.*'body.2' \(Noise\)"),
        (
            wrapping(lambda body, x: body(nn.functional.dropout(x))),
            "random.*forward.*Mine",
        ),
        (
            wrapping(lambda body, x: body(x), lambda: nn.BatchNorm1d(4)),
            r"'body.1' \(BatchNorm1d\).*Mine",
        ),
        (stack(nn.Softmax(dim=0)), r"batch.*'1' \(Softmax\)"),
        (wrapping(lambda body, x: body(x - x.mean(0))), "batch.*forward.*Mine"),
        (lambda *sizes: nn.Sequential(nn.Linear(*sizes), nn.Softmax(1)), "last softmax"),
        (wrapping(lambda body, x: torch.sigmoid(body(x))), "last sigmoid"),
        (wrapping(lambda body, x: UNREGISTERED(body(x))), "nn.ModuleList"),
        (lambda inputs, _: nn.Linear(inputs, 5), r"\(rows, 3\).*\(13, 5\)"),
        (wrapping(lambda body, x: (body(x), x)), "give a tuple"),
        (wrapping(lambda body, x: body(x).detach()), "no gradient"),
        (lambda *_: nn.Tanh(), "no trainable parameter"),
        (lambda *_: "net", "must return a torch.nn.Module"),
        (lambda *_: nn.Linear(1000, 500), "500,500.*limit"),
        (lambda *_: nn.Linear(7, 3), "RuntimeError"),
        (Kept, "line.bias.*no gradient"),
        (listing(lambda weight: weight), "line.weight.*reference"),
        (listing(torch.Tensor.detach), "line.weight.*reference"),
        (Constrained, "changes line.weight"),
        (stack(parametrizations.spectral_norm(nn.Linear(4, 4))), "evaluation mode"),
        (wrapping(lambda body, x: body(x + 1e-5 * x.mean(0))), "other rows"),
        (Steps, "batch_first=True"),
        (wrapping(lambda body, x: body(x.log())), "scaling=none"),
        (Redrawn, "another function"),
        (wrapping(lambda body, x: x.nothing), "test_networks.py, line"),
    ],
)
def test_a_module_that_defines_no_density_is_refused_with_the_cause(build, said):
    with pytest.raises(UserError, match=said):
        network_of(build, 2, 3)


def ending_in(last):
    return wrapping(lambda body, x: last(body(x)), nn.Tanh)


@pytest.mark.parametrize(
    ("last", "likelihood", "y", "named"),
    [
        (nn.functional.softplus, LearnedNoise(), Y, "softplus"),
        (nn.functional.softplus, LearnedNoise(), np.exp(Y), None),
        (torch.relu, LearnedNoise(), Y, "relu"),
        (torch.exp, LearnedNoise(), Y, "exp"),
        (torch.tanh, LearnedNoise(), Y, "tanh"),
        (lambda h: 5 * h.tanh(), LearnedNoise(), Y, None),
        (lambda h: h, LearnedNoise(), 1e4 * Y, None),
        (torch.sigmoid, Bernoulli(), Y > 0, "sigmoid"),
        (torch.relu, Bernoulli(), Y > 0, "relu"),
        (lambda h: h.log_softmax(1), Categorical(20), Y > 0, None),
    ],
)
def test_outputs_must_be_able_to_reach_the_targets(last, likelihood, y, named):
    with pytest.raises(UserError, match=f"its last {named}") if named else nullcontext():
        assert networks.network_of(ending_in(last), likelihood, X, y).outputs == likelihood.outputs


def test_the_outputs_that_describe_the_noise_are_explained():
    varying = bnnexp.BayesianRegressor(noise="varying", network=lambda inputs, _: nn.Linear(inputs, 1))
    with pytest.raises(UserError, match="noise=null"):
        varying.fit(X, Y)
    varying.network = ending_in(lambda h: torch.hstack([h[:, :1], nn.functional.softplus(h[:, 1:])]))
    with pytest.raises(UserError, match="its last softplus"):
        varying.fit(X, Y)


def test_a_parameter_that_is_unused_or_only_chooses_a_branch_is_named_and_not_refused():
    class Chosen(Line):
        def __init__(self, *sizes):
            super().__init__(*sizes)
            self.gate = nn.Linear(2, 2)

        def forward(self, x):
            return self.line(x) * [1, -2][self.gate.bias.argmax().tolist()]

    with pytest.warns(UserWarning, match=r"gate\.weight, gate\.bias"):
        bnnexp.BayesianRegressor(network=Chosen, method="prior", noise=1.0).fit(X, Y)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kept", [False, True])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda layer: prune.l1_unstructured(layer, "weight", 0.25),
        nn.utils.weight_norm,
        parametrizations.weight_norm,
        parametrizations.orthogonal,
    ],
)
def test_a_layer_with_a_computed_weight_runs_and_its_bias_has_its_fan_in(wrap, kept):
    def new(inputs, outputs):
        return nn.Sequential(wrap(nn.Linear(inputs, 4)), nn.Tanh(), nn.Linear(4, outputs))

    build = cache(new) if kept else new
    network, module = network_of(build, 3, 1), started_anew(build, 3, 1)
    assert network.named(torch.tensor(network.fan_in))["0.bias"].tolist() == [3] * 4
    assert network.depth == 1 and len(network.layer_sizes) == 2
    x, weights = torch.randn(5, 3), nn.utils.parameters_to_vector(module.parameters())
    torch.testing.assert_close(network.forward(weights, x), module(x))


def test_a_compiled_module_is_the_module_itself():
    def build(*sizes):
        return nn.Sequential(torch.compile(stack(nn.Tanh())(*sizes), backend="eager"))

    assert network_of(build, 2, 1) == Perceptron((2, 4, 1), "tanh")


def test_a_module_may_refer_to_itself_in_a_closure():
    class Closed(Line):
        def __init__(self, *sizes):
            super().__init__(*sizes)
            self.forward = lambda x: 2 * self.line(x)

    assert network_of(Closed, 2, 1).forward(torch.ones(3), torch.ones(1, 2)).item() == 6


def test_a_network_is_keyed_by_what_it_computes():
    def key(forward, name="Mine"):
        return digest(network_of(type(name, (wrapping(forward, nn.Tanh),), {}), 2, 1))

    others = [
        lambda body, x: body(x),
        lambda body, x: body(x).clamp(-20, 20),
        lambda body, x: body(x.clamp(-8, 8)),
        lambda body, x: 1.0001 * body(x),
        lambda body, x: 2 * body(x) - body(x).detach(),
    ]
    assert key(others[0]) == key(lambda body, x: body(x + 0), "Renamed")
    assert len(set(map(key, others))) == len(others)


def test_a_network_that_has_changed_is_not_run_under_its_old_key():
    factor = [1.0]
    build = wrapping(lambda body, x: factor[0] * body(x))
    network = network_of(build, 2, 1)
    target = Target(Model(network, LearnedNoise(), GaussianPrior.by_layer(network, "unit")), X, Y)
    in_a_job, factor[0] = copy.copy(network), 2.0
    for use in lambda: in_a_job.module(torch.device("cpu")), lambda: bnnexp.Task(target, build):
        with pytest.raises(UserError, match="another function"):
            use()


class Loose(Line):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.shift, self.scales = torch.ones(1).double(), [torch.ones(1)]

    def forward(self, x):
        return self.line(x) * self.scales[0] + self.shift + torch.zeros(len(x), 1)


NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("device", ["meta", pytest.param("cuda", marks=NEEDS_CUDA)])
def test_plain_tensors_follow_the_module_to_its_device(device):
    found = network_of(Loose, 2, 1).forward(torch.ones(4, 3, device=device), torch.ones(5, 2, device=device))
    assert found.device.type == device and found.shape == (4, 5, 1)
    assert device == "meta" or (found == 4).all()


SMALL = {"noise": 0.5, "prior": "unit", "chains": 2, "warmup": 30, "ess": 150, "gradients": 80_000}


@pytest.mark.slow
# One that samples, one that trains and one that linearises. `test_other_models.py` has all, through autograd.
@pytest.mark.parametrize("method", [REFERENCE, "full", "laplace"])
def test_each_kind_of_method_gives_a_linear_module_its_exact_posterior(method):
    keys = SMALL | {"scaling": "none", "restarts": 1, "steps": 450, "method": method}
    y = (Y - Y.mean()) / Y.std()
    model = bnnexp.BayesianRegressor(network=Line, **keys).fit(X, y)
    design = np.column_stack([X, np.ones(len(X))])
    covariance = np.linalg.inv(design.T @ design / 0.5**2 + np.eye(3))
    sd, found = np.sqrt(np.sum(design @ covariance * design, axis=1)), model.predict_table(X)
    assert np.abs((found["mean"] - design @ covariance @ design.T @ y / 0.5**2) / sd).max() < 0.4
    assert (found.epistemic_sd / sd).mean() == pytest.approx(1, abs=0.15)


@pytest.fixture(scope="module")
def fitted():
    return bnnexp.BayesianRegressor(network=Odd, method="laplace", noise=0.5, restarts=1, steps=300).fit(X, Y)


def test_a_saved_model_asks_for_its_network_and_checks_it(fitted, regressor, tmp_path):
    class Changed(Odd):
        def forward(self, x):
            return super().forward(x.clamp(-8, 8))

    class Clamped(Odd):
        def forward(self, x):
            return super().forward(x).clamp(max=np.quantile(predicted, 0.9))

    predicted = (fitted.predict(X) - Y.mean()) / Y.std()
    fitted.save(path := tmp_path / "m.npz")
    loaded = bnnexp.load_model(path, network=Odd)
    np.testing.assert_array_equal(loaded.predict(X), fitted.predict(X))
    assert clone(loaded).network is Odd
    for network, said in (
        (None, "Name it again"),
        (Line, "3 weights"),
        (Changed, "other outputs"),
        (Clamped, "other outputs"),
    ):
        with pytest.raises(ValueError, match=said):
            bnnexp.load_model(path, network=network)
    regressor.save(path)
    with pytest.raises(ValueError, match=r"not fitted.*network"):
        bnnexp.load_model(path, network=Odd)


def test_it_pickles_and_its_draws_have_the_modules_names(fitted):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))
    posterior = fitted.to_arviz().posterior
    assert posterior["first.weight"].shape == (1, 4000, 3, 2) and "frozen.weight" not in posterior


def test_a_parameter_named_noise_and_the_learned_noise_are_both_kept():
    class Noisy(Line):
        def __init__(self, *sizes):
            super().__init__(*sizes)
            self.noise = nn.Parameter(torch.zeros(2))

        def forward(self, x):
            return self.line(x + self.noise)

    posterior = (
        bnnexp.BayesianRegressor(network=Noisy, method="prior", noise=None).fit(X, Y).to_arviz().posterior
    )
    assert posterior["noise"].shape[2:] == (2,) and (posterior["likelihood_noise"] > 0).all()


def test_advice_names_no_key_that_a_network_of_ones_own_ignores():
    x = np.linspace(-3, 3, 200)[:, None]
    model = bnnexp.BayesianRegressor(network=Line, method="laplace", noise=None, restarts=1, steps=600)
    warning = model.fit(x, np.sin(3 * x[:, 0])).diagnostics_["warning"]
    assert "residuals" in warning and not re.search("depth|width", warning)


def test_a_constant_column_keeps_its_place_and_the_callers_generator_its_state():
    seen, state = [], torch.get_rng_state()
    keys = {"method": "prior", "noise": 1.0, "network": lambda *sizes: seen.append(sizes) or Line(*sizes)}
    bnnexp.BayesianRegressor(**keys).fit(np.column_stack([np.zeros(len(X)), X]), Y)
    assert set(seen) == {(3, 1)} and torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("network", [Line(2, 1), "Line", 3])
def test_a_module_in_the_place_of_its_class_is_explained(network):
    with pytest.raises(ValueError, match=r"network.*class"):
        bnnexp.BayesianRegressor(network=network).fit(X, Y)
