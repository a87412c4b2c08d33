"""How activations, and the warping experiments' cases and priors, are named in sentences and figures."""

ACTIVATIONS = {"relu": "ReLU", "leaky": "leaky ReLU", "rbf": "RBF", "sin": "sine"}
TARGETS = {
    "rbf": "RBF GP",
    "periodic": "periodic GP",
    "rational_quadratic": "rational quadratic GP",
    "matern": "Matérn GP",
    "linear": "linear GP",
    "abs": "absolute values",
    "curves": "example curves",
}
PRIORS = {
    "diagonal": "diagonal prior",
    "direct": "tuned diagonal prior",
    "low_rank": "low-rank prior",
    "full": "full-covariance prior",
    "mixture": "mixture prior",
}


def activation_label(activation: str) -> str:
    return ACTIVATIONS.get(activation, activation)


def case_label(case: str, between: str = " for the ") -> str:
    """`relu_rbf` is "ReLU network for the RBF GP"."""
    activation, target = case.split("_", 1)
    return f"{activation_label(activation)} network{between}{TARGETS[target]}"


def prior_label(prior: str) -> str:
    """A saved prior may have any name."""
    return PRIORS.get(prior, f"{prior} prior")
