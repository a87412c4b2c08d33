"""The user's `torch.nn.Module` as a network."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bnnexp.errors import UserError
from bnnexp.numerics.model.network import Network

Builder = Callable[[int, int], nn.Module]  # from the numbers of inputs and outputs


def built(build: Builder, inputs: int, outputs: int) -> nn.Module:
    """A copy of our own, in single precision. Whatever the module draws and keeps is the same every time."""
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        torch.default_generator.manual_seed(0)
        module = build(inputs, outputs)
        if not isinstance(module, nn.Module):
            raise UserError(f"network must return a torch.nn.Module, and returns a {type(module).__name__}.")
        if any(map(nn.parameter.is_lazy, module.parameters())):
            module(torch.zeros(2, inputs))
        return copy.deepcopy(module).to("cpu", torch.float32)


def trainable(module: nn.Module) -> dict[str, Tensor]:
    """The weights that are inferred, in the order of a flat vector. Frozen ones stay as they are."""
    return {name: weight for name, weight in module.named_parameters() if weight.requires_grad}


@dataclass(frozen=True, eq=False)
class ModuleNetwork(Network):
    """It runs in single precision, as the kernel does."""

    name: str
    sizes: tuple[int, int]  # inputs and outputs
    shapes: tuple[tuple[str, tuple[int, ...]], ...]  # of the trainable weights, by name
    build: Builder = field(compare=False)
    identity: Any = None  # whatever else tells it from another network, for the name of a unit of work
    batches: bool = False  # whether torch.vmap can run it for many draws at once
    activations: int = 0  # for each row
    modules: dict[torch.device, nn.Module] = field(default_factory=dict, compare=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """Another process builds its own module, since it may not be able to import the class."""
        return vars(self) | {"modules": {}}

    @property
    def inputs(self) -> int:
        return self.sizes[0]

    @property
    def outputs(self) -> int:
        return self.sizes[1]

    @property
    def label(self) -> str:
        return self.name

    @property
    def _layers(self) -> list[list[tuple[int, ...]]]:
        """The shapes that each submodule owns."""
        layers: dict[str, list[tuple[int, ...]]] = {}
        for name, shape in self.shapes:
            layers.setdefault(name.rpartition(".")[0], []).append(shape)
        return list(layers.values())

    @property
    def layer_sizes(self) -> list[int]:
        return [sum(map(math.prod, layer)) for layer in self._layers]

    @property
    def depth(self) -> int:
        """One less than its layers that have a matrix or a filter."""
        return max(0, sum(max(map(len, layer)) > 1 for layer in self._layers) - 1)

    @property
    def fan_in(self) -> NDArray[np.int64]:
        """A bias takes that of its layer's first matrix or filter, and 1 if there is none."""
        found = []
        for layer in self._layers:
            first = next((shape for shape in layer if len(shape) > 1), ())
            found += [math.prod((shape if len(shape) > 1 else first)[1:]) for shape in layer]
        return np.repeat(found, [math.prod(shape) for _, shape in self.shapes])

    @property
    def footprint(self) -> int:
        return max(self.size, self.activations)

    def module(self, device: torch.device) -> nn.Module:
        if device not in self.modules:
            with torch.inference_mode(False):
                self.modules[device] = built(self.build, *self.sizes).to(device)
        return self.modules[device]

    def _one(self, module: nn.Module, weights: Tensor, x: Tensor) -> Tensor:
        pieces = weights.split([math.prod(shape) for _, shape in self.shapes])
        named = {name: piece.view(shape) for (name, shape), piece in zip(self.shapes, pieces, strict=True)}
        # A module may change its input in place, and may squeeze its output.
        return torch.func.functional_call(module, named, (x.clone(),)).reshape(len(x), self.outputs)

    def forward(self, weights: Tensor, x: Tensor) -> Tensor:
        one, dtype = partial(self._one, self.module(weights.device)), weights.dtype
        weights, x = weights.float(), x.float()
        if not (batch := torch.broadcast_shapes(weights.shape[:-1], x.shape[:-2])):
            return one(weights, x).to(dtype)
        weights = weights.expand(*batch, -1).reshape(-1, weights.shape[-1])
        shared, x = x.ndim == 2, x.expand(*batch, -1, -1).reshape(-1, *x.shape[-2:])
        if self.batches:
            outputs = torch.vmap(one, (0, None if shared else 0))(weights, x[0] if shared else x)
        else:
            outputs = torch.stack(list(map(one, weights, x)))
        return outputs.reshape(*batch, *outputs.shape[1:]).to(dtype)
