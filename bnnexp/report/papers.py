"""The two papers, as the index presents them."""

from typing import NamedTuple


class Paper(NamedTuple):
    key: str  # its figures' files start with <key>_fig
    title: str
    authors: str
    thesis: str
    experiments: tuple[str, ...]  # in the order of their findings
    headline: str = ""  # the experiment on whose main figure the index opens


PAPERS = (
    Paper(
        "depth",
        "Try Depth Instead of Weight Correlations",
        "Farquhar, Smith and Gal",
        "The paper argues that a deep network loses little under mean-field, because products of independent "
        "weights are correlated. Its Figure 6 measures the loss as a KL divergence, in nats.",
        ("function_space", "image_depth", "hmc_kl", "product_matrix", "iris_depth", "in_between"),
        "function_space",
    ),
    Paper(
        "warping",
        "Characterizing and Warping the Function Space of Bayesian Neural Networks",
        "Flam-Shepherd, Requeima and Duvenaud",
        "The paper learns a prior over weights whose functions imitate a target, such as a Gaussian process "
        "(GP), and compares it with the usual prior N(0, I).",
        ("warping", "prior_transfer"),
    ),
)
