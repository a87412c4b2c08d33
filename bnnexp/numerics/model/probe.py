"""Telling networks apart by what they compute."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from bnnexp.numerics.model.network import Network
from bnnexp.numerics.seeds import digest

Rows = TypeVar("Rows", Tensor, np.ndarray)

# Of weights, from a chain's start to far beyond where it goes.
SCALES = (0.3, 0.3, 1.0, 1.0, 1.0, 3.0, 10.0, 100.0)
STRETCHES = (-30.0, -3.0, 3.0, 30.0)
PART_ROWS = 1024


def near(a: Tensor, b: Tensor) -> bool:
    """Up to rounding, which is in proportion to a row's largest value."""
    if a.shape != b.shape:
        return False
    a, b = (values.nan_to_num().double().reshape(len(values), -1) for values in torch.atleast_1d(a, b))
    return bool(((a - b).abs() <= 1e-3 * (a.abs().amax(1, keepdim=True) + 0.1)).all())


def seeded_weights(network: Network, scales: Sequence[float]) -> Tensor:
    """(scales, size), each normal with that many times the deviation of a prior by fan-in."""
    normals = np.random.default_rng(0).normal(size=(len(scales), network.size))
    return torch.from_numpy(np.array(scales)[:, None] * normals * network.fan_in**-0.5).float()


def some_rows(x: Rows, count: int) -> Rows:
    """So many, from all over the table. Those of a smaller table are repeated."""
    return x[np.resize(np.random.default_rng(0).permutation(len(x)), count)]


@torch.no_grad()
def with_distant_rows(network: Network, x: Tensor) -> Tensor:
    """The rows, and copies of a few far outside the data, as long as the network takes those."""
    fractional, weights = (x != x.round()).any(0), seeded_weights(network, [1.0])[0]
    # Whole numbers may be codes, which cannot be stretched.
    for stretched in (torch.ones_like(fractional), fractional):
        distant = torch.cat([x[:4].where(~stretched, factor * x[:4]) for factor in STRETCHES])
        try:
            network.forward(weights, distant)
        except Exception:
            continue
        return torch.cat([x, distant])
    return x


def behaviour_of(network: Network, x: Tensor) -> str:
    """A digest of its outputs and gradients on every row, and beyond them, at seeded weights."""
    found = []
    for weights in seeded_weights(network, SCALES):
        for rows in with_distant_rows(network, x).split(PART_ROWS):
            outputs = network.forward(leaf := weights.clone().requires_grad_(), rows)
            found.append(
                digest(outputs.detach().numpy(), torch.autograd.grad(outputs.sum(), leaf)[0].numpy())
            )
    return digest(found)


@dataclass(frozen=True, eq=False)
class Probe:
    """What a network gave, by which it is known again in another process or on another machine."""

    weights: Tensor  # (draws, size)
    x: Tensor  # (rows, inputs)
    outputs: Tensor  # (draws × rows, outputs)

    @classmethod
    @torch.no_grad()
    def of(cls, network: Network, weights: Tensor, x: Tensor) -> "Probe":
        return cls(weights, x, torch.cat([network.forward(own, x) for own in weights]).nan_to_num())

    def agrees_with(self, network: Network) -> bool:
        same_size = network.size == self.weights.shape[1]
        return same_size and near(self.outputs, self.of(network, self.weights, self.x).outputs)
