"""The two papers, as the index presents them."""

from typing import NamedTuple


class Paper(NamedTuple):
    key: str  # its figures' files start with <key>_fig
    title: str
    authors: str
    experiments: tuple[str, ...]  # in the order of their findings
    headline: str = ""  # the experiment whose main figure follows the findings


PAPERS = (
    Paper(
        "depth",
        "Try Depth Instead of Weight Correlations",
        "Farquhar, Smith and Gal",
        ("function_space", "hmc_kl", "product_matrix", "iris_depth", "in_between"),
        "function_space",
    ),
    Paper(
        "warping",
        "Characterizing and Warping the Function Space of Bayesian Neural Networks",
        "Flam-Shepherd, Requeima and Duvenaud",
        ("warping", "prior_transfer"),
    ),
)
