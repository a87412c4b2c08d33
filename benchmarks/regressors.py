"""The default regressor against its peers: `python -m benchmarks.regressors PYTHON`.

`bde` pins an old BlackJAX, so the peers run under PYTHON, that of an environment of their own; `make
bench-regressors` makes one. Each contender has a process for each split, held to one core.
"""

import json
import os
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

import numpy as np

from benchmarks.contenders import CONTENDERS
from benchmarks.tables import REGRESSIONS, check_present

SPLITS = (1, 2)
SCORE, RMSE, SD, PREDICTED, REAL, COVERAGE, SECONDS, WARNS = range(8)


def _scores(contender: str, name: str, split: int) -> list[float]:
    (train, test), began = REGRESSIONS[name](split), time.process_time()
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = CONTENDERS[contender](train, test)
    warned = any("not to be trusted" in str(warning.message) for warning in caught)
    y, seconds = test[:, -1], time.process_time() - began
    spreads = np.sqrt(np.mean((found.mean - y) ** 2)), np.sqrt(np.mean(found.sd**2))
    totals = found.mean.sum(), y.sum()
    return [found.log_density.mean(), *spreads, *totals, found.covered.mean(), seconds, warned]


def _measured(python: str) -> np.ndarray:
    """(contenders, splits, tables, scores)."""
    cores: Queue[int] = Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)

    def run(job: tuple[str, int]) -> list[list[float]]:
        (contender, split), core = job, cores.get()
        own = sys.executable if contender == "bnnexp" else python
        try:
            command = [own, "-m", "benchmarks.regressors", contender, str(split), str(core)]
            environment = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
            # bde draws its progress on stderr.
            done = subprocess.run(command, capture_output=True, text=True, env=environment)
            if done.returncode:
                raise RuntimeError(f"{contender} failed: {done.stderr[-2000:]}")
            return json.loads(done.stdout.splitlines()[-1])
        finally:
            cores.put(core)

    with ThreadPoolExecutor(cores.qsize()) as pool:
        found = list(pool.map(run, [(contender, split) for contender in CONTENDERS for split in SPLITS]))
    return np.reshape(found, (len(CONTENDERS), len(SPLITS), len(REGRESSIONS), -1))


def _likelihoods(means: np.ndarray) -> list[list[str]]:
    """The last contender gives only a mean."""
    rows = [["test log-likelihood", *list(CONTENDERS)[:-1], "our coverage"]]
    for name, own in zip(REGRESSIONS, means[:-1].transpose(1, 0, 2), strict=True):
        best = np.nanmax(own[:, SCORE])
        cells = [f"**{score:.2f}**" if score == best else f"{score:.2f}" for score in own[:, SCORE]]
        rows.append([name, *cells, f"{own[0, COVERAGE]:.2f}"])
    seconds = means[:-1, :, SECONDS].mean(axis=1)
    return [*rows, ["CPU seconds a fit", *(f"{own:.0f}" for own in seconds), ""]]


def _moments(means: np.ndarray) -> list[list[str]]:
    rows = [["", "RMSE", "÷ the best peer's", "÷ boosted trees'", "`sd` ÷ RMSE", "predicted total", "real"]]
    for name, (ours, *peers) in zip(REGRESSIONS, means.transpose(1, 0, 2), strict=True):
        errors = [peer[RMSE] for peer in peers]
        ratios = ours[RMSE] / np.nanmin(errors), ours[RMSE] / errors[-1], ours[SD] / ours[RMSE]
        totals = (f"{total:,.0f}" for total in ours[[PREDICTED, REAL]])
        rows.append([name, f"{ours[RMSE]:.4g}", *(f"{ratio:.2f}" for ratio in ratios), *totals])
    return rows


def report(found: np.ndarray) -> str:
    from benchmarks.workload import table

    means = found.mean(axis=1)
    tables = (table(header, rows) for header, *rows in (_likelihoods(means), _moments(means)))
    warnings = f"Fits that warn: {found[0, ..., WARNS].sum():.0f} of {found[0, ..., 0].size}."
    return "\n\n".join([*tables, warnings])


def main(*arguments: str) -> None:
    if len(arguments) == 1:
        check_present(REGRESSIONS)
        print(report(_measured(*arguments)))
        return
    contender, split, core = arguments
    os.sched_setaffinity(0, {int(core)})
    print(json.dumps([_scores(contender, name, int(split)) for name in REGRESSIONS]))


if __name__ == "__main__":
    main(*sys.argv[1:])
