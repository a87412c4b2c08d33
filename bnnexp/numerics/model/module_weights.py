"""Whether a module's parameters can be inferred, and the fan-in of each."""

import math

import torch
from torch import Tensor, nn

from bnnexp.errors import UserError
from bnnexp.numerics.model.module import ModuleNetwork, graph_of, layer_of, trainable
from bnnexp.numerics.model.probe import near, seeded_weights

CPU = torch.device("cpu")
TRIALS = 8
# Steps in a parameter, in units of its usual size. Only a smooth function follows the small one.
SMALL_STEP, LARGE_STEP = 3e-3, 0.3


def listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")


@torch.no_grad()
def set_weights(module: nn.Module, weights: Tensor) -> None:
    """In place, so that every reference to a parameter sees them."""
    own = trainable(module).values()
    for parameter, piece in zip(own, weights.split([each.numel() for each in own]), strict=True):
        parameter.copy_(piece.view_as(parameter))


def matrix_fan_ins(module: nn.Module, x: Tensor) -> dict[str, int]:
    """A vector takes the fan-in of the last matrix before it, in its own layer, that has as many outputs."""
    with torch.enable_grad():
        nodes = graph_of(module(x.clone()))
    # In x @ W a matrix is (inputs, outputs), where torch's own layers have it the other way round.
    products = (node for node in nodes if node.name() in ("MmBackward0", "AddmmBackward0"))
    turned = {id(getattr(node.next_functions[-1][0], "variable", None)) for node in products}
    found, feeding = {}, dict[tuple[str, int], int]()
    for name, weight in trainable(module).items():
        layer, shape = name.rpartition(".")[0], weight.shape[:: -1 if id(weight) in turned else 1]
        if len(shape) > 1:
            feeding[layer, shape[0]] = math.prod(shape[1:])
        found[name] = feeding.get((layer, shape[0] if shape else 0), 1)
    return found


def fan_ins(module: nn.Module, x: Tensor) -> tuple[int, ...]:
    """Of each trainable parameter. A `bias` follows its layer's `weight`, even one that is computed."""
    found = matrix_fan_ins(module, x)
    for name in found:
        if "bias" in name.split(".")[-2:]:
            weight = getattr(module.get_submodule(layer_of(name)), "weight", None)
            if isinstance(weight, Tensor) and weight.ndim > 1:
                found[name] = found.get(name.removesuffix("bias") + "weight", math.prod(weight.shape[1:]))
    return tuple(found.values())


@torch.no_grad()
def _check_replaced(network: ModuleNetwork, x: Tensor) -> None:
    """The values that the module itself holds must make no difference."""
    weights = seeded_weights(network, [1.0])[0]
    before, kept = network.forward(weights, x), []
    for name, parameter in trainable(network.module(CPU)).items():
        held = parameter.clone()
        parameter.add_(1.0 + held.abs())
        if not near(before, network.forward(weights, x)):
            kept.append(name)
        parameter.copy_(held)
    if kept:
        raise UserError(
            f"{network.name} reads {listed(kept)} through a reference of its own, such as a list, which no "
            "draw of the weights would replace. Read each parameter from its layer inside forward."
        )


@torch.no_grad()
def _check_unchanged(network: ModuleNetwork, module: nn.Module, x: Tensor) -> None:
    """A call may change neither the weights, as `max_norm` does, nor what later calls give."""
    usual, large = seeded_weights(network, [1.0, 100.0])
    outputs = []
    for weights in (usual, large, usual):
        set_weights(module, weights)
        outputs.append(module(network.shaped(x).clone()))
        held, given = trainable(module), network.named(weights)
        if changed := [name for name in given if not (name in held and torch.equal(held[name], given[name]))]:
            raise UserError(
                f"{network.name} changes {listed(changed)} as it runs, so it has no density. Take out any "
                "max_norm, or compute the constrained weight without storing it."
            )
    if not near(outputs[0], outputs[-1]):
        raise UserError(
            f"The outputs of {network.name} depend on its earlier calls, as under spectral_norm in training "
            "mode. Take out what it remembers, or return it in evaluation mode."
        )


def _without_gradient(network: ModuleNetwork, x: Tensor) -> list[str]:
    reached = torch.zeros(network.size, dtype=torch.bool)
    for weights in seeded_weights(network, [0.5] * TRIALS):
        outputs = network.forward(leaf := weights.clone().requires_grad_(), x)
        if not outputs.requires_grad:
            raise UserError(
                f"The outputs of {network.name} have no gradient. Take out any detach or no_grad."
            )
        if any(getattr(node, "variable", leaf) is not leaf for node in graph_of(outputs)):
            raise UserError(
                f"{network.name} uses a trainable tensor that is not among its parameters, and so would not "
                "be inferred. Keep layers in an nn.ModuleList, not in a list, and tensors in an nn.Parameter."
            )
        reached |= torch.autograd.grad((outputs * torch.randn_like(outputs)).sum(), leaf)[0] != 0
    return [name for name, own in network.named(reached).items() if not own.any()]


@torch.no_grad()
def _moves_smoothly(network: ModuleNetwork, name: str, x: Tensor) -> bool:
    """A parameter that only chooses a branch moves few of the outputs in a small step."""
    draws, moved = seeded_weights(network, [0.5] * TRIALS + [1.0]), {SMALL_STEP: 0, LARGE_STEP: 0}
    for weights in draws[:-1]:
        before = network.forward(weights, x)
        for step in moved:
            stepped = weights.clone()
            network.named(stepped)[name].add_(step * network.named(draws[-1])[name])
            moved[step] += int((~torch.isclose(network.forward(stepped, x), before, 1e-6, 1e-6)).sum())
    return moved[SMALL_STEP] > moved[LARGE_STEP] / 2


def checked_parameters(network: ModuleNetwork, module: nn.Module, x: Tensor) -> tuple[str, ...]:
    """Those whose gradient is rightly zero, since they are unused or only choose a branch.

    Raises `UserError` for any that would be inferred wrongly. `module` is a copy, whose weights are lost.
    """
    _check_unchanged(network, module, x)
    _check_replaced(network, x)
    idle = _without_gradient(network, x)
    if cut := [name for name in idle if _moves_smoothly(network, name, x)]:
        raise UserError(
            f"The outputs of {network.name} depend on {listed(cut)}, but no gradient gets there, as under "
            "no_grad or detach. To keep a pretrained layer as it is, call requires_grad_(False) on it."
        )
    return tuple(idle)
