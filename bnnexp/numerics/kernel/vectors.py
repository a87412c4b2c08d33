"""Vector arithmetic that allocates nothing: numpy when called from Python, a loop inside compiled code."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

from bnnexp.numerics.kernel.simd import Memory, Value, Variable, fma, intrinsic, loop

Vector = NDArray[np.float64]

# No compiled function allocates, so none needs to count references, which would cost as much as a small
# network's arithmetic. Division by zero gives infinity, as it does in numpy.
OPTIONS: Any = {"_nrt": False, "error_model": "numpy"}
# Marks a function that runs as plain Python when Python calls it, and is compiled into compiled callers.
jitable = register_jitable(**OPTIONS)


def compiled_form_of(plain: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Marks the function that compiled code calls in place of `plain`."""
    return lambda compiled: overload(plain, jit_options=OPTIONS, strict=False)(lambda *kinds: compiled)


def copy(target: NDArray[np.floating], source: NDArray[np.floating]) -> None:
    target[:] = source


@compiled_form_of(copy)
def _copy(target: NDArray[np.floating], source: NDArray[np.floating]) -> None:
    for i in range(len(source)):
        target[i] = source[i]


def accumulate(target: Vector, scale: float, source: Vector) -> None:
    target += scale * source


@compiled_form_of(accumulate)
def _accumulate(target: Vector, scale: float, source: Vector) -> None:
    for i in range(len(target)):
        target[i] += scale * source[i]


def blend(target: Vector, kept: float, scale: float, source: Vector) -> None:
    target *= kept
    target += scale * source


@compiled_form_of(blend)
def _blend(target: Vector, kept: float, scale: float, source: Vector) -> None:
    for i in range(len(target)):
        target[i] = kept * target[i] + scale * source[i]


def accumulate_product(target: Vector, scale: float, a: Vector, b: Vector) -> None:
    target += scale * a * b


@compiled_form_of(accumulate_product)
def _accumulate_product(target: Vector, scale: float, a: Vector, b: Vector) -> None:
    for i in range(len(target)):
        target[i] += scale * a[i] * b[i]


def dot(a: Vector, b: Vector, c: Vector) -> float:
    """Σ a b c."""
    return float(np.add.reduce(a * b * c))


def _vector_dot(lanes: int) -> Any:
    """Σ a b c from `start` to `stop`, which are a multiple of `lanes` apart.

    LLVM vectorises a sum only under fastmath, which would let its order differ between compiles.
    """

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), lanes)
        a, b, c = (
            Memory(builder, context.make_array(kind)(context, builder, argument).data, vector)
            for kind, argument in zip(signature.args[2:], arguments[2:], strict=True)
        )
        total = Variable(a.zero)
        with loop(Value(builder, arguments[0]), Value(builder, arguments[1]), lanes) as i:
            total.value = fma(a[i] * b[i], c[i], total.value)
        return total.value.total().raw

    def typed(typing_context: Any, start: Any, stop: Any, a: Any, b: Any, c: Any) -> Any:
        return types.float64(types.int64, types.int64, a, b, c), write

    return intrinsic(typed)


# Several registers of sums, so that none waits for its own last addition.
_dot_by_32, _dot_by_4 = _vector_dot(32), _vector_dot(4)


@compiled_form_of(dot)
def _dot(a: Vector, b: Vector, c: Vector) -> float:
    wide, narrow = len(a) - len(a) % 32, len(a) - len(a) % 4
    total = _dot_by_32(0, wide, a, b, c) + _dot_by_4(wide, narrow, a, b, c)
    for i in range(narrow, len(a)):
        total += a[i] * b[i] * c[i]
    return total
