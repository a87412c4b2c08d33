"""Mean-field VI for one network, as in appendix B.1."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from bnnexp.data.fashion import CLASSES, Labelled, Splits, load_digits, load_fashion
from bnnexp.experiments.product_matrix.protocol import BATCH, INITIAL_RHO, PRIOR_SD, RATE, SLOPES
from bnnexp.inference.posterior import Posterior
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Categorical
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.numerics.variational.schedule import Family, Schedule
from bnnexp.numerics.variational.trainer import train

PREDICTIVE_DRAWS = 32
INITIAL_SD = math.log1p(math.exp(INITIAL_RHO))


@dataclass(frozen=True)
class ImageSet:
    """FashionMNIST's checksums are fixed, so the name identifies the data wherever its folder is."""

    name: str
    folder: Path | None = field(default=None, compare=False)

    def load(self) -> Splits:
        return load_fashion(self.folder) if self.folder else load_digits()


@dataclass(frozen=True)
class NetworkJob:
    dataset: ImageSet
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


def initial_means(architecture: Perceptron, seed: int) -> NDArray[np.float32]:
    """He-uniform with the activation's own gain: ReLU's would swell a linear network by √2 a layer."""
    generator = torch.Generator().manual_seed(seed)
    means = torch.zeros(architecture.size)
    for matrix, _ in architecture.unflatten(means):
        torch.nn.init.kaiming_uniform_(matrix, a=architecture.slope, generator=generator)
    return means.numpy()


def _accuracy(posterior: Posterior, data: Labelled) -> float:
    """`predictive.predict` would take as long again for the spreads, which it finds in double precision."""
    probabilities = torch.from_numpy(posterior.outputs(data.images)).mT.softmax(1).mean(0).numpy()
    finite = np.isfinite(probabilities).all()
    return float(np.mean(probabilities.argmax(0) == data.labels)) if finite else math.nan


def _architecture(network: NetworkJob) -> Perceptron:
    sizes = (network.dataset.load().train.images.shape[1], *[network.width] * (network.depth + 1), CLASSES)
    return Perceptron(sizes, network.activation, SLOPES[network.activation])


def _layers(architecture: Perceptron, moments: NDArray[np.float32]) -> dict[str, Any]:
    """From (mean, sd) of all weights, those of the first layer and of the L central ones.

    Biases are a last column: `first` is (2, width, pixels + 1) and `central` (2, L, width, width + 1).
    """
    first, *central, _ = (
        torch.cat([matrix, bias.unsqueeze(-1)], -1).numpy()
        for matrix, bias in architecture.unflatten(torch.tensor(moments))
    )
    return {"first": first, "central": np.stack(central, axis=1)}


def untrained_layers(network: NetworkJob) -> dict[str, Any]:
    """The layers from which `train_network` starts."""
    architecture = _architecture(network)
    means = initial_means(architecture, network.seed_for("start"))
    return _layers(architecture, np.vstack([means, np.full_like(means, INITIAL_SD)]))


def train_network(network: NetworkJob) -> dict[str, Any]:
    """The trained layers, and the accuracies."""
    data, architecture = network.dataset.load(), _architecture(network)
    model = Model(architecture, Categorical(CLASSES), GaussianPrior.by_layer(architecture, "unit", PRIOR_SD))
    fit = train(
        Target(model, data.train.images, data.train.labels),
        Family("meanfield"),
        Schedule(
            network.epochs - 1, RATE, batch=BATCH, samples=network.weight_samples, mean_epochs=1, amsgrad=True
        ),
        [network.seed_for("training")],
        means=initial_means(architecture, network.seed_for("start")),
        scales=INITIAL_SD,
        device=network.device,
    )
    posterior = Posterior(model, {"draws": fit.sample(PREDICTIVE_DRAWS, seed=0)[0]})
    return {
        **_layers(architecture, np.vstack([fit.means, fit.scales])),
        "test_accuracy": _accuracy(posterior, data.test),
        "validation_accuracy": _accuracy(posterior, data.validation),
        "elbo_per_image": fit.trace[0, -1] / len(data.train.labels),
    }
