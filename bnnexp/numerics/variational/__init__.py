"""Gaussian variational inference for a `Model`, with many independent fits as one batch.

problem = Problem(model, x, y)
fit = train(problem, Family("full"), Schedule(epochs=100, passes=30, rate=1e-2, final_rate=0), seeds=[1, 2])
weights = fit.sample(1000, seed=0)[np.nanargmax(fit.elbo(200, seed=0))]
"""

from bnnexp.numerics.variational.family import Family
from bnnexp.numerics.variational.fit import Fit
from bnnexp.numerics.variational.problem import Problem, log_likelihood
from bnnexp.numerics.variational.trainer import Schedule, train

__all__ = ["Family", "Fit", "Problem", "Schedule", "log_likelihood", "train"]
