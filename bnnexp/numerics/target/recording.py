"""Recording a function's tensor operations, those of autograd too, to replay them without Python or a graph.

A replay is right if the function would have done the same operations. So it is recorded on stand-ins without
memory, of which Python can learn only what an operation returns: a shape, or a number as from `item()`. The
replay checks each of those. If one differs, or anything else is asked of a stand-in, the function itself
takes over for good.

Every result keeps the memory that it had in the recording. So a replay allocates little, and its views and
all that does not depend on the arguments cost nothing.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor

from bnnexp.numerics.clock import off_the_clock
from bnnexp.numerics.model.nested import leaves, mapped

Function = Callable[..., tuple[Tensor, ...]]
TapeStep = Callable[[], Any]

# Recording takes as long as about so many calls.
RECORD_AFTER = 30
# Where the results fill more bytes than this, arithmetic takes the time, and a replay would only take memory.
MOST_BYTES = 2**26
# Beside the pointwise operations, the common ones whose result has a shape that no value can change.
FIXED_SHAPE = {"addmm", "bmm", "cat", "gather", "logsumexp", "mean", "mm", "stack", "sum"}
ARITHMETIC = {"add", "sub", "mul", "div"}
# Up to so many multiplications, numpy's product is several times as quick as torch's, and on one thread.
SMALL_PRODUCT = 2**18
TURNS_IN_PLACE = {"squeeze_", "unsqueeze_", "t_", "transpose_"}


_SET_DATA: Any = Tensor.data.__set__  # type: ignore[attr-defined]


class Unrecordable(BaseException):
    """No `except Exception` in the recorded function may swallow it."""


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise Unrecordable


class StandIn(Tensor):
    """A tensor that depends on the function's arguments. Any other is a constant of the recording."""

    value: Tensor
    tape: "Tape"

    # These would read or replace its values without an operation.
    tolist = numpy = data_ptr = untyped_storage = __dlpack__ = __reduce_ex__ = _refuse
    __repr__: Any = _refuse
    data: Any = property(Tensor.detach, _refuse)

    @classmethod
    def __torch_dispatch__(cls, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        tape = next(own.tape for own in leaves((args, kwargs)) if isinstance(own, StandIn))
        return tape.run(operation, args, kwargs or {})


def _is_view(result: Any, base: Any) -> bool:
    tensors = isinstance(result, Tensor) and isinstance(base, Tensor)
    return tensors and result.untyped_storage() is base.untyped_storage()


def _call_and_copy(call: TapeStep, recorded: list[Any]) -> None:
    found = call()
    for old, new in zip(recorded, found if isinstance(found, list | tuple) else [found], strict=True):
        if isinstance(old, Tensor) and new.shape == old.shape:
            old.copy_(new)
        elif isinstance(old, Tensor) or new != old:
            raise Unrecordable


def _affine(bias: Any, first: Any, second: Any, result: Any) -> None:
    np.add(np.matmul(first, second, result), bias, result)


def _by_numpy(result: Tensor, name: str, args: Any) -> TapeStep | None:
    """The operation on the same memory, where numpy is the quicker. It differs only in rounding."""
    if name not in BY_NUMPY or any(own.dtype not in (torch.float32, torch.float64) for own in args):
        return None
    if name != "tanh":
        inner = args[-1].shape[-2]
        if inner == 1 or inner * result.shape[-2:].numel() > SMALL_PRODUCT:
            return None
    return partial(BY_NUMPY[name], *(own.numpy() for own in (*args, result)))


BY_NUMPY: dict[str, Any] = {"addmm": _affine, "bmm": np.matmul, "mm": np.matmul, "tanh": np.tanh}


def _writing_into(result: Tensor, operation: Any, args: Any, kwargs: dict[str, Any]) -> TapeStep | None:
    """The operation in a form that writes straight into its result, if torch has one that gives the same."""
    name = operation.overloadpacket.__name__
    if not kwargs and (step := _by_numpy(result, name, args)):
        return step
    if name in ("_to_copy", "clone"):
        step = partial(result.copy_, args[0])
    elif name in ("select_backward", "slice_backward"):
        gradient, _, axis, *where = args
        index = (slice(None),) * (axis % result.ndim) + (where[0] if len(where) == 1 else slice(*where),)
        return partial(_fill_part, result, result[index], gradient)
    elif torch.Tag.pointwise not in operation.tags and name not in FIXED_SHAPE:
        return None
    elif hasattr(operation.overloadpacket, "grad_input"):
        step = partial(operation.overloadpacket.grad_input, *args, **kwargs, grad_input=result)
    elif hasattr(torch, name):
        if name in ARITHMETIC:  # torch would make a tensor of each number at every call
            args = [own if isinstance(own, Tensor) else torch.tensor(own, dtype=result.dtype) for own in args]
        step = partial(getattr(torch, name), *args, **kwargs, out=result)
    else:
        return None
    expected = result.clone()
    with suppress(TypeError, RuntimeError):
        step()
        if torch.equal(result.nan_to_num(), expected.nan_to_num()):
            return step
    result.copy_(expected)
    return None


def _fill_part(whole: Tensor, part: Tensor, values: Tensor) -> None:
    whole.zero_()
    part.copy_(values)


class Tape:
    """The steps of one call of a function. Raises `Unrecordable` where a replay could not follow them."""

    def __init__(self, function: Function, arguments: tuple[Tensor, ...]) -> None:
        self._steps: list[TapeStep] = []
        self._bytes = 0
        # TorchScript's optimiser would fuse operations into code that reads the memory itself.
        with torch.inference_mode(False), torch.jit.optimized_execution(False):
            self._arguments = [own.clone() for own in arguments]
            self._results = [self._value(own) for own in function(*map(self._stand_in, self._arguments))]

    def _stand_in(self, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        if value.layout != torch.strided or not value.is_cpu or value.is_complex():
            raise Unrecordable
        hollow = torch.empty_strided(value.shape, value.stride(), dtype=value.dtype)
        new = hollow.as_subclass(StandIn)
        hollow.untyped_storage().resize_(0)  # compiled code that reads it gets an error
        new.value, new.tape = value, self
        return new

    def _value(self, argument: Any) -> Any:
        if isinstance(argument, StandIn):
            return argument.value
        # The function may go on to change a tensor of its own.
        return argument.detach().clone() if isinstance(argument, Tensor) else argument

    def run(self, operation: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name, first = operation.overloadpacket.__name__, args[0]
        if name in TURNS_IN_PLACE:
            # Earlier steps keep the tensor as it was.
            first.value = operation(first.value.detach(), *args[1:])
            _SET_DATA(first, self._stand_in(first.value))
            return first
        in_place = name.endswith("_")
        # Those that are given their results by keyword may resize them.
        reshapes = torch.Tag.inplace_view in operation.tags or any(map(torch.is_tensor, leaves(kwargs)))
        if reshapes or operation.namespace != "aten" or (in_place and not isinstance(first, StandIn)):
            raise Unrecordable
        args, kwargs = mapped(self._value, (args, kwargs))
        call = partial(operation, *args, **kwargs)
        results = leaves(result := call())
        if in_place and result is first.value:
            self._steps.append(call)
            return first
        if not (results and all(_is_view(own, args[0]) for own in results)):
            direct = isinstance(result, Tensor) and _writing_into(result, operation, args, kwargs)
            self._steps.append(direct or partial(_call_and_copy, call, results or [None]))
            self._bytes += sum(own.nbytes for own in results if isinstance(own, Tensor))
        if self._bytes > MOST_BYTES:
            raise Unrecordable
        return mapped(self._stand_in, result)

    def call(self, function: Function, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        call = partial(function, *map(self._value, arguments))
        self._steps.append(partial(_call_and_copy, call, results := list(call())))
        return tuple(map(self._stand_in, results))

    def replay(self, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        with torch.inference_mode(), np.errstate(all="ignore"):
            for own, given in zip(self._arguments, arguments, strict=True):
                own.copy_(given)
            for step in self._steps:
                step()
        return tuple([own.clone() for own in self._results])


def as_one_step(function: Function, *arguments: Tensor) -> tuple[Tensor, ...]:
    """Calls a pure function that may read its tensors' memory. A recording calls it again at every replay."""
    tapes = [own.tape for own in arguments if isinstance(own, StandIn)]
    return tapes[0].call(function, arguments) if tapes else function(*arguments)


class Recorded:
    """A deterministic function from tensors to tensors, which is replayed once it has been called often."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._calls = Counter[Any]()
        self.tapes: dict[Any, Tape] = {}  # by the arguments' shapes and types

    def __call__(self, *arguments: Tensor) -> tuple[Tensor, ...]:
        kind = tuple([(own.shape, own.dtype) for own in arguments])
        self._calls[kind] += 1
        try:
            if self._calls[kind] == RECORD_AFTER:
                with off_the_clock():  # the first one imports more of torch
                    self.tapes[kind] = Tape(self._function, arguments)
            if kind in self.tapes:
                return self.tapes[kind].replay(arguments)
        except (Unrecordable, Exception):  # the function will raise again whatever is its own fault
            self.tapes.pop(kind, None)
        return self._function(*arguments)
