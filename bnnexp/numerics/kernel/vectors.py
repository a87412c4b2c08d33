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
_DOT_LANES = 8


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


def accumulate_product(target: Vector, scale: float, a: Vector, b: Vector) -> None:
    target += scale * a * b


@compiled_form_of(accumulate_product)
def _accumulate_product(target: Vector, scale: float, a: Vector, b: Vector) -> None:
    for i in range(len(target)):
        target[i] += scale * a[i] * b[i]


def dot(a: Vector, b: Vector, c: Vector) -> float:
    """Σ a b c."""
    return float((a * b * c).sum())


@intrinsic
def _dot_of_first(typing_context: Any, count: Any, a: Any, b: Any, c: Any) -> Any:
    """LLVM vectorises a sum only under fastmath, which would let its order differ between compiles."""

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(ir.DoubleType(), _DOT_LANES)
        a, b, c = (
            Memory(builder, context.make_array(kind)(context, builder, argument).data, lanes)
            for kind, argument in zip(signature.args[1:], arguments[1:], strict=True)
        )
        total = Variable(a.zero)
        with loop(0, Value(builder, arguments[0]), _DOT_LANES) as i:
            total.value = fma(a[i] * b[i], c[i], total.value)
        return total.value.total().raw

    return types.float64(types.int64, a, b, c), write


@compiled_form_of(dot)
def _dot(a: Vector, b: Vector, c: Vector) -> float:
    whole = len(a) - len(a) % _DOT_LANES
    total = _dot_of_first(whole, a, b, c)
    for i in range(whole, len(a)):
        total += a[i] * b[i] * c[i]
    return total
