"""An experiment runner for Bayesian neural networks. `__all__` is the whole Python interface."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"
__all__ = [
    "BayesianClassifier",
    "BayesianRegressor",
    "Task",
    "benchmark",
    "load_model",
    "load_prior",
    "meanfield_kl",
    "product_covariance",
    "sample",
]

# Resolved on first use, so that importing the package does not import torch.
_HOMES = {
    "BayesianClassifier": "bnnexp.fitting.estimators",
    "BayesianRegressor": "bnnexp.fitting.estimators",
    "Task": "bnnexp.fitting.task",
    "benchmark": "bnnexp.experiments.benchmark.notebook",
    "load_model": "bnnexp.fitting.estimators",
    "load_prior": "bnnexp.warping.prior_files",
    "meanfield_kl": "bnnexp.numerics.gaussian",
    "product_covariance": "bnnexp.numerics.product",
    "sample": "bnnexp.numerics.mcmc.torch_density",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bnnexp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
