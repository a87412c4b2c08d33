"""Whether a module defines a density: each row's outputs must follow from that row and the weights alone."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from bnnexp.errors import UserError
from bnnexp.numerics.model.probe import near, some_rows

ROWS, FEWER = 13, 5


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


@torch.enable_grad()
def _reaches_other_rows(module: nn.Module, x: Tensor) -> bool:
    """The gradient shows a dependence that is too weak for the outputs to show, as attention's may be."""
    try:
        outputs = module((leaf := x.clone().requires_grad_()).clone())
        slope = torch.autograd.grad(outputs[len(x) // 2].square().sum(), leaf)[0]
    except RuntimeError:  # it takes its inputs in a way that has no gradient
        return False
    slope[len(x) // 2] = 0
    return bool(slope.nan_to_num().any())


def _advice_on_outputs(found: Any, outputs: int, meaning: str) -> str:
    other_count = isinstance(found, Tensor) and found.ndim in (1, 2) and len(found) == ROWS
    return (
        f" Size its last layer by its second argument, which is {outputs}. {meaning}".rstrip() * other_count
    )


def _advice_on_batches(culprit: Call) -> str:
    layers = list(culprit.layer.modules())
    if any(getattr(layer, "batch_first", True) is False for layer in layers):
        return "Give it batch_first=True, or it takes the rows for the steps of a sequence."
    if any(isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d) for layer in layers):
        return "Use LayerNorm, which treats each row alone, or return the module in evaluation mode."
    return "Nothing may sum, normalise or attend along the first axis, which holds the rows."


def checked_activations(module: nn.Module, name: str, x: Tensor, outputs: int, meaning: str = "") -> int:
    """How many values it computes for each row. Raises `UserError` if it cannot serve as a network.

    `meaning` says why it needs so many outputs.
    """
    x, inputs = some_rows(x, ROWS), ", ".join(map(str, x.shape[1:]))
    every, some = torch.arange(ROWS), torch.arange(ROWS - 1, ROWS - 1 - FEWER, -1)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        first, again, fewer = (calls_of(module, x[rows]) for rows in (every, every, some))
    found = first[-1].result
    if not isinstance(found, Tensor) or found.shape not in ((ROWS, outputs), (ROWS,) * (outputs == 1)):
        given = f"shape {tuple(found.shape)}" if isinstance(found, Tensor) else f"a {type(found).__name__}"
        raise UserError(
            f"{name} must map a tensor (rows, {inputs}) to one of shape (rows, {outputs}), "
            f"but {ROWS} rows give {given}.{_advice_on_outputs(found, outputs, meaning)}"
        )
    drew = next((call for call in first if call.drew), None)
    if drew or not near(found, again[-1].result):
        raise UserError(
            f"The density would be random, because of {_named(drew or _culprit(first, again, every), name)}. "
            "Take out whatever changes from call to call, or return the module in evaluation mode."
            + " Dropout can be compared as a method of your own instead."
            * bool(drew)
        )
    if not near(found[some], fewer[-1].result) or _reaches_other_rows(module, x):
        culprit = _culprit(first, fewer, some)
        raise UserError(
            "A row's density would depend on the other rows of its batch, because of "
            f"{_named(culprit, name)}. {_advice_on_batches(culprit)}"
        )
    return sum(call.result.numel() for call in first if call.result is not None) // ROWS
