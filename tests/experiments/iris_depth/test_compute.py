from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_iris

from bnnexp.cli.keys import keys_of
from bnnexp.experiments.iris_depth import compute
from bnnexp.experiments.iris_depth.compute import Batch, fit_batch, iris_split, plan
from bnnexp.fitting.keys import ModelKeys
from bnnexp.numerics.model.perceptron import Perceptron

PAPERS = {"width": 4, "activation": "relu", "prior_scale": 1.0}
BATCH = Batch(
    "standard", 0, depth=1, posterior="full", inits=(0, 1, 2), epochs=3, seed=0, device="cpu", **PAPERS
)


def test_a_split_is_stratified_and_scaled_by_its_training_rows_alone():
    x_train, x_test, y_train, y_test = iris_split(3, standardize=True)
    raw_train, raw_test, *_ = iris_split(3, standardize=False)
    assert sorted(np.bincount(y_train)) == [33, 33, 34]
    assert len(y_test) == 50
    assert sorted(map(tuple, [*raw_train, *raw_test])) == sorted(map(tuple, load_iris().data))
    assert x_train.std(0) == pytest.approx(1)
    assert x_test * raw_train.std(0) + raw_train.mean(0) == pytest.approx(raw_test)


def test_an_init_scores_the_same_in_any_batch():
    together, alone = fit_batch(BATCH), fit_batch(replace(BATCH, inits=(2,)))
    assert len(set(together["test_cross_entropy"])) == 3
    for name, values in alone.items():
        assert values[0] == pytest.approx(together[name][2], rel=1e-4)


@pytest.mark.parametrize(("width", "size", "scale"), [(4, 35, 1.0), (7, 59, 0.25)])
def test_zero_weights_score_as_guessing_with_the_kl_of_their_first_scales(monkeypatch, width, size, scale):
    train = compute.train
    monkeypatch.setattr(
        compute, "train", lambda *args, **options: train(*args, **options, means=np.zeros(size))
    )
    for posterior, sd in (("full", 1e-3), ("meanfield", np.log1p(np.exp(-6)) + 1e-6)):
        scores = fit_batch(replace(BATCH, posterior=posterior, epochs=0, width=width, prior_scale=scale))
        assert scores["test_cross_entropy"] == pytest.approx(np.log(3), abs=1e-3)
        assert scores["log_likelihood"] == pytest.approx(-100 * np.log(3), abs=0.02)
        ratio = sd / scale
        assert scores["kl_to_prior"] == pytest.approx(size * (ratio**2 / 2 - 0.5 - np.log(ratio)), rel=1e-5)


def test_training_classifies_iris():
    scores = fit_batch(replace(BATCH, posterior="meanfield", epochs=400))
    assert (scores["train_accuracy"] > 0.85).all()
    # Jensen's inequality.
    assert (scores["test_cross_entropy"] < scores["expected_cross_entropy"]).all()


def test_every_init_is_planned_once_whatever_the_order_of_presets(configure):
    keys = "budget=smoke", "depth=1", "inits=250"
    units, other = (
        plan(configure("iris_depth", *keys, f"preset=[{order}]")).units
        for order in ("standard,crossover", "crossover,standard")
    )
    assert [unit.params for unit in units] == [unit.params for unit in other]
    assert [init for unit in units for init in unit.params.inits] == [*range(250)] * 4


@pytest.mark.parametrize("activation", keys_of(ModelKeys)["activation"].choices)
def test_the_keys_of_fit_reach_every_batch(configure, activation):
    config = configure("iris_depth", "depth=2", "width=7", "prior_scale=3", f"activation={activation}")
    found = {(unit.params.network, unit.params.prior_scale) for unit in plan(config).units}
    assert found == {(Perceptron((4, 7, 7, 3), activation), 3)}
