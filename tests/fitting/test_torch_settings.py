"""No setting of torch that the caller has made changes a fit or a prediction, or is lost."""

from contextlib import contextmanager
from functools import partial
from operator import attrgetter

import numpy as np
import pytest
import torch

import bnnexp
from bnnexp.inference.methods import REFERENCE, approximations

X = np.random.default_rng(0).normal(size=(40, 2))
PLACES = "cuda.matmul", "mkldnn.matmul", "mkldnn.conv"
SMALL = {"depth": 1, "width": 24, "steps": 300, "restarts": 1, "chains": 2, "warmup": 20, "gradients": 1000}


@contextmanager
def setting(get, put, value):
    before = get()
    put(value)
    try:
        yield
        assert get() == value
    finally:
        put(before)


@contextmanager
def unusual_settings():
    with (
        setting(torch.get_default_dtype, torch.set_default_dtype, torch.float64),
        setting(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "medium"),
        setting(torch.get_num_threads, torch.set_num_threads, 2),
        torch.device("meta"),
        torch.autocast("cpu"),
        torch.inference_mode(),
    ):
        yield


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", [REFERENCE, *approximations()])
def test_a_fit_its_predictions_and_its_file(method, tmp_path):
    def predictions():
        model = bnnexp.BayesianRegressor(method=method, noise=None, **SMALL).fit(X, X[:, 0])
        model.save(tmp_path / "model.npz")
        return bnnexp.load_model(tmp_path / "model.npz").log_density(X, X[:, 0])

    expected = predictions()
    with unusual_settings():
        np.testing.assert_array_equal(predictions(), expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.skipif(not hasattr(torch.backends, "fp32_precision"), reason="needs torch 2.9")
@pytest.mark.parametrize(
    ("place", "value"), [("cuda.matmul", "tf32"), ("mkldnn.matmul", "bf16"), ("", "tf32")]
)
def test_the_newer_settings_of_precision(place, value):
    def precisions():
        return [own.fp32_precision for own in (torch.backends, *attrgetter(*PLACES)(torch.backends))]

    model = bnnexp.BayesianRegressor(method="laplace", noise=1.0, **SMALL).fit(X, X[:, 0])
    expected, before = model.predict(X), precisions()
    owner = attrgetter(place)(torch.backends) if place else torch.backends
    with setting(lambda: owner.fp32_precision, partial(setattr, owner, "fp32_precision"), value):
        np.testing.assert_array_equal(model.fit(X, X[:, 0]).predict(X), expected)
    assert precisions() == before
