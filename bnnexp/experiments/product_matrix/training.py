"""Mean-field VI for one network, as in appendix B.1."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.data.fashion import CLASSES, Labelled, Splits, load_digits, load_fashion
from bnnexp.experiments.product_matrix.protocol import BATCH, INITIAL_RHO, PRIOR_SD, RATE, SLOPES
from bnnexp.numerics import mlp
from bnnexp.numerics.model import Architecture, Model
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.variational import Family, Problem, Schedule, train

PREDICTIVE_DRAWS = 32
ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Dataset:
    """FashionMNIST's checksums are fixed, so the name identifies the data wherever its folder is."""

    name: str
    folder: Path | None = field(default=None, compare=False)

    def load(self) -> Splits:
        return load_fashion(self.folder) if self.folder else load_digits()


@dataclass(frozen=True)
class Network:
    dataset: Dataset
    activation: str
    depth: int
    width: int
    epochs: int
    weight_samples: int
    repeat: int
    seed: int
    device: str

    def seed_for(self, purpose: str) -> int:
        return seed_from(self.seed, purpose, self.activation, self.depth, self.width, self.repeat)


def initial_means(architecture: Architecture, seed: int) -> NDArray[np.float32]:
    """He-uniform with the activation's own gain: ReLU's would swell a linear network by √2 a layer."""
    generator = torch.Generator().manual_seed(seed)
    means = torch.zeros(architecture.size)
    for matrix, _ in mlp.unflatten(architecture, means):
        torch.nn.init.kaiming_uniform_(matrix, a=architecture.slope, generator=generator)
    return means.numpy()


def _accuracy(architecture: Architecture, draws: Tensor, data: Labelled) -> float:
    """Of the class probabilities averaged over draws (draws, size)."""
    chunks = torch.from_numpy(data.images).split(ROWS_AT_ONCE)
    probabilities = torch.cat([mlp.forward(architecture, draws, x).mT.softmax(1).mean(0).T for x in chunks])
    if not probabilities.isfinite().all():
        return math.nan
    return float(np.mean(probabilities.argmax(1).numpy() == data.labels))


def train_network(network: Network) -> dict[str, Any]:
    """Accuracies, and (mean, sd) of the first layer and of the L central ones, with biases as a last column.

    `first` is (2, width, pixels + 1) and `central` (2, L, width, width + 1).
    """
    data = network.dataset.load()
    sizes = (data.train.images.shape[1], *[network.width] * (network.depth + 1), CLASSES)
    architecture = Architecture(sizes, network.activation, SLOPES[network.activation])
    model = Model(architecture, "categorical", (PRIOR_SD,) * len(architecture.shapes))
    fit = train(
        Problem(model, data.train.images, data.train.labels),
        Family("meanfield", scale=math.log1p(math.exp(INITIAL_RHO))),
        Schedule(
            network.epochs - 1, RATE, batch=BATCH, samples=network.weight_samples, mean_epochs=1, amsgrad=True
        ),
        [network.seed_for("training")],
        means=initial_means(architecture, network.seed_for("start")),
        device=network.device,
    )
    draws = fit.sample(PREDICTIVE_DRAWS, seed=0)[0]
    first, *central, _ = (
        torch.cat([matrix, bias.unsqueeze(-1)], -1).numpy()
        for matrix, bias in mlp.unflatten(architecture, torch.cat([fit.mean, fit.sd]))
    )
    return {
        "first": first,
        "central": np.stack(central, axis=1),
        "test_accuracy": _accuracy(architecture, draws, data.test),
        "validation_accuracy": _accuracy(architecture, draws, data.validation),
        "elbo_per_image": fit.trace[0, -1] / len(data.train.labels),
    }
