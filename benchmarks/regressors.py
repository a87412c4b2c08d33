"""The default regressor against `bde` on three UCI tables: `python -m benchmarks.regressors PYTHON`.

`bde` pins an old BlackJAX, so PYTHON is that of an environment of its own; `make bench-regressors` makes one.
Each contender runs in one process of its own, and BNNEXP_TEST_DATA names the folder that holds uci/.
"""

import json
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

Floats = NDArray[np.float64]
# From the training and test rows: each test row's mean, log density, and whether its 90% interval holds it.
Contender = Callable[[Floats, Floats], tuple[Floats, Floats, NDArray[np.bool_]]]

TABLES, SPLITS = ("concrete", "energy", "yacht"), range(5)
COLUMNS = (
    "test log-likelihood",
    "RMSE",
    "coverage of 90% intervals",
    "CPU seconds a split",
    "splits that warn",
)


def _bnnexp() -> Contender:
    from bnnexp import BayesianRegressor

    def run(train: Floats, test: Floats) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        model, x, y = BayesianRegressor().fit(train[:, :-1], train[:, -1]), test[:, :-1], test[:, -1]
        low, high = model.predict_quantiles(x, [0.05, 0.95]).T
        return model.predict(x), model.log_density(x, y), (low <= y) & (y <= high)

    return run


def _bde() -> Contender:
    os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8"
    from bde import BdeRegressor

    def run(train: Floats, test: Floats) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """With the settings of its README."""
        centre, scale = train.mean(axis=0), train.std(axis=0)
        scaled, x, y = (train - centre) / scale, ((test - centre) / scale)[:, :-1], test[:, -1]
        model = BdeRegressor(
            hidden_layers=[16, 16], n_members=8, seed=0, epochs=200, validation_split=0.15, lr=1e-3,
            weight_decay=1e-4, warmup_steps=5000, n_samples=2000, n_thinning=2, patience=10,
        )  # fmt: skip
        raw = np.asarray(model.fit(scaled[:, :-1], scaled[:, -1:]).predict(x, raw=True), dtype=float)
        mean, spread = raw.reshape(-1, *raw.shape[2:]).transpose(2, 0, 1)
        draws = stats.norm(centre[-1] + scale[-1] * mean, scale[-1] * (np.logaddexp(spread, 0) + 1e-6))
        log_density = special.logsumexp(draws.logpdf(y), axis=0) - np.log(len(mean))
        return draws.mean().mean(axis=0), log_density, np.abs(draws.cdf(y).mean(axis=0) - 0.5) <= 0.45

    return run


CONTENDERS = {"bnnexp": _bnnexp, "bde": _bde}


def split_of(name: str, split: int) -> tuple[Floats, Floats]:
    """The training rows and the test rows, each with its target last."""
    folder = Path(os.environ["BNNEXP_TEST_DATA"], "uci", name)
    rows, held = np.loadtxt(folder / "data.txt"), np.loadtxt(folder / f"index_test_{split}.txt", dtype=int)
    return np.delete(rows, held, axis=0), rows[held]


def _scores(contender: Contender, name: str, split: int) -> list[float]:
    (train, test), began = split_of(name, split), time.process_time()
    with warnings.catch_warnings(record=True, action="always") as caught:
        mean, log_density, covered = contender(train, test)
    warned = any(warning.category is RuntimeWarning for warning in caught)
    rmse = np.sqrt(np.mean((mean - test[:, -1]) ** 2))
    return [log_density.mean(), rmse, covered.mean(), time.process_time() - began, warned]


def main(argument: str) -> None:
    if argument in CONTENDERS:
        warnings.simplefilter("ignore")
        contender = CONTENDERS[argument]()
        print(json.dumps([[_scores(contender, name, split) for split in SPLITS] for name in TABLES]))
        return
    from benchmarks.workload import table

    found, rows = {}, []
    for contender, python in ("bnnexp", sys.executable), ("bde", argument):
        command = [python, "-m", "benchmarks.regressors", contender]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        found[contender] = np.array(json.loads(printed.splitlines()[-1]))
    for index, name in enumerate(TABLES):
        for contender, scores in found.items():
            means, errors = scores[index].mean(axis=0), stats.sem(scores[index])
            cells = [f"{mean:.2f} ± {error:.2f}" for mean, error in zip(means, errors, strict=True)]
            plain = f"{means[2]:.2f}", f"{means[3]:.1f}", f"{means[4] * len(SPLITS):.0f}"
            rows.append([f"{name}, {contender}", *cells[:2], *plain])
    print(table(["mean ± standard error over five splits", *COLUMNS], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
