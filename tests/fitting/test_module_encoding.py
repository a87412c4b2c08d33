"""What the user's network is given: codes as codes, and its own units where it has any."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.nn.utils import prune

import bnnexp
from bnnexp.errors import UserError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
RNG = np.random.default_rng(0)
SHOP, U = np.resize([0, 1, 3, 4], 60), RNG.normal(size=60)
EFFECT = np.array([2.0, -2, 0, 1, -1])
Y = EFFECT[SHOP] + U + RNG.normal(0, 0.1, 60)


def module(features, **parts):
    """A linear layer on features(module, x), which notes in `seen` the rows that it last got."""

    class Mine(nn.Module):
        def __init__(self, inputs, outputs):
            super().__init__()
            for name, make in parts.items():
                setattr(self, name, make())
            self.head = nn.LazyLinear(outputs)

        def forward(self, x):
            Mine.seen = x
            return self.head(features(self, x))

    return Mine


def embedding(codes):
    return module(
        lambda own, x: torch.hstack([own.table(codes(x)), x[:, 1:]]), table=lambda: nn.Embedding(5, 2)
    )


def given_to(build, table, **keys):
    model = bnnexp.BayesianRegressor(network=build, method="prior", noise=1.0, **keys).fit(table, Y)
    model.predict(table)
    return build.seen.numpy()


@pytest.mark.parametrize(
    "codes",
    [
        lambda x: x[:, 0].long(),
        lambda x: x[:, 0].long().clamp(0, 4),
        lambda x: x.T[0].round().to(torch.int32),
    ],
)
@pytest.mark.parametrize(
    ("column", "expected"),
    [(SHOP, SHOP), (pd.Categorical(SHOP), SHOP), (np.array(list("abzcd"))[SHOP], np.resize(range(4), 60))],
)
def test_codes_arrive_as_codes_and_other_columns_standardised(codes, column, expected):
    x = given_to(embedding(codes), pd.DataFrame({"shop": column, "u": 50 + 9 * U}))
    assert x[:, 0].tolist() == expected.tolist() and abs(x[:, 1].mean()) < 0.2


def test_an_embedding_is_learned_and_saved_and_a_blank_takes_only_real_codes(tmp_path):
    build, table = embedding(lambda x: x[:, 0].long()), pd.DataFrame({"shop": SHOP, "u": U})
    keys = {"chains": 2, "gradients": 1000, "noise": 0.1}
    bnnexp.BayesianRegressor(network=build, **keys).fit(table, Y).save(tmp_path / "m.npz")
    model = bnnexp.load_model(tmp_path / "m.npz", network=build)
    np.testing.assert_allclose(model.predict(table), EFFECT[SHOP] + U, atol=0.2)
    blank = model.predict_table(table[:1].assign(shop=np.nan, u=0.0))
    assert blank.sd[0] == pytest.approx(EFFECT[SHOP].std(), rel=0.1)


def test_categories_that_would_move_the_codes_are_explained():
    build = module(lambda own, x: own.table(x[:, 1].long()), table=lambda: nn.Embedding(5, 2))
    with pytest.raises(UserError, match="codes first"):
        given_to(build, pd.DataFrame({"kind": np.resize(list("xyz"), 60), "shop": SHOP}))


def under_no_grad(own, x):
    with torch.no_grad():
        return own.body(x)


@pytest.mark.parametrize(
    "build",
    [
        module(under_no_grad, body=lambda: nn.Linear(1, 2).requires_grad_(False)),
        module(lambda own, x: x - own.mean, mean=lambda: torch.tensor([50.0])),
        module(lambda own, x: own.norm(x), norm=lambda: with_statistics(nn.BatchNorm1d(1).eval())),
        module(lambda own, x: x / 255),
    ],
)
def test_a_module_with_units_of_its_own_is_rescaled_only_on_request(build):
    far = 50 + 9 * U[:, None]
    with pytest.raises(UserError, match=r"scaling=none.*rescale=true"):
        given_to(build, far)
    np.testing.assert_allclose(given_to(build, far, scaling="none"), far, rtol=1e-6)
    assert abs(given_to(build, far, rescale=True).mean()) < 0.2
    np.testing.assert_allclose(given_to(build, U[:, None]), U[:, None], rtol=1e-6)


def with_statistics(norm):
    norm.running_mean.fill_(50)
    return norm


def test_masks_and_constants_behind_an_inferred_layer_raise_no_question():
    build = module(
        lambda own, x: 30 * own.body(x * torch.ones(1)).tanh() + 0.5,
        body=lambda: prune.l1_unstructured(nn.Linear(1, 4), "weight", 0.5),
    )
    assert abs(given_to(build, 50 + 9 * U[:, None]).mean()) < 0.2
