"""The settings of hmc_kl, as a sentence or a label names them."""

from collections.abc import Iterable

PRIOR_NAMES = {"fan_in": "variance 1/fan-in", "unit": "variance 1"}
PROTOCOL_NAMES = {
    "paper": "the paper's protocol",
    "controlled": "small networks",
    "full_size": "equal weights at every depth",
    "one_width": "equal width at every depth",
}
NEAR_PRIOR = (
    "Averaging over the network's symmetries leaves both fitted Gaussians almost equal to the prior, so this "
    "KL compares two distributions that predict nothing."
)


def activation(slope: float) -> str:
    return {0.0: "ReLU", 1.0: "linear"}.get(slope, f"leaky ReLU (slope {slope:g})")


def listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values)) or "none"


def layers(depth: int) -> str:
    return f"{depth} hidden layer{'s' * int(depth != 1)}"
