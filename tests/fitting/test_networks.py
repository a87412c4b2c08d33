"""The user's own module: what is computed from it, what is refused, and how a saved model knows it again."""

import pickle
import re
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from torch import nn

import bnnexp
from bnnexp.errors import UserError
from bnnexp.fitting.networks import network_of
from bnnexp.inference.methods import REFERENCE
from bnnexp.numerics.model.module import ModuleNetwork, started_anew, trainable
from bnnexp.numerics.model.perceptron import Perceptron

pytestmark = pytest.mark.filterwarnings("ignore:This model is not to be trusted")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 2))
Y = X @ [1.0, -0.5] + RNG.normal(0, 0.5, 40)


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


@pytest.mark.parametrize(
    ("build", "said"),
    [
        (stack(nn.Dropout(0.0001)), "random, because of the layer '1' (Dropout)"),
        (wrapping(lambda body, x: body(x), nn.Tanh, Noise), "random, because of the layer 'body.2' (Noise)"),
        (
            wrapping(lambda body, x: body(nn.functional.dropout(x))),
            "random, because of the forward method of Mine",
        ),
        (
            wrapping(lambda body, x: body(x), lambda: nn.BatchNorm1d(4)),
            "the layer 'body.1' (BatchNorm1d) of Mine",
        ),
        (stack(nn.Softmax(dim=0)), "other rows of its batch, because of the layer '1' (Softmax)"),
        (wrapping(lambda body, x: body(x - x.mean(0))), "batch, because of the forward method of Mine"),
        (lambda *sizes: nn.Sequential(nn.Linear(*sizes), nn.Softmax(1)), "Remove its last softmax"),
        (wrapping(lambda body, x: torch.sigmoid(body(x))), "Remove its last softmax or sigmoid"),
        (wrapping(lambda body, x: UNREGISTERED(body(x))), "nn.ModuleList"),
        (lambda inputs, _: nn.Linear(inputs, 5), "shape (rows, 3), but 13 rows give shape (13, 5)"),
        (wrapping(lambda body, x: (body(x), x)), "give a tuple"),
        (wrapping(lambda body, x: body(x).detach()), "no gradient"),
        (lambda *_: nn.Tanh(), "no trainable parameter"),
        (lambda *_: "net", "must return a torch.nn.Module"),
        (lambda *_: nn.Linear(100, 100), "10,100 parameters, over the limit"),
        (lambda *_: nn.Linear(7, 3), "RuntimeError"),
        (Redrawn, "another function each time that it is built"),
        (wrapping(lambda body, x: x.nothing), "test_networks.py, line"),
    ],
)
def test_a_module_that_defines_no_density_is_refused_with_the_cause(build, said):
    with pytest.raises(UserError, match=re.escape(said)):
        network_of(build, 2, 3)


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

    fitted.save(path := tmp_path / "m.npz")
    loaded = bnnexp.load_model(path, network=Odd)
    np.testing.assert_array_equal(loaded.predict(X), fitted.predict(X))
    assert clone(loaded).network is Odd
    for network, said in (None, "Name it again"), (Line, "it has 3 weights"), (Changed, "give other outputs"):
        with pytest.raises(ValueError, match=said):
            bnnexp.load_model(path, network=network)
    regressor.save(path)
    with pytest.raises(ValueError, match="not fitted with a network of your own"):
        bnnexp.load_model(path, network=Odd)


def test_it_pickles_and_its_draws_have_the_modules_names(fitted):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))
    posterior = fitted.to_arviz().posterior
    assert posterior["first.weight"].shape == (1, 4000, 3, 2) and "frozen.weight" not in posterior


def test_a_constant_column_keeps_its_place_and_the_callers_generator_its_state():
    seen, state = [], torch.get_rng_state()
    keys = {"method": "prior", "noise": 1.0, "network": lambda *sizes: seen.append(sizes) or Line(*sizes)}
    bnnexp.BayesianRegressor(**keys).fit(np.column_stack([np.zeros(len(X)), X]), Y)
    assert set(seen) == {(3, 1)} and torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("network", [Line(2, 1), "Line", 3])
def test_a_module_in_the_place_of_its_class_is_explained(network):
    with pytest.raises(ValueError, match="must be a class or a function"):
        bnnexp.BayesianRegressor(network=network).fit(X, Y)
