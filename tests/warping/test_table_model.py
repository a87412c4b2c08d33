"""A prior from `warping` on the user's table, against the Gaussian process that a linear one is."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnnexp
from bnnexp.errors import UserError
from bnnexp.experiments.meanfield_cost.compute import plan
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.warping.covariance_functions import CovarianceFunction
from bnnexp.warping.function_prior import FunctionPrior
from bnnexp.warping.primary import Primary
from bnnexp.warping.prior_files import prior_bytes
from bnnexp.warping.processes import GaussianProcess
from bnnexp.warping.weight_mixture import WeightMixture

pytestmark = pytest.mark.filterwarnings("ignore:This model is not to be trusted")
MEAN, FACTOR = np.array([0.5, -0.2]), np.array([[0.2, 0.0], [0.1, 0.1]])
LINE = Primary(Perceptron((1, 1)), x_centre=12.0, x_scale=7.0, y_centre=4.0, y_scale=3.0)
PRIOR = FunctionPrior(
    "full",
    GaussianProcess(CovarianceFunction("linear")),
    (0, 24),
    LINE,
    WeightMixture.gaussian(MEAN, 1e-4, FACTOR),
)
X = np.linspace(1, 20, 30)[:, None]
Y = 2 + 0.1 * X[:, 0] + np.random.default_rng(0).normal(0, 2, 30)
DESIGN = 3.0 * np.column_stack([(X[:, 0] - 12) / 7, np.ones(30)])


@pytest.fixture
def path(tmp_path):
    (tmp_path / "my prior (1).npz").write_bytes(prior_bytes(PRIOR))
    return tmp_path / "my prior (1).npz"


def test_the_posterior_is_exact_in_the_tables_own_units_and_is_saved_without_the_priors_file(path, command):
    kernel, mean = DESIGN @ FACTOR @ FACTOR.T @ DESIGN.T, 4 + DESIGN @ MEAN
    gain = kernel @ np.linalg.inv(kernel + 4 * np.eye(30))
    pd.DataFrame({"x": X[:, 0], "y": Y}).to_csv("t.csv", index=False)
    command(
        "fit", "data.path=t.csv", f"prior={path}", "noise=2", "method=laplace", "steps=300", "--to", "m.npz"
    )
    path.unlink()
    found = bnnexp.load_model("m.npz").predict_table(X)
    np.testing.assert_allclose(found["mean"], mean + gain @ (Y - mean), atol=0.03)
    np.testing.assert_allclose(found.epistemic_sd, np.sqrt(np.diag(kernel - gain @ kernel)), rtol=0.05)
    assert bnnexp.load_model("m.npz").prior == path.name


def test_of_two_classes_the_priors_function_is_the_logit(path):
    model = bnnexp.BayesianClassifier(prior=path, method="prior").fit(X, Y > 3)
    probabilities = model.sample_functions(X, 4000)
    logits = np.log(probabilities[..., 1] / probabilities[..., 0])
    np.testing.assert_allclose(logits.mean(axis=0), 4 + DESIGN @ MEAN, atol=0.05)
    np.testing.assert_allclose(logits.std(axis=0), np.linalg.norm(DESIGN @ FACTOR, axis=1), rtol=0.05)


@pytest.mark.parametrize(
    ("x", "y", "keys", "said"),
    [
        (np.hstack([X, X**2]), Y, {}, "one feature"),
        (2 * X, Y, {}, r"= 40\b.*\[0, 24\]"),
        (X, 100 * Y, {}, "standard deviations"),
        (X, Y, {"noise": "robust"}, "has one output"),
        (X, Y, {"prior_scale": 2}, "saved prior.*prior_scale"),
        (X, Y, {"network": "a.py:B"}, "network.*prior must"),
        (X, Y, {"prior": "absent.npz"}, r"Cannot read.*absent\.npz"),
        (X, Y, {"prior": "wide"}, "or an .npz file"),
    ],
)
def test_a_table_or_a_key_that_the_prior_does_not_suit_is_refused(path, x, y, keys, said):
    with pytest.raises(ValueError, match=said):
        bnnexp.BayesianRegressor(**{"prior": path} | keys).fit(x, y)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["nuts", "prior"])
def test_a_mixtures_components_are_weighed_by_their_evidence(path, method):
    means, shares, y = MEAN + np.array([[0, -0.35], [0, -0.05]]), np.array([0.2, 0.8]), Y + 0.4
    mixture = WeightMixture(shares, means, np.array([FACTOR] * 2), np.full(2, 1e-4))
    path.write_bytes(prior_bytes(replace(PRIOR, density=mixture)))
    kernel, centres = DESIGN @ FACTOR @ FACTOR.T @ DESIGN.T, 4 + means @ DESIGN.T
    if method == "nuts":
        shares = shares * [stats.multivariate_normal(own, kernel + 4 * np.eye(30)).pdf(y) for own in centres]
        gain = kernel @ np.linalg.inv(kernel + 4 * np.eye(30))
        shares, centres, kernel = (
            shares / shares.sum(),
            centres + (y - centres) @ gain.T,
            kernel - gain @ kernel,
        )
    keys = {"method": method, "noise": 2.0, "chains": 2, "ess": 500, "warmup": 100}
    found = bnnexp.BayesianRegressor(prior=path, **keys).fit(X, y).predict_table(X)
    np.testing.assert_allclose(found["mean"], shares @ centres, atol=0.07)
    variances = np.diag(kernel) + shares @ (centres - shares @ centres) ** 2
    np.testing.assert_allclose(found.epistemic_sd, np.sqrt(variances), rtol=0.1)


@pytest.mark.parametrize("method", ["langevin", "meanfield", "laplace"])
def test_a_method_that_cannot_weigh_a_mixtures_components_is_refused(path, configure, method):
    mixture = WeightMixture(
        np.full(2, 0.5), np.array([MEAN, -MEAN]), np.array([FACTOR] * 2), np.full(2, 1e-4)
    )
    path.write_bytes(prior_bytes(replace(PRIOR, density=mixture)))
    with pytest.raises(ValueError, match=f"{method}.*mixture.*NUTS"):
        bnnexp.BayesianRegressor(prior=path, method=method).fit(X, Y)
    np.savetxt(table := path.with_name("table.csv"), np.column_stack([X, Y]), delimiter=",")
    with pytest.raises(UserError, match=f"{method}.*mixture.*NUTS"):
        plan(configure("meanfield_cost", f"data.path={table}", f"prior={path}", f"method={method}"))
