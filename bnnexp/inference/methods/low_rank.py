"""Variational inference with a diagonal plus low-rank covariance, from where mean-field's restarts ended."""

from functools import partial

from bnnexp.inference import richer

fit_each, unit = partial(richer.fit_each, "low_rank"), partial(richer.unit, "low_rank")
