"""Variational inference with a full covariance, from where mean-field's restarts ended."""

from functools import partial

from bnnexp.inference import richer

fit_each, unit = partial(richer.fit_each, "full"), partial(richer.unit, "full")
