"""What the claims state, and the thresholds that judge them."""

from bnnexp.claims import Rule

MEASURE = (
    "The measure is ours: the total variation between predictive distributions, which is the share of "
    "probability that they place differently. The interval is over draws of the data, or over splits of a "
    "table, where it is widened because they share rows."
)
CHANGE = "at the greatest depth, less that at the least,"
ON_DATA = Rule(
    "nearer_on_data",
    "Depth brings mean-field's predictions nearer to the posterior's on the data.",
    f"mean-field's distance from NUTS on held-out rows {CHANGE}",
    below=0,
    note=f"The abstract and section 5 say that mean-field costs less in deeper networks. {MEASURE}",
    source="paper",
)
AWAY = Rule(
    "nearer_away",
    "Depth brings mean-field's predictions nearer to the posterior's away from the data.",
    f"mean-field's distance from NUTS away from the data {CHANGE}",
    below=0,
    note="Section 2.2 argues that deeper networks need not lack uncertainty between data. "
    f"Foong et al. (2020) found that trained ones still do. {MEASURE}",
    source="paper",
)
GAIN = Rule(
    "full_gain_shrinks",
    "The gain from full covariance over mean-field shrinks with depth.",
    f"mean-field's distance from NUTS on held-out rows less full covariance's, {CHANGE}",
    below=0,
    note=f"Sections 5.2 and 5.3. A gain that shrinks because both methods get worse is no support. A large "
    f"full covariance starts only from mean-field's fits, so it may miss a better optimum. {MEASURE}",
    source="paper",
)
WIDER = Rule(
    "further_with_width",
    "Width takes mean-field's predictions further from the posterior's on the data.",
    "mean-field's distance from NUTS on held-out rows at the greatest width, less that at the least,",
    above=0,
    note=MEASURE,
)
MORE_ROWS = Rule(
    "nearer_with_rows",
    "More training rows bring mean-field's predictions nearer to the posterior's on the data.",
    "mean-field's distance from NUTS on held-out rows with the most training rows, less that with "
    "the fewest,",
    below=0,
    note=MEASURE,
)
LOSS = Rule(
    "loss_falls_with_depth",
    "Depth lowers mean-field's test loss.",
    f"mean-field's negative log-likelihood on held-out rows {CHANGE}",
    below=0,
    note="A better prediction need not be nearer to the posterior's.",
)
SINGLE_NUMBER = Rule(
    "units_per_row_predict",
    "Hidden units per training row predict mean-field's distance from the posterior.",
    "the share of the variance of the distance's logarithm that a line explains, at networks left out of "
    "its fit,",
    above=0.8,
    note="The hypothesis came from the moons, so only other problems test it. Each map has its own line.",
)
TOWARDS_PRIOR = Rule(
    "width_towards_prior",
    "Width moves mean-field's predictions towards the prior's.",
    "mean-field's distance from the prior on held-out rows over NUTS's, at the greatest width less that at "
    "the least,",
    below=0,
    note=f"Coker et al. (2022) prove this for odd activations such as tanh, and show that it need not "
    f"hold for others. {MEASURE}",
    source="cited",
)
NOT_PRIOR = Rule(
    "prior_never_agrees",
    "The prior, which ignores the data, is never judged to agree with NUTS on the data.",
    "the number of references with which it agrees on held-out rows",
    below=1,
    note="A control.",
)
LINEAR_ERROR = "the error of its two distances in the two regions, as a mean in units of their floors,"
LINEAR_FULL = Rule(
    "linear_full_at_floor",
    "In linear regression, where it is exact, full covariance is at the floor.",
    LINEAR_ERROR,
    below=1,
    note="A control.",
)
LINEAR_MEANFIELD = Rule(
    "linear_meanfield_known",
    "In linear regression, mean-field is at the distance that a closed form gives.",
    LINEAR_ERROR,
    below=1,
    note="A control.",
)
