"""A model that a2f23b6 fitted with the user's network, which a fit would now refuse for its softplus."""

from pathlib import Path

import numpy as np
import pytest
from torch import nn

import bnnexp

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
MODEL = Path(__file__).with_name("a2f23b6_own_network.npz")
ROWS, PREDICTED = [[-1.0, 0.5], [0.8, -0.2]], [-0.11111458, 0.64039086]


def network(inputs, outputs, last=nn.Softplus):
    first = nn.utils.parametrizations.weight_norm(nn.Linear(inputs, 2))
    return nn.Sequential(first, nn.Tanh(), nn.Linear(2, outputs), last())


def test_it_predicts_as_it_did_also_when_saved_again_and_only_with_its_own_network(tmp_path):
    bnnexp.load_model(MODEL, network=network).save(tmp_path / "again.npz")
    for path in MODEL, tmp_path / "again.npz":
        np.testing.assert_allclose(bnnexp.load_model(path, network=network).predict(ROWS), PREDICTED, 1e-5)
        with pytest.raises(ValueError, match="other outputs"):
            bnnexp.load_model(path, network=lambda *sizes: network(*sizes, nn.Identity))
