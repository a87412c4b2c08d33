"""Whether a prior fitted in function space reaches the posterior: the warping paper's open problem."""
