"""The user's `torch.nn.Module` as a network."""

import copy
import math
import re
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bnnexp.errors import UserError
from bnnexp.numerics.model.nested import leaves, mapped
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.probe import Probe

InputSize = int | tuple[int, ...]  # their number, or for arrays the shape of a row
Builder = Callable[[Any, int], nn.Module]  # from the `InputSize` and the number of outputs


def row_shape(inputs: InputSize) -> tuple[int, ...]:
    return inputs if isinstance(inputs, tuple) else (inputs,)


def _moved(module: nn.Module, device: torch.device) -> nn.Module:
    """In single precision. `Module.to` alone would leave behind the tensors that are plain attributes."""
    module.to(device, torch.float32)
    registered = set(map(id, (*module.parameters(), *module.buffers())))

    def is_loose(value: Any) -> bool:
        return isinstance(value, Tensor) and not value.requires_grad and id(value) not in registered

    def move(value: Any) -> Any:
        return (
            value.to(device, torch.float32 if value.is_floating_point() else None)
            if is_loose(value)
            else value
        )

    for layer in module.modules():
        loose = {name: value for name, value in vars(layer).items() if any(map(is_loose, leaves(value)))}
        vars(layer).update(mapped(move, loose))
    return module


def _memory_of(module: nn.Module) -> set[int]:
    held = (*module.parameters(), *module.buffers())
    return {id(own) if nn.parameter.is_lazy(own) else own.untyped_storage().data_ptr() for own in held}


def _copied(module: nn.Module) -> nn.Module:
    """Pruning and `weight_norm` keep a computed weight, which `deepcopy` refuses."""
    kept = [own for layer in module.modules() for own in vars(layer).values() if isinstance(own, Tensor)]
    return copy.deepcopy(module, {id(own): own.detach().clone() for own in kept if not own.is_leaf})


def _eager(module: nn.Module) -> nn.Module:
    """Without `torch.compile` or sparse gradients, which change no value and hide it from the checks."""
    module = dict(module.named_children()).get("_orig_mod", module)  # as every compiled state_dict names it
    for name in vars(module).keys() - nn.Module.__getstate__(module).keys():  # what `Module.compile` adds
        delattr(module, name)
    if isinstance(module, nn.Embedding | nn.EmbeddingBag):
        module.sparse = False
    for name, layer in list(module.named_children()):
        if (plain := _eager(layer)) is not layer:
            setattr(module, name, plain)
    return module


def built(build: Builder, inputs: InputSize, outputs: int, seed: int = 0) -> nn.Module:
    """One of our own, on the CPU in single precision. The seed fixes whatever the module draws and keeps."""
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        torch.default_generator.manual_seed(seed)
        module = build(inputs, outputs)
        if not isinstance(module, nn.Module):
            raise UserError(f"network must return a torch.nn.Module, and returns a {type(module).__name__}.")
        # Only layers that the user keeps are copied, since a copy's closures still refer to the original.
        if _memory_of(module) & _memory_of(_other := build(inputs, outputs)):
            module = _copied(module)
        module = _eager(module)
        if any(map(nn.parameter.is_lazy, module.parameters())):
            module.float()(torch.zeros(2, *row_shape(inputs)))
        return _moved(module, torch.device("cpu"))


def layer_of(parameter: str) -> str:
    """By their names. What a parametrization holds belongs to the layer that it acts on."""
    return re.sub(r"(^|\.)(parametrizations\..*|[^.]*)$", "", parameter, count=1)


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


def started_anew(build: Builder, inputs: InputSize, outputs: int) -> nn.Module:
    """At a random start of its own kind, while all that is not inferred stays as every method has it."""
    module, fresh = (built(build, inputs, outputs, seed) for seed in (0, int(torch.randint(2**31, ()))))
    for weight, start in zip(trainable(module).values(), trainable(fresh).values(), strict=True):
        weight.data = start.data
    return module


@dataclass(frozen=True, eq=False)
class ModuleNetwork(Network):
    """It runs in single precision, as the kernel does."""

    name: str = field(compare=False)
    sizes: tuple[InputSize, int]  # inputs and outputs
    shapes: tuple[tuple[str, tuple[int, ...]], ...]  # of the trainable weights, by name
    fan_ins: tuple[int, ...]  # of each of those
    build: Builder = field(compare=False)
    behaviour: str = ""  # a digest of what it computes, for the name of a unit of work
    probe: Probe | None = field(default=None, compare=False)  # which every module that is built must pass
    idle: tuple[str, ...] = ()  # the parameters that have no gradient, and rightly so
    batches: bool = False  # whether torch.vmap can run it for many draws at once
    activations: int = 0  # for each row
    seconds: float = field(default=0.0, compare=False)  # that each row adds to a gradient, as it was timed
    modules: dict[torch.device, nn.Module] = field(default_factory=dict, compare=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """Another process builds its own module, since it may not be able to import the class."""
        return vars(self) | {"modules": {}}

    @property
    def inputs(self) -> int:
        return math.prod(row_shape(self.sizes[0]))

    @property
    def outputs(self) -> int:
        return self.sizes[1]

    @property
    def size(self) -> int:
        return sum(math.prod(shape) for _, shape in self.shapes)

    @property
    def label(self) -> str:
        return self.name

    @property
    def layer_sizes(self) -> list[int]:
        """Of each submodule."""
        sizes = Counter[str]()
        for name, shape in self.shapes:
            sizes[layer_of(name)] += math.prod(shape)
        return list(sizes.values())

    @property
    def depth(self) -> int:
        """One less than its matrices and filters, of which the lengths in `weight_norm` are none."""
        matrices = [name for name, shape in self.shapes if len(shape) > 1]
        return max(0, sum(not name.endswith(("weight_g", "original0")) for name in matrices) - 1)

    @property
    def fan_in(self) -> NDArray[np.int64]:
        return np.repeat(self.fan_ins, [math.prod(shape) for _, shape in self.shapes])

    @property
    def footprint(self) -> int:
        return max(self.size, self.activations)

    def module(self, device: torch.device) -> nn.Module:
        if device not in self.modules:
            with torch.inference_mode(False):
                module = built(self.build, *self.sizes)
                self.check_is_own(module)
                self.modules[device] = _moved(module, device)
        return self.modules[device]

    def check_is_own(self, module: nn.Module) -> None:
        """A worker or a queued job builds the module later, from whatever the user's files then hold."""
        shapes = tuple((name, tuple(weight.shape)) for name, weight in trainable(module).items())
        candidate = replace(self, modules={torch.device("cpu"): module})
        if shapes != self.shapes or (self.probe and not self.probe.agrees_with(candidate)):
            raise UserError(
                f"{self.name} is another function than when it was first built. Edit no file that it reads "
                "while it is in use, and draw what it keeps from torch's generator or with a fixed seed."
            )

    def named(self, weights: Tensor) -> dict[str, Tensor]:
        """Views of a flat vector (size,), shaped as the parameters are."""
        pieces = weights.split([math.prod(shape) for _, shape in self.shapes])
        return {name: piece.view(shape) for (name, shape), piece in zip(self.shapes, pieces, strict=True)}

    def shaped(self, x: Tensor) -> Tensor:
        """(rows, inputs) as the module takes them."""
        return x.reshape(len(x), *row_shape(self.sizes[0]))

    def _one(self, module: nn.Module, weights: Tensor, x: Tensor) -> Tensor:
        # A module may make tensors on no named device, change its input in place, and squeeze its output.
        with nullcontext() if x.is_cpu else x.device:
            outputs = torch.func.functional_call(module, self.named(weights), (self.shaped(x).clone(),))
        return outputs.reshape(len(x), self.outputs)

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
