"""Hands out the kernel's memory, and cuts matrix products into instructions."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.kernel.instructions import CACHE_LINE, STRIDE, Instruction
from bnnexp.numerics.kernel.machine import CODES
from bnnexp.numerics.kernel.products import OUTER_WIDTHS, PRODUCT_LENGTHS, USUAL_UNITS, slots_for
from bnnexp.numerics.kernel.simd import LANES


def even_blocks(count: int, largest: int) -> Iterator[tuple[int, int, int]]:
    """(first, size, number) of the fewest and most even blocks: a small one cannot fill the pipeline."""
    number = ceil(count / largest)
    size, larger = divmod(count, number)
    if larger:
        yield 0, size + 1, larger
    yield larger * (size + 1), size, number - larger


def _outer_cycles(units: int, inputs: int, tallest: int) -> float:
    """A core loads two vectors and multiplies two a cycle, and a sum is ready again after four cycles."""
    return sum(
        down * across * (max(height * width, height + width, 8) + 0.25 * (height + width)) / 2
        for _, height, down in even_blocks(units, tallest)
        for _, width, across in even_blocks(inputs, OUTER_WIDTHS[height])
    )


class Assembler:
    """Hands out memory and collects instructions."""

    def __init__(self, parameters: int, length: int) -> None:
        self.length = length
        self.size = 0
        self.constants: list[tuple[int, NDArray[Any]]] = []
        self.table: list[Instruction] = []
        self.last: list[Instruction] = []
        self.reserve(parameters + 1)

    def reserve(self, count: int) -> int:
        start = self.size
        self.size += ceil(count / CACHE_LINE) * CACHE_LINE
        return start

    def totals(self, count: int) -> int:
        """Room for sums that are stored four at a time, from any of them on."""
        return self.reserve(count + 3)

    def constant(self, values: NDArray[Any]) -> int:
        self.constants.append((self.reserve(values.size), values.ravel()))
        return self.constants[-1][0]

    def layer(self, units: int) -> int:
        """A matrix of activations and then a unit of ones, which makes a bias's gradient one more column."""
        start = self.reserve(units * STRIDE)
        self.constant(np.ones(STRIDE))
        return start

    def add(self, name: Any, **fields: int) -> None:
        self.table.append(Instruction(CODES[name], self.length, **fields))

    def add_last(self, name: Any, **fields: int) -> None:
        """A step that runs once, when the sums of every tile are in."""
        self.last.append(Instruction(CODES[name], self.length, **fields))

    @contextmanager
    def apart(self, steps: list[Instruction], length: int) -> Iterator[None]:
        """Meanwhile, steps work on rows of another `length` and go to `steps`."""
        usual = self.table, self.length
        self.table, self.length = steps, length
        yield
        self.table, self.length = usual

    def product(
        self, units: int, *, target: int, other: int, weights: int, stride: int = STRIDE, **fields: int
    ) -> None:
        for first, size, number in even_blocks(units, units if units in PRODUCT_LENGTHS else USUAL_UNITS):
            self.add(
                ("product", size),
                blocks=number,
                target=target + first * stride,
                other=other + first,
                weights=weights + first * fields["unit_step"],
                **fields,
            )

    def outer(self, shape: tuple[int, int], deltas: int, inputs: int) -> NDArray[np.int64]:
        """One layer's gradient. Returns the slots of its weights and then of its biases."""
        slots = np.empty((shape[0], shape[1] + 1), dtype=np.int64)
        tallest = min(OUTER_WIDTHS, key=lambda height: _outer_cycles(*slots.shape, height))
        for top, height, down in even_blocks(len(slots), tallest):
            for left, width, across in even_blocks(slots.shape[1], OUTER_WIDTHS[height]):
                size = slots_for(height * width)
                target = self.reserve(down * across * size)
                source, other = inputs + left * STRIDE, deltas + top * STRIDE
                name = ("outer", height, width)
                self.add(name, source=source, target=target, other=other, blocks=down, inner=across)
                j, i = np.ogrid[: down * height, : across * width]
                block = j // height * across + i // width
                slots[top + j, left + i] = target + block * size + j % height * width + i % width
        return np.concatenate([slots[:, :-1].ravel(), slots[:, -1]])

    def combine(self, coefficients: int, matrix: NDArray[Any]) -> int:
        """Σᵢ memory[coefficients + i] matrix[i], as a product with a single unit. Returns its place."""
        padded = np.pad(matrix, [(0, 0), (0, -matrix.shape[1] % LANES)])
        inner, length = padded.shape
        source, target, zero = self.constant(padded), self.reserve(length), self.reserve(1)
        step = Instruction(CODES["product", 1], length, source, target, zero)
        self.table.append(step._replace(inner=inner, weights=coefficients, source_stride=length))
        return target

    def affine(self, source: int, scale: NDArray[Any], shift: NDArray[Any] | float) -> int:
        """shift + scale × memory[source:], element by element. Returns its place."""
        length, target = len(scale) + -len(scale) % LANES, self.reserve(len(scale))
        shifts, scales = self.constant(np.broadcast_to(shift, len(scale))), self.constant(scale)
        self.table.append(Instruction(CODES["affine"], length, source, target, shifts, weights=scales))
        return target

    def memory(self) -> NDArray[np.float32]:
        spacious = np.zeros(self.size + CACHE_LINE, dtype=np.float32)
        skip = -spacious.ctypes.data // 4 % CACHE_LINE
        memory = spacious[skip : skip + self.size]
        for start, values in self.constants:
            memory[start : start + len(values)] = values
        return memory
