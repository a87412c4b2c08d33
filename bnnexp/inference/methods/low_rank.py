"""Variational inference with a diagonal plus low-rank covariance, from where mean-field's restarts ended."""

from functools import partial

from bnnexp.inference import from_meanfield

fit_each, unit = partial(from_meanfield.fit_each, "low_rank"), partial(from_meanfield.unit, "low_rank")
