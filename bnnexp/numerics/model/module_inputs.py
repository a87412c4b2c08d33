"""What a module takes its inputs to be: codes, or numbers in units that it knows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from bnnexp.numerics.model.module import trainable
from bnnexp.numerics.model.module_weights import listed
from bnnexp.numerics.model.nested import leaves

# With a number as their other operand, these depend on the units of a tensor.
WITH_A_NUMBER = {
    *("add", "sub", "rsub", "mul", "div", "rdiv", "truediv", "rtruediv", "floordiv", "remainder", "mod"),
    *("gt", "ge", "lt", "le", "eq", "ne", "clamp", "clamp_min", "clamp_max", "clip"),
}
CASTS = {"long", "int", "short", "to", "type", "type_as", "as_tensor", "tensor"}
# These take only a shape or a type from their arguments.
MAKERS = ("new_", "zeros_like", "ones_like", "empty_like", "full_like")


def _is_a_measure(operand: Any, operation: str) -> bool:
    """Zeros and ones are masks and starting states, which suit any units."""
    if isinstance(operand, Tensor):
        return operand.is_floating_point() and bool(((operand != 0) & (operand != 1)).any())
    return operation in WITH_A_NUMBER and isinstance(operand, int | float) and abs(operand) not in (0, 1)


class _Following(TorchFunctionMode):
    """Follows the inputs through one call, for as long as no inferred weight has touched them."""

    def __init__(self, x: Tensor, module: nn.Module) -> None:
        super().__init__()
        # By id. The tensors are kept, so that no id is used twice.
        self.raw, self.weighted = {id(x): x}, {id(own): own for own in trainable(module).values()}
        self.cast: list[Tensor] = []  # each that was turned into whole numbers
        self.meets_a_constant = False

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, operands = function(*args, **(kwargs or {})), leaves((args, kwargs))
        operation = getattr(function, "__name__", "").strip("_")
        made = [args[0]] if operation == "setitem" else leaves(result)
        made = [own for own in made if isinstance(own, Tensor)]
        if operation.startswith(MAKERS) or not made:
            return result
        if operation in ("to", "type_as", "view_as", "expand_as"):
            operands = operands[:1]
        raw = [own for own in operands if id(own) in self.raw and id(own) not in self.weighted]
        constants = [own for own in operands if id(own) not in self.raw and id(own) not in self.weighted]
        if any(id(own) in self.weighted for own in operands):
            self.weighted |= {id(own): own for own in made}
        elif raw:
            self.raw |= {id(own): own for own in made}
        if raw and raw[0].is_floating_point():
            self.meets_a_constant |= any(_is_a_measure(own, operation) for own in constants)
            if operation in CASTS and not made[0].is_floating_point() and made[0].dtype != torch.bool:
                self.cast.append(raw[0].clone())
        return result


def _followed(module: nn.Module, x: Tensor) -> _Following:
    """As far as the call gets: a failure is for the checks to explain."""
    following = _Following(x := x.clone(), module)
    with suppress(Exception), torch.no_grad(), following:
        module(x)
    return following


def cast_inputs(module: nn.Module, x: Tensor) -> list[int]:
    """The inputs that it turns into whole numbers, as an embedding needs them."""
    if not (before := _followed(module, x).cast):
        return []

    def matters(column: int) -> bool:
        changed = x.clone()
        changed[:, column] = x[:, column] + 1
        after = _followed(module, changed).cast
        return len(before) != len(after) or not all(map(torch.equal, before, after))

    return list(filter(matters, range(x.shape[1])))


def knows_units(module: nn.Module, x: Tensor, codes: Sequence[int] = ()) -> str:
    """Why it may expect the inputs in their own units, as in "has the frozen weights ..."; or nothing."""
    if frozen := [name for name, weight in module.named_parameters() if not weight.requires_grad]:
        return f"has frozen weights ({listed(frozen)})"
    if _followed(module, x).meets_a_constant:
        return "applies constants of its own to its inputs"
    return "rounds its inputs to whole numbers" * bool(set(cast_inputs(module, x)) - set(codes))
