"""Priors on the weights of a network of one input, fitted to a distribution over functions."""
