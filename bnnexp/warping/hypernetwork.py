"""Algorithm 1 of the warping paper: a network that maps a function to the weights that reproduce it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from bnnexp.numerics.adam import Adam, cosine_decay
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.perceptron import Perceptron, linearize
from bnnexp.warping.linearizing import squared_error_target
from bnnexp.warping.primary import Primary
from bnnexp.warping.processes import Curves, Process, gaussian_sampler

BATCH = 64
BATCHES_AT_ONCE = 50
LEARNING_RATE = 3e-3
LEAST_HIDDEN = 64
REFINEMENT = 8  # random inputs are drawn from a grid this many times finer
# The slope that makes each activation about as steep as tanh.
GAINS = {"sigmoid": 4.0}
UNBOUNDED = ("gelu", "relu", "leaky", "linear")
# From hypernn_gp.py and nn.py of github.com/danielflamshep/gpbnn, at commit 25ce4e5.
AUTHORS_HIDDEN, AUTHORS_START_SD, AUTHORS_FUNCTIONS, AUTHORS_RATE = 20, 0.1, 500, 5e-3


@dataclass(frozen=True)
class HyperTraining:
    steps: int
    penalty: float = 1e-3  # on ‖w - w̄‖², the spread of the weights; the paper has none
    inputs: Literal["grid", "random"] = "grid"  # "random" draws new inputs for every function
    authors: bool = False  # as their code trains: in raw units, a small hypernetwork on one set of functions

    def primary(self, architecture: Perceptron, target: Process, x: Floats) -> Primary:
        if self.authors:
            return Primary(architecture)
        return Primary.standardised(architecture, x, target.moments(x))


class TargetFunctions:
    """A target's functions on a grid, or on random inputs, in the units of the primary network's MLP."""

    def __init__(self, target: Process, x: Floats, architecture: Perceptron, training: HyperTraining) -> None:
        self.primary, self.training = training.primary(architecture, target, x), training
        self.points, self.random = len(x), training.inputs == "random"
        self.spread = float(np.sqrt(target.moments(x).mean_variance)) / self.primary.y_scale
        self.stride = REFINEMENT if self.random else 1  # self.x[::stride] is the grid
        self.x = np.interp(np.arange((len(x) - 1) * self.stride + 1) / self.stride, np.arange(len(x)), x)
        moments = target.moments(self.x)
        self.mean = (moments.mean - self.primary.y_centre) / self.primary.y_scale
        self.sample = target.sampler(self.x)
        # A few fixed curves would be learned by heart, so training also sees random blends of them.
        self.blends = gaussian_sampler(moments) if isinstance(target, Curves) else None

    def for_training(self, rng: np.random.Generator) -> Floats:
        if self.blends is None:
            return self.sample(BATCH, rng)
        return np.concatenate([self.sample(BATCH // 2, rng), self.blends(BATCH // 2, rng)])

    def present(self, values: Floats, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """From values (count, len(self.x)): the hypernetwork's input, and the MLP's inputs and values."""
        y = (values - self.primary.y_centre) / self.primary.y_scale
        features = y if self.training.authors else (y - self.mean) / self.spread
        inputs = self.primary.inputs(self.x)
        if self.random:
            chosen = np.sort(rng.integers(len(self.x), size=(len(y), self.points)))
            y, features = (np.take_along_axis(array, chosen, axis=1) for array in (y, features))
            inputs = inputs[chosen]
            features = np.concatenate([features, inputs[..., 0]], axis=1)
        return torch.tensor(features).float(), torch.tensor(inputs).float(), torch.tensor(y).float()


def hyper_architecture(functions: TargetFunctions) -> Perceptron:
    primary = functions.primary.architecture
    hidden = AUTHORS_HIDDEN if functions.training.authors else max(LEAST_HIDDEN, 2 * max(primary.sizes))
    return Perceptron((functions.points * (1 + functions.random), hidden, hidden, primary.size), "relu")


@dataclass(frozen=True, eq=False)
class Hypernetwork:
    functions: TargetFunctions
    parameters: Tensor

    def __call__(self, features: Tensor) -> Tensor:
        """(count, features) -> weights of the primary network, (count, size)."""
        return hyper_architecture(self.functions).forward(self.parameters, features)

    def fit(self, values: Floats, rng: np.random.Generator) -> np.ndarray:
        """Single-precision weights (count, size) for functions given at `functions.x`."""
        return self(self.functions.present(values, rng)[0]).numpy()

    def span(self) -> Floats:
        """Orthonormal columns that span every difference between two of its outputs."""
        matrix, _ = hyper_architecture(self.functions).unflatten(self.parameters)[-1]
        return np.linalg.qr(matrix.double().numpy())[0]


def _fan_in(architecture: Perceptron, rng: np.random.Generator) -> Tensor:
    """torch's default for `Linear` layers, from our generator."""
    bounds = architecture.fan_in**-0.5
    return torch.tensor(rng.uniform(-bounds, bounds)).float()


def base_network(architecture: Perceptron, inputs: Tensor, rng: np.random.Generator) -> Tensor:
    """Weights whose first-layer units each turn at their own place, spread evenly over the inputs."""
    weights = _fan_in(architecture, rng)
    layers = architecture.unflatten(weights)
    if len(layers) == 1:
        return weights.zero_()
    gain = GAINS.get(architecture.activation, 1.0)
    (slopes, biases), *deeper = layers
    width, low, high = len(biases), float(inputs.min()), float(inputs.max())
    centres = low + (high - low) * (torch.arange(width) + 0.5) / width
    # A unit that saturates does so over a few spacings; one that does not has no length of its own.
    steepness = 1.0 if architecture.activation in UNBOUNDED else 0.4 * gain * width / (high - low)
    slopes[:, 0] = steepness * (1 - 2 * (torch.arange(width) % 2))
    biases.copy_(-slopes[:, 0] * centres)
    hidden = inputs @ slopes.T + biases
    for matrix, bias in deeper:
        # Centred, so that no unit starts dead or saturated.
        hidden = architecture.activate(hidden) @ matrix.mul_(gain).T
        bias.copy_(-hidden.mean(dim=0))
        hidden += bias
    return weights


def minimise(
    gradients: Callable[[], Sequence[Tensor]],
    parameters: list[Tensor],
    steps: int,
    rate: float,
    beta2: float = 0.999,
) -> None:
    """Adam with cosine decay, in place."""
    optimiser = Adam(parameters, beta2=beta2)
    for step in range(steps):
        optimiser.step(gradients(), cosine_decay(rate, step / steps))


class TrainingSet:
    """Functions to train on, from their values (count, len(functions.x))."""

    def __init__(
        self, functions: TargetFunctions, values: Floats, rng: np.random.Generator, device: str
    ) -> None:
        features, inputs, y = functions.present(values, rng)
        target = squared_error_target(functions.primary.architecture, inputs.numpy(), y.numpy())
        self._likelihood = target.minibatches(device)
        self._features, self._rows = features.to(device), np.arange(y.numel()).reshape(y.shape)
        self._hyper, self._penalty = hyper_architecture(functions), functions.training.penalty

    def loss_gradient(self, parameters: Tensor, batch: slice) -> Tensor:
        """Of equation 9 as a mean over points, plus penalty · ‖w − w̄‖², both averaged over a batch."""
        rows = self._rows[batch]
        outputs, to_parameters = linearize(self._hyper, parameters[None], self._features[batch].T[None])
        weights = outputs[0].T.contiguous()
        gradient = self._likelihood(weights[:, None], rows)[1][:, 0].mul_(-2 / rows.size)
        gradient.add_(weights - weights.mean(dim=0), alpha=2 * self._penalty / len(rows))
        return to_parameters(gradient.T[None])[0]


def _start(functions: TargetFunctions, rng: np.random.Generator) -> Tensor:
    primary, hyper = functions.primary, hyper_architecture(functions)
    parameters = _fan_in(hyper, rng)
    matrix, bias = hyper.unflatten(parameters)[-1]
    matrix *= 0.1 * functions.spread
    bias.copy_(base_network(primary.architecture, torch.tensor(primary.inputs(functions.x)).float(), rng))
    return parameters


def _train_on_fresh(functions: TargetFunctions, rng: np.random.Generator, device: str) -> Tensor:
    parameters, steps = _start(functions, rng).to(device), functions.training.steps

    def gradients() -> Iterator[list[Tensor]]:
        for done in range(0, steps, BATCHES_AT_ONCE):
            values = [functions.for_training(rng) for _ in range(min(BATCHES_AT_ONCE, steps - done))]
            examples = TrainingSet(functions, np.concatenate(values), rng, device)
            for first in range(0, len(values) * BATCH, BATCH):
                yield [examples.loss_gradient(parameters, slice(first, first + BATCH))]

    minimise(gradients().__next__, [parameters], steps, LEARNING_RATE)
    return parameters


def _train_as_authors(functions: TargetFunctions, rng: np.random.Generator, device: str) -> Tensor:
    start = rng.normal(0, AUTHORS_START_SD, hyper_architecture(functions).size)
    parameters = torch.tensor(start, dtype=torch.float32, device=device)
    examples = TrainingSet(functions, functions.sample(AUTHORS_FUNCTIONS, rng), rng, device)
    optimiser = Adam([parameters])
    for _ in range(functions.training.steps):
        optimiser.step([examples.loss_gradient(parameters, slice(None))], AUTHORS_RATE)
    return parameters


def train(functions: TargetFunctions, rng: np.random.Generator, device: str) -> Hypernetwork:
    """Lines 3 to 9 of Algorithm 1."""
    trainer = _train_as_authors if functions.training.authors else _train_on_fresh
    return Hypernetwork(functions, trainer(functions, rng, device).cpu())
