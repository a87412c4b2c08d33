"""The methods by depth on three UCI tables: `python -m benchmarks.methods`.

Each is fitted as `BayesianRegressor(method=..., depth=..., noise=None)` fits it. One noise for all rows is
the benchmark's custom, and the modes of `laplace` and `ensemble` overfit a noise for each.
"""

import time

import numpy as np
from scipy import stats

from benchmarks.regressors import TABLES, split_of
from benchmarks.workload import table
from bnnexp.data.dataset.encoding import Encoding
from bnnexp.data.table.columns import Column
from bnnexp.inference.predictive import predict
from bnnexp.inference.registry import Method
from bnnexp.models.fitted import target_for
from bnnexp.models.keys import Recipe
from bnnexp.numerics.gaussian import Floats

METHODS = ("meanfield", "low_rank", "full", "laplace", "ensemble", "langevin")
DEPTHS, SPLITS = (1, 2, 4), range(3)


def _scores(train: Floats, test: Floats, depth: int) -> list[tuple[float, bool, float]]:
    """For each method: its test log-likelihood, whether it warns, and its CPU seconds."""
    encoding = Encoding.fit(
        [Column(str(n), "number", values) for n, values in enumerate(train.T)], train, True
    )
    found = []
    for method in METHODS:
        recipe = Recipe(method=method, depth=depth, noise=None)
        target, effort = target_for(recipe, encoding, train)
        began = time.process_time()
        posterior = Method(method).fit(target, effort, recipe.seed)
        seconds = time.process_time() - began
        losses = predict(posterior, encoding.inputs(test[:, :-1]), test[:, -1], encoding.target.scaling)[
            "nll"
        ]
        found.append((-losses.mean(), bool(posterior.reason), seconds))
    return found


def main() -> None:
    rows, seconds = [], []
    for name in TABLES:
        for depth in DEPTHS:
            scores, warned, spent = np.array([_scores(*split_of(name, split), depth) for split in SPLITS]).T
            cells = (
                f"{own.mean():.2f} ± {stats.sem(own):.2f}" + f" ({flags.sum():.0f})" * bool(flags.any())
                for own, flags in zip(scores, warned, strict=True)
            )
            rows.append([f"{name}, depth {depth}", *cells])
            seconds.append(spent.mean(axis=1))
    rows.append(["CPU seconds a fit", *(f"{mean:.1f}" for mean in np.mean(seconds, axis=0))])
    print(table(["test log-likelihood (splits that warn)", *METHODS], rows))


if __name__ == "__main__":
    main()
