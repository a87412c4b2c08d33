"""Gaussian variational inference for a `Target`, with many independent fits as one batch."""
