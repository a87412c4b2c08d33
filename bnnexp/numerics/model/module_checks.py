"""Whether a module defines a density: each row's outputs must follow from that row and the weights alone."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bnnexp.errors import UserError
from bnnexp.numerics.model.module import graph_of, trainable

ROWS, FEWER = 13, 5


def irregular(*shape: int) -> Tensor:
    """Values of about unit variance, the same in every release of every library."""
    return torch.tensor(1.4 * np.sin(np.arange(1, np.prod(shape) + 1) ** 2.0)).reshape(shape).float()


def probe_rows(inputs: int) -> Tensor:
    """From well within standardised data to far beyond them."""
    return irregular(ROWS, inputs) * torch.logspace(-1, 1.5, ROWS)[:, None]


def near(a: Tensor, b: Tensor) -> bool:
    """Up to rounding, which is in proportion to a row's largest value."""
    if a.shape != b.shape:
        return False
    a, b = (values.nan_to_num().double().reshape(len(values), -1) for values in torch.atleast_1d(a, b))
    return bool(((a - b).abs() <= 1e-3 * (a.abs().amax(1, keepdim=True) + 0.1)).all())


class Call(NamedTuple):
    name: str
    layer: nn.Module
    given: Any
    result: Any
    drew: bool  # from torch's generator


def _first_tensor(value: Any) -> Any:
    value = value[0] if isinstance(value, tuple) and value else value
    return value.detach().clone() if isinstance(value, Tensor) else None


def calls_of(module: nn.Module, x: Tensor) -> list[Call]:
    """Of every layer, in the order in which they end, so the module's own is last."""
    names = {layer: name for name, layer in module.named_modules()}
    calls, started = list[Call](), list[tuple[Any, Tensor]]()

    def start(layer: nn.Module, given: Any) -> None:
        started.append((_first_tensor(given), torch.get_rng_state()))

    def end(layer: nn.Module, _: Any, result: Any) -> None:
        given, state = started.pop()
        kept = result if layer is module and not isinstance(result, Tensor) else _first_tensor(result)
        calls.append(Call(names[layer], layer, given, kept, not torch.equal(state, torch.get_rng_state())))

    # TorchScript takes no hooks, so such a layer is seen only through its parent.
    inner = [
        layer for layer in names if layer is not module and not isinstance(layer, torch.jit.ScriptModule)
    ]
    hooks = [layer.register_forward_pre_hook(start) for layer in inner]
    hooks += [layer.register_forward_hook(end) for layer in inner]
    try:
        start(module, x)
        end(module, x, module(x.clone()))
    finally:
        for hook in hooks:
            hook.remove()
    return calls


def _culprit(first: list[Call], second: list[Call], rows: Tensor) -> Call:
    """The first layer that turns like inputs into unlike results. The second pass had those of the rows."""

    def alike(a: Any, b: Any) -> bool | None:
        comparable = all(isinstance(v, Tensor) and v.ndim for v in (a, b)) and len(a) == ROWS
        return near(a[rows], b) if comparable and len(b) == len(rows) else None

    for one, other in zip(first, second, strict=False):
        if alike(one.given, other.given) and alike(one.result, other.result) is False:
            return one
    return first[-1]


def _named(call: Call, network: str) -> str:
    kind = type(call.layer).__name__
    return (
        f"the layer {call.name!r} ({kind}) of {network}" if call.name else f"the forward method of {network}"
    )


def checked_activations(module: nn.Module, name: str, inputs: int, outputs: int) -> int:
    """How many values it computes for each row. Raises `UserError` if it cannot serve as a network."""
    x, every, some = probe_rows(inputs), torch.arange(ROWS), torch.arange(ROWS - 1, ROWS - 1 - FEWER, -1)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        first, again, fewer = (calls_of(module, x[rows]) for rows in (every, every, some))
    found = first[-1].result
    if not isinstance(found, Tensor) or found.shape not in ((ROWS, outputs), (ROWS,) * (outputs == 1)):
        given = f"shape {tuple(found.shape)}" if isinstance(found, Tensor) else f"a {type(found).__name__}"
        raise UserError(
            f"{name} must map a tensor (rows, {inputs}) to one of shape (rows, {outputs}), "
            f"but {ROWS} rows give {given}."
        )
    drew = next((call for call in first if call.drew), None)
    if drew or not near(found, again[-1].result):
        raise UserError(
            f"The density would be random, because of {_named(drew or _culprit(first, again, every), name)}. "
            "Take out whatever changes from call to call. Dropout can be compared as a method of your "
            "own instead."
        )
    if not near(found[some], fewer[-1].result):
        raise UserError(
            "A row's density would depend on the other rows of its batch, because of "
            f"{_named(_culprit(first, fewer, some), name)}. Use a layer that treats each row alone, "
            "such as LayerNorm."
        )
    return sum(call.result.numel() for call in first if call.result is not None) // ROWS


def checked_fan_ins(module: nn.Module, name: str, inputs: int) -> tuple[int, ...]:
    """Of each trainable parameter, from the graph of its gradient. Raises `UserError` if that is not whole.

    A bias takes the fan-in of the last matrix before it, in its own layer, that has as many outputs.
    """
    with torch.random.fork_rng(devices=[]):
        outputs, weights = module(probe_rows(inputs)), trainable(module)
    if not (isinstance(outputs, Tensor) and outputs.requires_grad):
        raise UserError(f"The outputs of {name} have no gradient. Take out any detach or no_grad.")
    nodes, known = graph_of(outputs), set(map(id, weights.values()))
    if any(id(node.variable) not in known for node in nodes if hasattr(node, "variable")):
        raise UserError(
            f"{name} uses a trainable tensor that is not among its parameters, and so would not be inferred. "
            "Keep layers in an nn.ModuleList and not in a list, and tensors in an nn.Parameter."
        )
    # In x @ W a matrix is (inputs, outputs), where torch's own layers have it the other way round.
    products = (node for node in nodes if node.name() in ("MmBackward0", "AddmmBackward0"))
    turned = {id(getattr(node.next_functions[-1][0], "variable", None)) for node in products}
    found, feeding = [], dict[tuple[str, int], int]()
    for own, weight in weights.items():
        layer, shape = own.rpartition(".")[0], weight.shape[:: -1 if id(weight) in turned else 1]
        if len(shape) > 1:
            feeding[layer, shape[0]] = math.prod(shape[1:])
        found.append(feeding.get((layer, shape[0] if shape else 0), 1))
    return tuple(found)
