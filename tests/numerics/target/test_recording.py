"""A replayed gradient is plain autograd's, however far from where it was recorded."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils import parametrizations

from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import FixedNoise
from bnnexp.numerics.model.module import ModuleNetwork, built
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target, recording
from bnnexp.numerics.target.recording import Recorded

X, Y = np.random.default_rng(0).normal(size=(12, 4)), np.linspace(-1, 1, 12)


@pytest.fixture(autouse=True, scope="module")
def recording_at_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recording, "RECORD_AFTER", 1)
        yield


class Part(nn.Module):
    def __init__(self, forward, wrap=lambda layer: layer):
        super().__init__()
        self.compute, self.a, self.b = forward, wrap(nn.Linear(4, 4)), nn.Linear(4, 4)

    def forward(self, h):
        return self.compute(self, h)


def plain(part, h):
    return part.b(part.a(h).tanh())


def tied():
    part = Part(plain)
    part.b.weight = part.a.weight
    return part


def clamped_in_a_view(part, h):
    h = part.a(h)
    h[:, 0].clamp_(-1, 1)
    return part.b(h)


def turned_in_place(part, h):
    return (part.a(h) + 1).unsqueeze_(0).transpose_(0, 1).squeeze_(1) * part.b(h)


def with_a_reused_constant(part, h):
    scale = torch.ones(4)
    first = part.a(h) + scale
    return first + part.b(h) * scale.mul_(3)


def masked(part, h):
    h = part.a(h)
    curved = h.clone()
    curved[h < 0] = h[h < 0].exp() - 1
    return curved + part.b(h)


def routed(part, h):
    outputs, rows = torch.zeros(len(h), 4), part.a(h)[:, 0] > 0
    outputs[rows], outputs[~rows] = part.a(h[rows]), part.b(h[~rows])
    return outputs


def swallowing(part, h):
    try:
        shift = float(part.a.bias.detach().numpy().max() > 1)
    except Exception:
        shift = 0.0
    return plain(part, h) + shift


def attending(part, h):
    steps = part.a(h).view(-1, 2, 2)
    return part.b(nn.functional.scaled_dot_product_attention(steps, steps, steps.tanh()).flatten(1))


STATIC = {
    "plain": lambda: Part(plain),
    "tied": tied,
    "where": lambda: Part(lambda part, h: torch.where(h > 0, part.a(h), part.b(h)).relu_()),
    "views": lambda: Part(lambda part, h: torch.cat([part.a(h)[:, 1::2], part.b(h).T[-2:].T], 1).flip(1)),
    "gather": lambda: Part(lambda part, h: part.a(h).gather(1, part.b(h).argsort(1)) + h.max(1, True)[0]),
    "clamped in a view": lambda: Part(clamped_in_a_view),
    "turned in place": lambda: Part(turned_in_place),
    "reused constant": lambda: Part(with_a_reused_constant),
    "attention": lambda: Part(attending),
    "orthogonal": lambda: Part(plain, parametrizations.orthogonal),
    "weight norm": lambda: Part(plain, parametrizations.weight_norm),
    "layer norm": lambda: nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4), nn.GELU()),
    "convolution": lambda: nn.Sequential(
        nn.Unflatten(1, (1, 2, 2)), nn.Conv2d(1, 4, 2, padding=1), nn.MaxPool2d(3), nn.Flatten()
    ),
}
# The first three take one path at small weights, and so look static there.
DYNAMIC = {
    "rare branch": lambda: Part(lambda part, h: part.a(h) if part.a.bias.abs().max() < 1 else part.b(h)),
    "rare mask": lambda: Part(lambda part, h: plain(part, h) + len(part.b.bias[part.b.bias.abs() > 1])),
    "rare list": lambda: Part(lambda part, h: plain(part, h) + sum(w > 1 for w in part.b.bias.tolist())),
    "swallowed": lambda: Part(swallowing),
    "item": lambda: Part(lambda part, h: plain(part, h) * part.b.bias[0].item()),
    "chosen": lambda: Part(lambda part, h: [part.a, part.b][part.a.bias[:2].argmax().tolist()](h)),
    "masked": lambda: Part(masked),
    "routed": lambda: Part(routed),
}
PARTS = STATIC | DYNAMIC


def target_and_module(names):
    def build(inputs, outputs):
        parts = (nn.Sequential(PARTS[name](), nn.Softsign()) for name in names)
        return nn.Sequential(nn.Linear(inputs, 4), *parts, nn.Linear(4, outputs))

    module = built(build, 4, 1)
    shapes = tuple((name, tuple(own.shape)) for name, own in module.named_parameters())
    network = ModuleNetwork("parts", (4, 1), shapes, (1,) * len(shapes), build, batches=True)
    return Target(Model(network, FixedNoise(1.0), GaussianPrior(np.ones(network.size))), X, Y), module


def by_plain_autograd(module, position):
    weights, normal = list(module.parameters()), torch.distributions.Normal(0.0, 1.0)
    nn.utils.vector_to_parameters(torch.tensor(position).float(), weights)
    value = normal.log_prob(module(torch.tensor(X).float())[:, 0] - torch.tensor(Y)).sum()
    value = value + normal.log_prob(nn.utils.parameters_to_vector(weights).double()).sum()
    return value.item(), torch.cat([own.ravel() for own in torch.autograd.grad(value, weights)]).numpy()


def check(names, seed):
    (target, module), rng = target_and_module(names), np.random.default_rng(seed)
    density, size = target.density(), target.size
    for scale in (0.1, 0.1, 1, 3, 3, 0.1):
        position, gradient = rng.normal(0, scale, size), np.empty(size)
        value, expected = by_plain_autograd(module, position)
        assert density(position, gradient) == pytest.approx(value, rel=1e-5)
        np.testing.assert_allclose(gradient, expected, atol=1e-3 * np.abs(expected).max())
    assert density.evaluate.tapes or not set(names) <= set(STATIC)


@pytest.mark.parametrize("name", PARTS)
def test_each_part_alone(name):
    check([name], 0)


@settings(max_examples=15)
@given(st.lists(st.sampled_from(list(PARTS)), min_size=2, max_size=3), st.integers(0, 1000))
def test_modules_made_of_parts(names, seed):
    check(names, seed)


def test_several_chains_share_one_replay():
    target, module = target_and_module(["plain", "convolution"])
    density, size = target.density(), target.size
    for positions in np.random.default_rng(0).normal(size=(2, 3, size)):
        for position, *found in zip(positions, *density.evaluate(torch.tensor(positions)), strict=True):
            for own, expected in zip(found, by_plain_autograd(module, position), strict=True):
                np.testing.assert_allclose(own, expected, rtol=1e-3, atol=1e-3)
    assert len(density.evaluate.tapes) == 1


def test_a_replay_follows_the_rows_of_each_minibatch():
    (target, _), rng = target_and_module(["plain"]), np.random.default_rng(0)
    minibatches = target.minibatches()
    for _ in range(3):
        z, rows = torch.tensor(rng.normal(size=(2, 3, target.size))).float(), rng.integers(12, size=(2, 5))
        torch.testing.assert_close(minibatches(z, rows), minibatches._on_rows(z, torch.tensor(rows)[:, None]))
    assert minibatches._evaluate.tapes


def test_a_result_outlives_the_next_call_and_a_large_function_is_not_recorded(monkeypatch):
    monkeypatch.setattr(recording, "MOST_BYTES", 100)
    doubled = Recorded(lambda x: (2 * x,))
    results = [doubled(torch.full((size,), value))[0] for size in (3, 30) for value in (1.0, 2.0)]
    assert [own[0] for own in results] == [2, 4, 2, 4] and len(doubled.tapes) == 1
