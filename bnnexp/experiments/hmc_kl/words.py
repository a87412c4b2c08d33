"""The experiment's prose, and what its claims, captions and answer all say."""

import pandas as pd

from bnnexp.experiments.hmc_kl.config import RECTIFIERS, Config
from bnnexp.report.prose import Prose
from bnnexp.report.words import activation_label

PROSE = Prose("bnnexp.experiments.hmc_kl")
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
    rows = gate.dropna(subset=list(ACCURACIES))
    best = rows[["accuracy_full", "accuracy_meanfield"]].max(axis=1)
    near_prior = (best < rows.accuracy_prior + MOST_ACCURACY_LOST).all()
    return PROSE.text("control", rows=rows, near_prior=near_prior)


def activation(config: Config, slope: float) -> str:
    if config.activation not in RECTIFIERS:
        return activation_label(config.activation)
    return {0.0: "ReLU", 1.0: "linear"}.get(slope, f"leaky ReLU (slope {slope:g})")
