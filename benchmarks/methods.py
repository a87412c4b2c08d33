"""Each method at its own defaults: `python -m benchmarks.methods`."""

import os
import time
import warnings

import numpy as np
from joblib import Parallel, delayed

from benchmarks.tables import REGRESSIONS, check_present
from benchmarks.workload import table
from bnnexp import BayesianRegressor

METHODS = ("meanfield", "low_rank", "full", "laplace", "ensemble", "langevin", "nuts")
TABLES = ("yacht", "concrete, 150 rows", "diabetes", "skewed, 150 rows")
SPLIT = 1


def _scores(method: str, name: str) -> tuple[float, float, bool, float]:
    """The test log-likelihood, the coverage of 90% intervals, whether it warns, and its CPU seconds."""
    warnings.simplefilter("ignore")
    (train, test), began = REGRESSIONS[name](SPLIT), time.process_time()
    model = BayesianRegressor(method=method).fit(train[:, :-1], train[:, -1])
    seconds, x, y = time.process_time() - began, test[:, :-1], test[:, -1]
    low, high = model.predict_quantiles(x, [0.05, 0.95]).T
    covered = np.mean((low <= y) & (y <= high))
    return model.log_density(x, y).mean(), covered, bool(model.diagnostics_["warning"]), seconds


def main() -> None:
    check_present(TABLES)
    calls = (delayed(_scores)(method, name) for method in METHODS for name in TABLES)
    found = np.reshape(Parallel(os.cpu_count())(calls), (len(METHODS), len(TABLES), -1))
    rows = [
        [
            method,
            *(f"{score:.2f}, {covered:.2f}" + " (warns)" * bool(warns) for score, covered, warns, _ in own),
            f"{own[:, -1].mean():.0f}",
        ]
        for method, own in zip(METHODS, found, strict=True)
    ]
    print(table(["test log-likelihood, coverage", *TABLES, "CPU seconds a fit"], rows))


if __name__ == "__main__":
    main()
