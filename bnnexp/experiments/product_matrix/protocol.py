"""The paper's constants (appendices B.1 and C.2), and the few choices added to them."""

SLOPES = {"linear": 1.0, "leaky": 0.1}
PRIOR_SD = 0.23
INITIAL_RHO = -3.0
RATE = 1e-3
BATCH = 64

# Lemma 1: from this many matrices on, no entry of the covariance need be zero.
FULL_DEPTH = 3

# Figure 9.
RANDOM_DEPTH = 5
RANDOM_MEAN = 0.01
RANDOM_SD = 0.3

# Figure 10.
PRIOR_DEPTH = 7
STEADY_WIDTH = round(PRIOR_SD**-2)
# The paper gives no width for it: that of its networks, and the one at which PRIOR_SD keeps the variance.
PRIOR_WIDTHS = (16, STEADY_WIDTH)

# An entry counts as multimodal at this p-value or below.
MODE_LEVEL = 0.01
