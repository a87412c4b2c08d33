"""Variational inference with a full covariance, from where mean-field's restarts ended."""

from functools import partial

from bnnexp.inference import from_meanfield

fit_each, unit = partial(from_meanfield.fit_each, "full"), partial(from_meanfield.unit, "full")
