"""Chooses the regressor's defaults without a test row: `python -m benchmarks.defaults`.

Each candidate is cross-validated inside the training rows of one split of the UCI tables, which are nearly
noiseless, and on scikit-learn's diabetes table, which is noisy. The best on the UCI tables replaces the first
candidate if it gains MARGIN there, and does not lose as much on diabetes.
"""

import warnings
from typing import Any

import numpy as np
from scipy import stats
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold, cross_val_score

from benchmarks.regressors import TABLES, Floats, split_of
from benchmarks.workload import table
from bnnexp import BayesianRegressor

MARGIN = 0.03  # nats a row
SPLIT, FOLDS = 1, 6
# All take the same number of gradients.
CANDIDATES: list[dict[str, Any]] = [
    {"prior_scale": scale, "chains": chains, "gradients": 4_800_000 // chains}
    for chains in (8, 4)
    for scale in (1.0, 1.4)
]


def _log_likelihood(model: Any, x: Floats, y: Floats) -> float:
    return float(model.log_density(x, y).mean())


def _by_fold(candidate: dict[str, Any], rows: Floats) -> Floats:
    model, folds = BayesianRegressor(**candidate), KFold(FOLDS, shuffle=True, random_state=SPLIT)
    return cross_val_score(model, rows[:, :-1], rows[:, -1], scoring=_log_likelihood, cv=folds, n_jobs=-1)


def main() -> None:
    warnings.simplefilter("ignore")
    tables = [*(split_of(name, SPLIT)[0] for name in TABLES), np.column_stack(load_diabetes(return_X_y=True))]
    scores = np.array([[_by_fold(candidate, rows) for rows in tables] for candidate in CANDIDATES])
    gains = (scores - scores[0])[:, : len(TABLES)].reshape(len(CANDIDATES), -1)
    rows = [
        [str(candidate), *(f"{mean:.3f}" for mean in own), f"{gain.mean():.3f} ± {stats.sem(gain):.3f}"]
        for candidate, own, gain in zip(CANDIDATES, scores.mean(axis=2), gains, strict=True)
    ]
    print(table(["validation log-likelihood", *TABLES, "diabetes", "gain on the UCI tables"], rows))
    best = gains.mean(axis=1).argmax()
    wins = gains[best].mean() > MARGIN > (scores[0] - scores[best])[-1].mean()
    print("Chosen:", CANDIDATES[best if wins else 0])


if __name__ == "__main__":
    main()
