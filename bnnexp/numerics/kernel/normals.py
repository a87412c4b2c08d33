"""Standard normals in single precision, several times as fast as numpy's or torch's."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from bnnexp.numerics.kernel import simd
from bnnexp.numerics.kernel.compiling import compile_for
from bnnexp.numerics.kernel.simd import LANES, Memory, Value, intrinsic, loop

# From one number of a pair to the other. No vector is longer, so every processor makes the same pairs.
_APART = 16


@intrinsic
def _box_muller(typing_context: Any, array: Any) -> Any:
    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        memory, count = Memory(builder, array.data), Value(builder, array.nitems)
        with loop(0, count, 2 * _APART) as block, loop(block, block + _APART, LANES) as first:
            # Each is a signed 32-bit integer, so the least `uniform` puts the tails' ends at 6.7.
            a, b = (
                memory[first + k].cast("bitcast", simd.BITS).cast("sitofp", simd.VECTOR) for k in (0, _APART)
            )
            uniform = (a + 0.5).call("fabs") * 2.0**-31
            radius = (simd.log(uniform) * -2.0).call("sqrt")
            sine, cosine = simd.sin_and_cos(b * (math.pi * 2.0**-31))
            memory[first], memory[first + _APART] = radius * sine, radius * cosine

    return types.void(array), write


def _bits_to_normals(array: NDArray[np.float32]) -> None:
    _box_muller(array)


@cache
def _compiled() -> Callable[..., None]:
    return compile_for(_bits_to_normals, np.zeros(2, dtype=np.float32))


def normals(rng: np.random.Generator, *shape: int) -> NDArray[np.float32]:
    """The transform of Box and Muller (1958), on the generator's raw bits."""
    count = math.prod(shape)
    array = rng.bit_generator.random_raw(math.ceil(count / (2 * _APART)) * _APART).view(np.float32)
    _compiled()(array)
    return array[:count].reshape(shape)
