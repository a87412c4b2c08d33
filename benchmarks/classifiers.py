"""The default classifier against tuned logistic regression: `python -m benchmarks.classifiers`."""

import os
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.tables import CLASSIFICATIONS, check_present
from benchmarks.workload import table
from bnnexp import BayesianClassifier

SPLITS = (1, 2, 3)  # the defaults are chosen within the training rows of split 0


def _losses(name: str, split: int) -> list[float]:
    """Our test log loss and logistic regression's, and whether our fit warns."""
    warnings.simplefilter("ignore")
    train, test = CLASSIFICATIONS[name](split)
    tuned = GridSearchCV(
        LogisticRegression(max_iter=10_000), {"C": np.logspace(-3, 4, 15)}, scoring="neg_log_loss"
    )
    ours, peer = (
        model.fit(train[:, :-1], train[:, -1])
        for model in (BayesianClassifier(), make_pipeline(StandardScaler(), tuned))
    )
    losses = [log_loss(test[:, -1], model.predict_proba(test[:, :-1])) for model in (ours, peer)]
    return [*losses, bool(ours.diagnostics_["warning"])]


def main() -> None:
    check_present(CLASSIFICATIONS)
    calls = (delayed(_losses)(name, split) for name in CLASSIFICATIONS for split in SPLITS)
    found = np.reshape(Parallel(os.cpu_count())(calls), (len(CLASSIFICATIONS), len(SPLITS), -1)).mean(axis=1)
    rows = [
        [name, f"{ours:.3f}", f"{peer:.3f}", f"{warns * len(SPLITS):.0f}"]
        for name, (ours, peer, warns) in zip(CLASSIFICATIONS, found, strict=True)
    ]
    print(table(["test log loss", "bnnexp", "logistic regression", "fits that warn"], rows))


if __name__ == "__main__":
    main()
