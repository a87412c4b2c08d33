"""The user's `torch.nn.Module` as a network."""

import copy
import math
from collections import Counter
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


def built(build: Builder, inputs: int, outputs: int, seed: int = 0) -> nn.Module:
    """A copy of our own, in single precision. The seed fixes whatever the module draws and keeps."""
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        torch.default_generator.manual_seed(seed)
        module = build(inputs, outputs)
        if not isinstance(module, nn.Module):
            raise UserError(f"network must return a torch.nn.Module, and returns a {type(module).__name__}.")
        if any(map(nn.parameter.is_lazy, module.parameters())):
            module.float()(torch.zeros(2, inputs))
        return copy.deepcopy(module).to("cpu", torch.float32)


def trainable(module: nn.Module) -> dict[str, Tensor]:
    """The weights that are inferred, in the order of a flat vector. Frozen ones stay as they are."""
    return {name: weight for name, weight in module.named_parameters() if weight.requires_grad}


def graph_of(value: Tensor) -> list[Any]:
    """The nodes of autograd's graph of a value. One that ends in a tensor has it as its `variable`."""
    nodes: list[Any] = [value.grad_fn] if value.grad_fn else []
    seen = set(nodes)
    for node in nodes:
        fresh = {earlier for earlier, _ in node.next_functions if earlier is not None} - seen
        seen |= fresh
        nodes += fresh
    return nodes


def started_anew(build: Builder, inputs: int, outputs: int) -> nn.Module:
    """At a random start of its own kind, while all that is not inferred stays as every method has it."""
    module, fresh = (built(build, inputs, outputs, seed) for seed in (0, int(torch.randint(2**31, ()))))
    for weight, start in zip(trainable(module).values(), trainable(fresh).values(), strict=True):
        weight.data = start.data
    return module


@dataclass(frozen=True, eq=False)
class ModuleNetwork(Network):
    """It runs in single precision, as the kernel does."""

    name: str
    sizes: tuple[int, int]  # inputs and outputs
    shapes: tuple[tuple[str, tuple[int, ...]], ...]  # of the trainable weights, by name
    fan_ins: tuple[int, ...]  # of each of those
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
    def layer_sizes(self) -> list[int]:
        """Of each submodule."""
        sizes = Counter[str]()
        for name, shape in self.shapes:
            sizes[name.rpartition(".")[0]] += math.prod(shape)
        return list(sizes.values())

    @property
    def depth(self) -> int:
        """One less than its matrices and filters."""
        return max(0, sum(len(shape) > 1 for _, shape in self.shapes) - 1)

    @property
    def fan_in(self) -> NDArray[np.int64]:
        return np.repeat(self.fan_ins, [math.prod(shape) for _, shape in self.shapes])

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
