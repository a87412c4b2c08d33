"""Chosen rows of a table, written as the columns in which the kernel keeps them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from bnnexp.numerics.kernel.simd import LANES, Memory, Value, intrinsic, loop, transposed
from bnnexp.numerics.kernel.vectors import jitable


@intrinsic
def _squares(typing_context: Any, columns: Any, source: Any, rows: Any) -> Any:
    """The part that whole vectors cover, in both directions. All three arrays are contiguous."""

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        columns, source, rows = (
            context.make_array(kind)(context, builder, argument)
            for kind, argument in zip(signature.args, arguments, strict=True)
        )
        stride, width = (Value(builder, builder.extract_value(array.shape, 1)) for array in (columns, source))
        target, table = Memory(builder, columns.data), Memory(builder, source.data)
        with loop(0, Value(builder, rows.nitems) - (LANES - 1), LANES) as first:
            numbers = (builder.load(builder.gep(rows.data, [(first + k).raw])) for k in range(LANES))
            starts = [width * Value(builder, number) for number in numbers]
            with loop(0, width - (LANES - 1), LANES) as left:
                for j, column in enumerate(transposed([table[start + left] for start in starts])):
                    target[stride * (left + j) + first] = column

    return types.void(columns, source, rows), write


@jitable
def transpose(columns: NDArray[np.float32], source: NDArray[np.float32], rows: NDArray[np.int64]) -> None:
    """columns[j, k] = source[rows[k], j], with no check of bounds. It runs only compiled."""
    _squares(columns, source, rows)
    width = source.shape[1]
    for j in range(width):
        line = columns[j]
        for k in range(len(rows) - len(rows) % LANES if j < width - width % LANES else 0, len(rows)):
            line[k] = source[np.uint64(rows[k]), j]  # unsigned spares the test for a negative index
