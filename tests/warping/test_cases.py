from dataclasses import replace

import numpy as np
import pytest

from bnnexp.experiments.warping.measures import covariance_error
from bnnexp.numerics.gaussian import Gaussian
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.warping.cases import Case, fit_case, priors_of
from bnnexp.warping.covariance_functions import CovarianceFunction
from bnnexp.warping.hypernetwork import HyperTraining
from bnnexp.warping.processes import GaussianProcess

SMALL = Case(
    Perceptron((1, 10, 1), "tanh"),
    GaussianProcess(CovarianceFunction("rbf", 1, 4)),
    np.linspace(-10, 10, 16),
    HyperTraining(20),
    0,
)


def test_correlated_priors_match_a_target_in_the_thousands_between_the_grids_points():
    target = GaussianProcess(CovarianceFunction("rbf", 3000.0, 8.0), 20_000.0)
    row = replace(SMALL, target=target, x=np.linspace(100, 140, 16), training=HyperTraining(600))
    x = np.linspace(101, 139, 23)
    fits = {name: Gaussian.fit(p.functions(x, 4000)) for name, p in priors_of(row, fit_case(row)).items()}
    errors = {name: covariance_error(fit.covariance, target.kernel(x)) for name, fit in fits.items()}
    assert max(errors["full"], errors["low_rank"], errors["mixture"]) < 0.15 < errors["diagonal"]
    assert errors["direct"] < errors["diagonal"]
    assert fits["full"].mean == pytest.approx(20_000, abs=300)


def test_a_fit_depends_on_its_seed_and_repeat_alone():
    first, again = fit_case(SMALL), fit_case(SMALL)
    assert all(np.array_equal(first[name], again[name]) for name in first)
    for other in (replace(SMALL, seed=1), replace(SMALL, repeat=1)):
        assert not np.array_equal(fit_case(other)["full_means"], first["full_means"])
