"""The user's network: checked, compiled if the kernel supports it, and recognised again by a saved model."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from pydantic import ConfigDict
from torch import Tensor, nn

from bnnexp.errors import UserError
from bnnexp.numerics.model.module import Builder, ModuleNetwork, built, trainable
from bnnexp.numerics.model.module_checks import (
    checked_activations,
    checked_fan_ins,
    irregular,
    near,
    probe_rows,
)
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.perceptron import LAYERS, Perceptron
from bnnexp.numerics.torch_settings import standard_torch
from bnnexp.runner.user_code import UserCode, blamed

MAX_PARAMETERS = 5000
ACTIVATIONS = {kind: name for name, kind in LAYERS.items()} | {nn.LeakyReLU: "leaky"}


def name_of(build: Builder | None) -> str:
    if build is None:
        return ""
    return build.name if isinstance(build, UserCode) else getattr(build, "__name__", type(build).__name__)


def _probe_weights(network: Network) -> Tensor:
    return irregular(network.size + 100)[100:] * torch.from_numpy(network.fan_in**-0.5).float()


def _probed(network: Network) -> Tensor:
    """Its outputs at fixed rows, under fixed weights."""
    with torch.no_grad():
        return network.forward(_probe_weights(network), probe_rows(network.inputs)).nan_to_num()


@dataclass(frozen=True)
class Signature:
    """What a saved model keeps of the user's network. It is no code, and names no file."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: str
    sizes: tuple[int, int]  # inputs and outputs
    weights: int
    probed: tuple[float, ...]

    @classmethod
    @standard_torch()
    def of(cls, network: Network, name: str) -> "Signature":
        sizes = network.inputs, network.outputs
        return cls(name, sizes, network.size, tuple(_probed(network).ravel().tolist()))

    @standard_torch()
    def matching(self, build: Builder) -> Network:
        network = network_of(build, *self.sizes)
        if network.size != self.weights:
            fault = f"it has {network.size:,} weights, and that had {self.weights:,}"
        elif not near(torch.tensor(self.probed), _probed(network).ravel()):
            fault = "the same weights give other outputs"
        else:
            return network
        raise UserError(
            f"{name_of(build)} is not the network {self.name} that this model was fitted with: {fault}. "
            "Give that one as it was then, or fit again."
        )


def _flattened(module: nn.Module) -> Iterator[nn.Module]:
    """A subclass of `Sequential` counts as one, unless it has a `forward` of its own."""
    if type(module).forward is nn.Sequential.forward and isinstance(module, nn.Sequential):
        for layer in module:
            yield from _flattened(layer)
    else:
        yield module


def _as_perceptron(network: ModuleNetwork, module: nn.Module) -> Perceptron | None:
    """If it is `Linear` layers with biases, and one kind of activation between them."""
    layers = list(_flattened(module))
    linear, between = layers[::2], layers[1::2]
    if len(layers) % 2 == 0 or not all(type(layer) is nn.Linear for layer in linear):
        return None
    kinds = {(ACTIVATIONS.get(type(layer)), getattr(layer, "negative_slope", 0.0)) for layer in between}
    activation, slope = next(iter(kinds), ("relu", 0.0))
    if len(kinds) > 1 or not activation or any(getattr(own, "approximate", "") == "tanh" for own in between):
        return None
    sizes = (network.inputs, *(len(layer.get_parameter("weight")) for layer in linear))
    found = Perceptron(sizes, activation, slope)
    # A hook, a missing bias or a shared or frozen weight shows here.
    return found if found.size == network.size and near(_probed(found), _probed(network)) else None


def _batches(network: ModuleNetwork) -> bool:
    weights, x = _probe_weights(network).repeat(2, 1).requires_grad_(), probe_rows(network.inputs)
    try:
        # torch warns where it would only loop over the draws itself.
        with warnings.catch_warnings(action="error"):
            replace(network, batches=True).forward(weights, x).sum().backward()
    except Exception:  # such as a branch on a tensor's value
        return False
    return True


def _check_unbounded(network: ModuleNetwork) -> None:
    weights, x = _probe_weights(network), probe_rows(network.inputs)
    network.forward(weights, x[:1])  # a lone row must pass too
    outputs = torch.stack([network.forward(scale * weights, x) for scale in (1, -1, 4, -4)])
    if ((outputs >= 0) & (outputs <= 1)).all():
        raise UserError(
            f"The outputs of {network.name} always lie between 0 and 1. Remove its last softmax or sigmoid, "
            "since the likelihood takes logits or unbounded values."
        )


def check_size(network: Network, subject: str = "") -> None:
    if network.size > MAX_PARAMETERS:
        raise UserError(
            f"{subject or f'At depth {network.depth} the network'} has {network.size:,} parameters, over the "
            f"limit of {MAX_PARAMETERS:,}. Make it narrower or shallower, or leave columns out (data.ignore)."
        )


@standard_torch()
def network_of(build: Builder, inputs: int, outputs: int) -> Network:
    """Raises `UserError`, with the layer or the line at fault, for a module that defines no density."""
    name = name_of(build)
    with blamed(f"The network {name}"), torch.enable_grad():
        module = built(build, inputs, outputs)
        shapes = tuple((own, tuple(weight.shape)) for own, weight in trainable(module).items())
        if not shapes:
            raise UserError(f"{name} has no trainable parameter.")
        network = ModuleNetwork(name, (inputs, outputs), shapes, (1,) * len(shapes), build)
        check_size(network, name)
        # Its own start may hide a layer behind weights of zero.
        nn.utils.vector_to_parameters(0.3 * _probe_weights(network), trainable(module).values())
        activations = checked_activations(module, name, inputs, outputs)
        network = replace(network, fan_ins=checked_fan_ins(module, name, inputs))
        probed = _probed(network)
        if not near(probed, _probed(replace(network, modules={}))):
            raise UserError(
                f"{name} is another function each time that it is built. Draw what it keeps from torch's "
                "generator, or from one with a fixed seed."
            )
        _check_unbounded(network)
        identity = getattr(build, "checksum", ""), np.asarray(probed)
        return _as_perceptron(network, module) or replace(
            network, identity=identity, batches=_batches(network), activations=activations
        )
