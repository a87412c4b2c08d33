"""A toy method with neither an ELBO nor draws of the weights: Bayesian linear regression on the inputs."""

import numpy as np

from bnnexp.inference.posterior import Posterior


def _design(x):
    return np.column_stack([x, np.ones(len(x))])


class Lines(Posterior):
    def outputs(self, x):
        return (self.arrays["coefficients"] @ _design(x).T)[..., None]


POSTERIOR = Lines


def fit(target, budget, seed):
    design, variance = _design(target.x), target.model.likelihood.sd**2
    covariance = np.linalg.inv(design.T @ design / variance + np.eye(design.shape[1]))
    mean = covariance @ design.T @ target.y / variance
    coefficients = np.random.default_rng(seed).multivariate_normal(mean, covariance, 4000)
    return Lines(target.model, {"coefficients": coefficients}, {"condition": np.linalg.cond(covariance)})
