"""Gaussian variational inference for a `Problem`, with many independent fits as one batch."""
