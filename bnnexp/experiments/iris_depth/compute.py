"""Batches of seeds trained on Iris, under the protocol of the depth paper's appendix B.3."""

import math
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Categorical
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.seeds import digest, seed_from
from bnnexp.numerics.target import Target
from bnnexp.numerics.variational.cholesky import SCALE_FLOOR
from bnnexp.numerics.variational.schedule import Covariance, Family, Schedule
from bnnexp.numerics.variational.trainer import train
from bnnexp.runner.unit import Arrays, Plan, Unit

if TYPE_CHECKING:
    from bnnexp.experiments.iris_depth.config import Config

FEATURES, CLASSES = 4, 3
PAPER_LAYER = 20  # weights and biases
TEST_ROWS = 50
BATCH = 16
SEEDS_A_UNIT = 100
DRAWS = 500  # of the weights, to score a fit


@dataclass(frozen=True)
class Preset:
    """What the presets differ in. The paper leaves the first two open, and states a patience of 30."""

    standardize: bool
    softplus: bool  # of the Cholesky diagonal
    patience: int | None


PRESETS = {
    "standard": Preset(True, True, 30),
    "raw": Preset(False, False, 30),
    "crossover": Preset(False, False, None),
}


@dataclass(frozen=True)
class Approximation:
    """What the two posteriors differ in."""

    covariance: Covariance
    first_scale: float  # the standard deviations at the start
    always_softplus: bool  # or else its diagonal is as the preset says
    microseconds: float  # for one seed's step through a layer of the paper's width
    power: int  # a layer of n weights gives it about n**power parameters


APPROXIMATIONS = {
    "meanfield": Approximation(
        "meanfield", math.log1p(math.exp(-6)) + SCALE_FLOOR, always_softplus=True, microseconds=2.0, power=1
    ),
    "full": Approximation("layerwise", 1e-3, always_softplus=False, microseconds=3.4, power=2),
}


@dataclass(frozen=True)
class Batch:
    preset: str
    split: int
    depth: int
    posterior: str
    inits: tuple[int, ...]
    epochs: int
    seed: int
    device: str
    width: int
    activation: str
    prior_scale: float

    @property
    def network(self) -> Perceptron:
        return Perceptron((FEATURES, *[self.width] * self.depth, CLASSES), self.activation)


def iris_split(split: int, standardize: bool) -> list[NDArray[Any]]:
    """x_train, x_test, y_train, y_test; any scaling is fitted on the training rows."""
    x, y = load_iris(return_X_y=True)
    x_train, x_test, *labels = train_test_split(x, y, test_size=TEST_ROWS, stratify=y, random_state=split)
    centre, scale = (x_train.mean(0), x_train.std(0)) if standardize else (0, 1)
    return [(x_train - centre) / scale, (x_test - centre) / scale, *labels]


def fit_batch(batch: Batch) -> Arrays:
    preset, own = PRESETS[batch.preset], APPROXIMATIONS[batch.posterior]
    x_train, x_test, y_train, y_test = iris_split(batch.split, preset.standardize)
    prior = GaussianPrior.by_layer(batch.network, "unit", batch.prior_scale)
    model = Model(batch.network, Categorical(CLASSES), prior)
    family = Family(own.covariance, softplus=own.always_softplus or preset.softplus)
    schedule = Schedule(batch.epochs, rate=1e-3, batch=BATCH, patience=preset.patience, amsgrad=True)
    # Both posteriors of an init share their first means, their minibatches and their noise.
    seeds = [seed_from(batch.seed, "iris", batch.split, batch.depth, init) for init in batch.inits]
    fit = train(
        Target(model, x_train, y_train), family, schedule, seeds, scales=own.first_scale, device=batch.device
    )

    x, y = np.concatenate([x_train, x_test]), np.concatenate([y_train, y_test])
    found = [predict(Posterior(model, {"draws": draws}), x, y) for draws in fit.sample(DRAWS, batch.seed)]
    nll, expected, mean = (
        np.stack([getattr(one, name) for one in found]) for name in ("nll", "expected_nll", "mean")
    )
    training, test = slice(len(y_train)), slice(len(y_train), None)
    return {
        "test_cross_entropy": nll[:, test].mean(1),
        "log_likelihood": -expected[:, training].sum(1),
        "kl_to_prior": fit.kl,
        "failed": fit.failed,
        "expected_cross_entropy": expected[:, test].mean(1),
        "train_accuracy": np.where(fit.failed, np.nan, (mean[:, training].argmax(2) == y_train).mean(1)),
        "epochs": fit.epochs,
    }


def _unit(batch: Batch) -> Unit:
    own, layers, weights = APPROXIMATIONS[batch.posterior], batch.depth + 1, max(batch.network.layer_sizes)
    a_seed = own.microseconds * (weights / PAPER_LAYER) ** own.power
    microseconds_a_step = layers * (60 + a_seed * len(batch.inits))
    # Its draws, and its parameters with Adam's moments, their gradients and the copy that is kept.
    bytes_a_layer = 40 * DRAWS * weights + 48 * weights**own.power
    return Unit(
        fit_batch,
        batch,
        f"{batch.posterior} depth={batch.depth} split={batch.split} preset={batch.preset}",
        seconds=0.1 + 7e-6 * batch.epochs * microseconds_a_step,
        memory=len(batch.inits) * (bytes_a_layer * layers + 8 * batch.epochs),
    )


def plan(config: "Config") -> Plan:
    inits = range(config.inits)
    groups = [tuple(inits[first : first + SEEDS_A_UNIT]) for first in inits[::SEEDS_A_UNIT]]
    grid = product(config.presets, range(config.splits), config.depth, APPROXIMATIONS, groups)
    shared = config.model_dump(include={"epochs", "seed", "device", "width", "activation", "prior_scale"})
    units = [_unit(Batch(*cell, **shared)) for cell in grid]
    return Plan(units, checksums={"iris": digest(*load_iris(return_X_y=True))})
