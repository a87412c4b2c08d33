"""Chooses the regressor's defaults without a test row: `python -m benchmarks.defaults`.

Each candidate is cross-validated inside the training rows of one split of the UCI tables, which are nearly
noiseless, and on scikit-learn's diabetes table, which is noisy. Of those whose fits warn no more often than
the first candidate's, the best on the UCI tables replaces it, if it gains MARGIN there and does not lose as
much on diabetes.
"""

import warnings
from typing import Any

import numpy as np
from scipy import stats
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold, cross_validate

from benchmarks.regressors import TABLES, Floats, split_of
from benchmarks.workload import table
from bnnexp import BayesianRegressor

MARGIN = 0.03  # nats a row
SPLIT, FOLDS = 1, 6
# All take the same number of gradients.
CANDIDATES: list[dict[str, Any]] = [
    {"prior_scale": scale, "chains": chains, "gradients": 4_800_000 // chains}
    for chains in (4, 2)
    for scale in (1.0, 1.4)
]


def _scores(model: Any, x: Floats, y: Floats) -> dict[str, float]:
    return {"score": model.log_density(x, y).mean(), "warns": float(bool(model.diagnostics_["warning"]))}


def _by_fold(candidate: dict[str, Any], rows: Floats) -> Floats:
    """(folds, 2): the log-likelihood, and whether the fit warns."""
    model, folds = BayesianRegressor(**candidate), KFold(FOLDS, shuffle=True, random_state=SPLIT)
    found = cross_validate(model, rows[:, :-1], rows[:, -1], scoring=_scores, cv=folds, n_jobs=-1)
    return np.column_stack([found["test_score"], found["test_warns"]])


def main() -> None:
    warnings.simplefilter("ignore")
    tables = [*(split_of(name, SPLIT)[0] for name in TABLES), np.column_stack(load_diabetes(return_X_y=True))]
    found = np.array([[_by_fold(candidate, rows) for rows in tables] for candidate in CANDIDATES])
    scores, warned = found[..., 0], found[..., 1].sum(axis=2)
    gains = (scores - scores[0])[:, : len(TABLES)].reshape(len(CANDIDATES), -1)
    rows = []
    for candidate, means, counts, gain in zip(CANDIDATES, scores.mean(axis=2), warned, gains, strict=True):
        cells = [f"{mean:.3f} ({count:.0f})" for mean, count in zip(means, counts, strict=True)]
        rows.append([str(candidate), *cells, f"{gain.mean():.3f} ± {stats.sem(gain):.3f}"])
    print(table(["validation log-likelihood (fits that warn)", *TABLES, "diabetes", "UCI gain"], rows))
    best = np.where(warned.sum(axis=1) <= warned[0].sum(), gains.mean(axis=1), -np.inf).argmax()
    wins = gains[best].mean() > MARGIN > (scores[0] - scores[best])[-1].mean()
    print("Chosen:", CANDIDATES[best if wins else 0])


if __name__ == "__main__":
    main()
