"""Algorithm 1 of the warping paper: a network that maps a function to the weights that reproduce it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from bnnexp.numerics.adam import Adam, cosine_decay
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.mlp import activate, forward, linearize, unflatten
from bnnexp.numerics.model import Architecture, WeightPrior
from bnnexp.numerics.priors.primary import Primary
from bnnexp.numerics.targets import Curves, Target, gaussian_sampler

BATCH = 64
LEARNING_RATE = 3e-3
LEAST_HIDDEN = 64
REFINEMENT = 8  # random inputs are drawn from a grid this many times finer
# The slope that makes each activation about as steep as tanh.
GAINS = {"sigmoid": 4.0}
UNBOUNDED = ("relu", "leaky", "linear")


@dataclass(frozen=True)
class HyperTraining:
    steps: int
    penalty: float = 1e-3  # on ‖w - w̄‖², the spread of the weights; the paper has none
    inputs: Literal["grid", "random"] = "grid"  # "random" draws new inputs for every function


class Functions:
    """A target's functions on a grid, or on random inputs, in the units of the primary network's MLP."""

    def __init__(self, target: Target, x: Floats, architecture: Architecture, random: bool) -> None:
        moments = target.moments(x)
        self.primary = Primary.standardised(architecture, x, moments)
        self.points, self.random = len(x), random
        self.spread = float(np.sqrt(np.square(moments.sd).mean())) / self.primary.y_scale
        self.stride = REFINEMENT if random else 1  # self.x[::stride] is the grid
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
        features, inputs = (y - self.mean) / self.spread, self.primary.inputs(self.x)
        if self.random:
            chosen = np.sort(rng.integers(len(self.x), size=(len(y), self.points)))
            y, features = (np.take_along_axis(array, chosen, axis=1) for array in (y, features))
            inputs = inputs[chosen]
            features = np.concatenate([features, inputs[..., 0]], axis=1)
        return torch.tensor(features).float(), torch.tensor(inputs).float(), torch.tensor(y).float()


def hyper_architecture(functions: Functions) -> Architecture:
    primary = functions.primary.architecture
    hidden = max(LEAST_HIDDEN, 2 * max(primary.sizes))
    return Architecture((functions.points * (1 + functions.random), hidden, hidden, primary.size), "relu")


@dataclass(frozen=True, eq=False)
class Hypernetwork:
    functions: Functions
    parameters: Tensor

    def __call__(self, features: Tensor) -> Tensor:
        """(count, features) -> weights of the primary network, (count, size)."""
        return forward(hyper_architecture(self.functions), self.parameters, features)

    def fit(self, values: Floats, rng: np.random.Generator) -> np.ndarray:
        """Single-precision weights (count, size) for functions given at `functions.x`."""
        return self(self.functions.present(values, rng)[0]).numpy()

    def span(self) -> Floats:
        """Orthonormal columns that span every difference between two of its outputs."""
        matrix, _ = unflatten(hyper_architecture(self.functions), self.parameters)[-1]
        return np.linalg.qr(matrix.double().numpy())[0]


def _fan_in(architecture: Architecture, rng: np.random.Generator) -> Tensor:
    """torch's default for `Linear` layers, from our generator."""
    bounds = WeightPrior.by_layer(architecture, "fan_in").sd
    return torch.tensor(rng.uniform(-bounds, bounds)).float()


def base_network(architecture: Architecture, inputs: Tensor, rng: np.random.Generator) -> Tensor:
    """Weights whose first-layer units each turn at their own place, spread evenly over the inputs."""
    weights = _fan_in(architecture, rng)
    layers = unflatten(architecture, weights)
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
        hidden = activate(architecture, hidden) @ matrix.mul_(gain).T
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
        optimiser.step(gradients(), cosine_decay(rate, 0.0, step / steps))


def loss_gradient(
    functions: Functions, parameters: Tensor, batch: Sequence[Tensor], penalty: float
) -> Tensor:
    """Of equation 9 as a mean over points, plus penalty · ‖w − w̄‖², both averaged over a presented batch."""
    features, inputs, y = batch
    outputs, to_parameters = linearize(hyper_architecture(functions), parameters[None], features.T[None])
    weights = outputs[0].T.contiguous()
    fitted, to_weights = linearize(functions.primary.architecture, weights, inputs.mT.expand(len(y), 1, -1))
    gradient = to_weights((fitted - y[:, None]) * (2 / y.numel()))
    gradient.add_(weights - weights.mean(dim=0), alpha=2 * penalty / len(y))
    return to_parameters(gradient.T[None])[0]


def train(
    functions: Functions, training: HyperTraining, rng: np.random.Generator, device: str
) -> Hypernetwork:
    """Lines 3 to 9 of Algorithm 1, on fresh functions at every step."""
    primary, hyper = functions.primary, hyper_architecture(functions)
    parameters = _fan_in(hyper, rng)
    matrix, bias = unflatten(hyper, parameters)[-1]
    matrix *= 0.1 * functions.spread
    bias.copy_(base_network(primary.architecture, torch.tensor(primary.inputs(functions.x)).float(), rng))
    parameters = parameters.to(device)

    def gradients() -> list[Tensor]:
        batch = [part.to(device) for part in functions.present(functions.for_training(rng), rng)]
        return [loss_gradient(functions, parameters, batch, training.penalty)]

    minimise(gradients, [parameters], training.steps, LEARNING_RATE)
    return Hypernetwork(functions, parameters.cpu())
