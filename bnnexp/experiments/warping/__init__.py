"""Weight priors from function priors: the warping paper, and priors to take away."""
