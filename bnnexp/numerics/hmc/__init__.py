"""Hamiltonian Monte Carlo. `network` samples a `Model`, and `torch_density` any torch function.

`settings` and `diagnostics` import neither numba nor torch.
"""
