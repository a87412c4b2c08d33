"""A pooled reference beside a mixed one, where the chains do mix: `python -m benchmarks.pooled`."""

import os
from unittest.mock import patch

import numpy as np

from benchmarks.tables import REGRESSIONS
from benchmarks.workload import table
from bnnexp.fitting.keys import ModelKeys
from bnnexp.fitting.prepared import budget_for
from bnnexp.inference.distances import TOLERANCES, distances
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.inference.registry import Method
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import LearnedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target


def main() -> None:
    train, test = REGRESSIONS["concrete"](0)
    train, test = ((rows - train.mean(axis=0)) / train.std(axis=0) for rows in (train, test))
    network, x = Perceptron((train.shape[1] - 1, 50, 1)), test[:, :-1]
    model = Model(network, LearnedNoise(), GaussianPrior.by_layer(network, "fan_in"))
    target, budget = Target(model, train[:, :-1], train[:, -1]), budget_for(ModelKeys(), x)
    mixed = Method("nuts").fit(target, budget, 0, os.cpu_count() or 1)
    # Short chains replace long ones only where those fail.
    with patch("bnnexp.inference.stages._needs_pooling", return_value=True):
        pooled = Method("nuts").fit(target, budget, 1)
    halves = [Posterior(model, {"draws": half}) for half in np.split(pooled.arrays["draws"], 2)]
    kinds = " against ".join(own.diagnostics["reference"] for own in (pooled, mixed))
    rows = []
    for name, (one, other) in {kinds: [pooled, mixed], "halves of the short chains": halves}.items():
        apart = distances(predict(one, x), predict(other, x))
        rows.append([name, *(f"{apart[f'{measure}_distance']:.3f}" for measure in TOLERANCES)])
    print(table(["distance", "prediction", "spread"], rows))


if __name__ == "__main__":
    main()
