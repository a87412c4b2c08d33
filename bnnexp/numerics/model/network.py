"""A network maps flat weights and inputs to outputs."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.numerics.gaussian import Floats

# Beyond so many weights, neither a dense matrix over them nor thousands of their draws fit in memory.
LARGE_ABOVE = 5000


class Network(ABC):
    """A subclass is a frozen dataclass, so that its fields can name a unit of work."""

    @property
    @abstractmethod
    def inputs(self) -> int: ...

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @property
    @abstractmethod
    def fan_in(self) -> NDArray[np.int64]:
        """For each weight, the number of inputs of the unit that it feeds: (size,)."""

    @abstractmethod
    def forward(self, weights: Tensor, x: Tensor) -> Tensor:
        """Weights (..., size) and x (..., rows, inputs), which broadcast -> (..., rows, outputs)."""

    @property
    def size(self) -> int:
        """Weights and biases in all."""
        return len(self.fan_in)

    @property
    def large(self) -> bool:
        return self.size > LARGE_ABOVE

    @property
    def layer_sizes(self) -> list[int]:
        """Weights and biases in each layer."""
        return [self.size]

    @property
    def groups(self) -> NDArray[np.int64]:
        """For each weight, the number of the group with which it shares a learned prior scale: (size,)."""
        return np.repeat(np.arange(len(self.layer_sizes)), self.layer_sizes)

    @property
    def depth(self) -> int:
        """Hidden layers."""
        return len(self.layer_sizes) - 1

    @property
    def footprint(self) -> int:
        """A bound on the values that it computes for each row."""
        return self.size

    @property
    def linear(self) -> bool:
        """Whether the outputs are linear in the weights."""
        return False

    @property
    def label(self) -> str:
        """For the name of a unit of work."""
        return type(self).__name__

    def initial_weights(self, generator: torch.Generator) -> Tensor:
        """Where training starts: (size,)."""
        bounds = torch.from_numpy(self.fan_in**-0.5).float()
        return bounds * torch.empty_like(bounds).uniform_(-1, 1, generator=generator)

    def input_scales(self, x: NDArray[np.floating]) -> Floats:
        """For each weight, the size of the input that it multiplies if that is over 1, or else 1."""
        return np.ones(self.size)
