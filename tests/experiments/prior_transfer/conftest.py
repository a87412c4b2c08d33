import numpy as np
import pytest

from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.warping.covariance_functions import CovarianceFunction
from bnnexp.warping.function_prior import FunctionPrior
from bnnexp.warping.primary import Primary
from bnnexp.warping.prior_files import prior_bytes
from bnnexp.warping.processes import GaussianProcess
from bnnexp.warping.weight_mixture import WeightMixture


@pytest.fixture
def linear_prior():
    """f(x) = 5000 + slope x with slope ~ N(0, 300²): exactly its GP, in units far from the network's."""
    primary = Primary(Perceptron((1, 1)), x_centre=1.0, x_scale=2.0, y_centre=5000.0, y_scale=600.0)
    density = WeightMixture.gaussian(np.zeros(2), 1e-6, np.array([[1.0], [0.5]]))
    target = GaussianProcess(CovarianceFunction("linear", scale=300.0), mean=5000.0)
    return FunctionPrior("low_rank", target, (-2.0, 4.0), primary, density)


@pytest.fixture
def saved(tmp_path):
    """Writes a prior or a table, and gives the override that names it."""

    def save(content):
        if isinstance(content, FunctionPrior):
            (tmp_path / "prior.npz").write_bytes(prior_bytes(content))
            return f"prior.path={tmp_path / 'prior.npz'}"
        (tmp_path / "points.csv").write_text(content)
        return f"data.path={tmp_path / 'points.csv'}"

    return save
