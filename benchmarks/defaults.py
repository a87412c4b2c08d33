"""Chooses the defaults without a test row: `python -m benchmarks.defaults`.

Each candidate is fitted to three quarters of the training rows of one split, and scored on the rest.
The best replaces the first if it gains MARGIN on average, and loses under thrice that on every table.
"""

import os
import time
import warnings
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import log_loss

from benchmarks.tables import CLASSIFICATIONS, REGRESSIONS, check_present
from benchmarks.workload import table
from bnnexp import BayesianClassifier, BayesianRegressor

MARGIN = 0.03  # nats a row
SPLIT = 0
TABLES = (
    "concrete",
    "energy",
    "yacht",
    "concrete, 150 rows",
    "diabetes",
    "Friedman 1, 300 rows",
    "skewed, 150 rows",
    "Iris",
    "breast cancer",
)
# All take about the same time.
CANDIDATES: list[dict[str, Any]] = [
    {},
    {"prior_scale": 0.5},
    {"prior_scale": 2.0},
    {"depth": 3, "width": 12},
    {"chains": 2, "gradients": 2_400_000},
]


def _score(candidate: dict[str, Any], name: str) -> tuple[float, float]:
    """The validation log-likelihood, and the CPU seconds."""
    warnings.simplefilter("ignore")
    rows = np.random.default_rng(SPLIT).permutation((REGRESSIONS | CLASSIFICATIONS)[name](SPLIT)[0])
    (held, kept), began = np.split(rows, [len(rows) // 4]), time.process_time()
    if name in REGRESSIONS:
        regressor = BayesianRegressor(**candidate).fit(kept[:, :-1], kept[:, -1])
        return regressor.log_density(held[:, :-1], held[:, -1]).mean(), time.process_time() - began
    classifier = BayesianClassifier(**candidate).fit(kept[:, :-1], kept[:, -1])
    return -log_loss(held[:, -1], classifier.predict_proba(held[:, :-1])), time.process_time() - began


def main() -> None:
    check_present(TABLES)
    calls = (delayed(_score)(candidate, name) for candidate in CANDIDATES for name in TABLES)
    scores, seconds = np.reshape(
        Parallel(os.cpu_count())(calls), (len(CANDIDATES), len(TABLES), 2)
    ).transpose(2, 0, 1)
    gains = scores - scores[0]
    rows = [
        [str(candidate), *(f"{score:.3f}" for score in own), f"{gain.mean():.3f}", f"{spent.mean():.1f}"]
        for candidate, own, gain, spent in zip(CANDIDATES, scores, gains, seconds, strict=True)
    ]
    print(table(["validation log-likelihood", *TABLES, "mean gain", "CPU seconds"], rows))
    best = np.where(gains.min(axis=1) > -3 * MARGIN, gains.mean(axis=1), -np.inf).argmax()
    print("Chosen:", CANDIDATES[best if gains[best].mean() > MARGIN else 0])


if __name__ == "__main__":
    main()
