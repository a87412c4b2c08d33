"""Markov chains over any gradient function: `network` runs them on the kernel, `torch_density` on torch.

`settings` and `diagnostics` import neither numba nor torch.
"""
