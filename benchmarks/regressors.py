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
from benchmarks.tables import REGRESSIONS, UCI

SPLITS = (1, 2)  # the defaults are chosen within the training rows of split 0
SCORE, RMSE, COVERAGE, SECONDS, WARNS = range(5)


def _scores(contender: str, name: str, split: int) -> list[float]:
    (train, test), began = REGRESSIONS[name](split), time.process_time()
    with warnings.catch_warnings(record=True, action="always") as caught:
        mean, log_density, covered = CONTENDERS[contender](train, test)
    warned = any("not to be trusted" in str(warning.message) for warning in caught)
    rmse = np.sqrt(np.mean((mean - test[:, -1]) ** 2))
    return [log_density.mean(), rmse, covered.mean(), time.process_time() - began, warned]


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


def report(found: np.ndarray) -> str:
    from benchmarks.workload import table

    means, rows = found.mean(axis=1), []
    for name, own in zip(REGRESSIONS, means.transpose(1, 0, 2), strict=True):
        cells = [
            f"**{score:.2f}**" if score == own[:, SCORE].max() else f"{score:.2f}" for score in own[:, SCORE]
        ]
        rows.append([name, *cells, f"{own[0, COVERAGE]:.2f}", f"{own[0, RMSE] / own[1:, RMSE].min():.2f}"])
    rows.append(
        ["CPU seconds a fit", *(f"{seconds:.0f}" for seconds in means[..., SECONDS].mean(axis=1)), "", ""]
    )
    ours, theirs = means[[0, list(CONTENDERS).index("bde")], : len(UCI)].mean(axis=1)
    return (
        f"{table(['test log-likelihood', *CONTENDERS, 'our coverage', 'our RMSE ÷ the best peer'], rows)}\n\n"
        f"On {', '.join(UCI)}: {ours[SCORE] - theirs[SCORE]:+.2f} nats against bde, in "
        f"{ours[SECONDS]:.1f} CPU "
        f"seconds against {theirs[SECONDS]:.1f}. Fits that warn: {found[0, ..., WARNS].sum():.0f} of "
        f"{found[0, ..., 0].size}."
    )


def main(*arguments: str) -> None:
    if len(arguments) == 1:
        print(report(_measured(*arguments)))
        return
    contender, split, core = arguments
    os.sched_setaffinity(0, {int(core)})
    print(json.dumps([_scores(contender, name, int(split)) for name in REGRESSIONS]))


if __name__ == "__main__":
    main(*sys.argv[1:])
