"""The settings of hmc_kl, as a sentence or a label names them."""

from collections.abc import Iterable

import pandas as pd

from bnnexp.report.words import span

PRIOR_NAMES = {"fan_in": "variance 1/fan-in", "unit": "variance 1"}
PROTOCOL_NAMES = {"full_size": "a fixed parameter count", "one_width": "a fixed width"}
NEAR_PRIOR = (
    "Averaging over the network's symmetries leaves both fitted Gaussians almost equal to the prior, so this "
    "KL compares two distributions that predict nothing."
)
# The columns of `gate` that hold an accuracy, and whose draws each is of.
ACCURACIES = {
    "accuracy_chains": "the chains",
    "accuracy_full": "the full-covariance fit",
    "accuracy_meanfield": "the mean-field fit",
    "accuracy_prior": "the prior",
}
MOST_ACCURACY_LOST = 0.05


def control(gate: pd.DataFrame) -> str:
    """What draws from the two Gaussians predict in these rows of `gate`, which must have a symmetric KL."""
    if (rows := gate.dropna(subset=list(ACCURACIES))).empty:
        return f"{NEAR_PRIOR} That was found on the two moons, and this run does not measure it."
    chains, full, meanfield, prior = (span(rows[column], 3) for column in ACCURACIES)
    measured = (
        f"Draws from the full-covariance fit have an accuracy of {full} and those from the mean-field fit "
        f"{meanfield}, where the prior's have {prior} and the chains' own {chains}."
    )
    best = rows[["accuracy_full", "accuracy_meanfield"]].max(axis=1)
    near_prior = (best < rows.accuracy_prior + MOST_ACCURACY_LOST).all()
    return f"{NEAR_PRIOR} {measured}" if near_prior else measured


def activation(slope: float) -> str:
    return {0.0: "ReLU", 1.0: "linear"}.get(slope, f"leaky ReLU (slope {slope:g})")


def listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values)) or "none"
