"""Lays a network out in the kernel's memory, and lists the instructions that compute it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.hmc.instructions import (
    CODES,
    OUTER_WIDTHS,
    PRODUCT_LENGTHS,
    Finish,
    Instruction,
    outer_slots,
)
from bnnexp.numerics.hmc.settings import LinearPrior
from bnnexp.numerics.hmc.simd import LANES
from bnnexp.numerics.model import Architecture

# Rows go through the network a tile at a time. A tile's activations should stay in the second-level cache,
# yet be long enough to hide the cost of summing a vector's lanes.
TILE_BYTES = 256 * 1024
TILE_VECTORS = (9, 72)
_CACHE_LINE = 16  # in elements


class Program(NamedTuple):
    """All that the kernel reads and writes. The parameters go at the start of `memory`."""

    memory: NDArray[np.float32]
    table: NDArray[np.int64]  # (instructions, fields)
    tile_steps: tuple[int, int]  # the part of the table that runs for each tile; the rest runs once
    tiles: NDArray[np.float32]  # (tiles, elements): the data, as it is copied to `data`
    data: int
    outputs: int
    length: int  # rows in a tile
    stride: int
    sums: tuple[int, int]  # the part of memory where the gradient adds up
    slots: NDArray[np.uint32]  # where each parameter's gradient is left


def _ceil(count: int, unit: int) -> int:
    return -(-count // unit)


def _blocks(count: int, largest: int) -> Iterator[tuple[int, int, int]]:
    """(first, size, number) of the fewest and most even blocks: one that is small cannot fill the pipeline."""
    number = _ceil(count, largest)
    size, larger = divmod(count, number)
    if larger:
        yield 0, size + 1, larger
    yield larger * (size + 1), size, number - larger


def _tile_vectors(rows: int, units: int) -> int:
    vectors = max(_ceil(rows, LANES), 1)
    longest = int(np.clip(TILE_BYTES // (4 * LANES * units), *TILE_VECTORS))
    if vectors <= longest:
        return vectors
    # Products work on three vectors at a time. Padding is wasted work, and each tile costs a few vectors more.
    return min(range(3, longest + 1, 3), key=lambda length: _ceil(vectors, length) * (length + 3))


def _activation(architecture: Architecture) -> tuple[Finish, Finish]:
    """How forward and backward products finish. With TIMES, the activation is a step of its own."""
    slope = {"relu": 0.0, "linear": 1.0, "leaky": architecture.slope}.get(architecture.activation)
    if slope is None or not 0 <= slope <= 1:
        return Finish.KEEP, Finish.TIMES
    if slope == 1:
        return Finish.KEEP, Finish.KEEP
    return (Finish.LEAKY, Finish.BEHIND_LEAKY) if slope else (Finish.RELU, Finish.BEHIND_RELU)


class _Assembler:
    """Hands out memory and collects instructions."""

    def __init__(self, parameters: int, length: int) -> None:
        self.length = length
        # An odd number of cache lines spreads a column's units over all of the cache's sets.
        self.stride = (_ceil(length, _CACHE_LINE) | 1) * _CACHE_LINE
        self.size = 0
        self.constants: list[tuple[int, NDArray[Any]]] = []
        self.table: list[Instruction] = []
        self.reserve(parameters + 1)

    def reserve(self, count: int) -> int:
        start = self.size
        self.size += _ceil(count, _CACHE_LINE) * _CACHE_LINE
        return start

    def constant(self, values: NDArray[Any]) -> int:
        self.constants.append((self.reserve(values.size), values.ravel()))
        return self.constants[-1][0]

    def layer(self, units: int) -> int:
        """A matrix of activations and then a unit of ones, which makes a bias's gradient one more column."""
        start = self.reserve(units * self.stride)
        self.constant(np.ones(self.stride))
        return start

    def step(self, name: Any, **fields: int) -> Instruction:
        return Instruction(CODES[name], self.length, self.stride, **fields)

    def product(self, units: int, **fields: int) -> None:
        whole = self.step(("product", 1), **fields)
        for first, size, number in _blocks(units, max(PRODUCT_LENGTHS)):
            part = whole._replace(
                operation=CODES["product", size],
                blocks=number,
                target=whole.target + first * self.stride,
                other=whole.other + first,
                weights=whole.weights + first * whole.unit_step,
            )
            self.table.append(part)

    def outer(self, shape: tuple[int, int], deltas: int, inputs: int) -> NDArray[np.int64]:
        """One layer's gradient. Returns the slots of its weights and then of its biases."""
        slots = np.empty((shape[0], shape[1] + 1), dtype=np.int64)
        for top, height, down in _blocks(slots.shape[0], max(OUTER_WIDTHS)):
            for left, width, across in _blocks(slots.shape[1], OUTER_WIDTHS[height]):
                size = outer_slots(height, width)
                target = self.reserve(down * across * size)
                source, other = inputs + left * self.stride, deltas + top * self.stride
                name = ("outer", height, width)
                self.table.append(
                    self.step(name, source=source, target=target, other=other, blocks=down, inner=across)
                )
                j, i = np.ogrid[: down * height, : across * width]
                block = j // height * across + i // width
                slots[top + j, left + i] = target + block * size + j % height * width + i % width
        return np.concatenate([slots[:, :-1].ravel(), slots[:, -1]])

    def combine(self, coefficients: int, matrix: NDArray[Any]) -> int:
        """Σᵢ memory[coefficients + i] matrix[i], as a product with a single unit. Returns its place."""
        padded = np.pad(matrix, [(0, 0), (0, -matrix.shape[1] % LANES)])
        inner, length = padded.shape
        source, target, zero = self.constant(padded), self.reserve(length), self.reserve(1)
        step = Instruction(CODES["product", 1], length, length, source, target, zero)
        self.table.append(step._replace(inner=inner, weights=coefficients, inner_step=1))
        return target

    def memory(self) -> NDArray[np.float32]:
        spacious = np.zeros(self.size + _CACHE_LINE, dtype=np.float32)
        skip = -spacious.ctypes.data // 4 % _CACHE_LINE
        memory = spacious[skip : skip + self.size]
        for start, values in self.constants:
            memory[start : start + len(values)] = values
        return memory

    def tiles(self, columns: NDArray[Any]) -> NDArray[np.float32]:
        """(rows, columns) -> (tiles, columns × stride), padded with zeros."""
        tiles = np.zeros((_ceil(len(columns), self.length), columns.shape[1], self.stride), dtype=np.float32)
        for index, tile in enumerate(tiles):
            rows = columns[index * self.length : (index + 1) * self.length]
            tile[:, : len(rows)] = rows.T
        return tiles.reshape(len(tiles), columns.shape[1] * self.stride)


def assemble(
    architecture: Architecture,
    x: NDArray[Any],
    observed: tuple[str, NDArray[Any]] | None = None,
    prior: LinearPrior | None = None,
) -> Program:
    """The program for a network's outputs at x (rows, inputs).

    With `observed`, a likelihood's name and its (rows, outputs) targets, it goes on to the log likelihood
    and its gradient. With a `prior` whose factor is dense, the parameters are its z.
    """
    sizes, shapes = architecture.sizes, architecture.shapes
    forward, backward = _activation(architecture)
    separate = backward == Finish.TIMES
    length = LANES * _tile_vectors(len(x), sum(sizes) * (1 + separate))
    code = _Assembler(prior.factor.shape[1] if prior else architecture.size, length)
    weights = 0
    if prior:
        # The mean is one more direction, whose coefficient after z is always 1.
        code.constants.append((prior.factor.shape[1], np.ones(1)))
        weights = code.combine(0, np.vstack([prior.factor.T, prior.mean]))
    matrices = weights + np.cumsum([0, *architecture.layer_sizes])
    slope, zeros = code.constant(np.array(architecture.slope)), code.reserve(max(sizes))

    # After the inputs come the ones, which are 0 at padding and so serve as the mask, and then the targets.
    columns = np.column_stack([x, np.ones(len(x), dtype=np.float32), *(observed or ())[1:]])
    values = [code.reserve(columns.shape[1] * code.stride), *map(code.layer, sizes[1:])]
    # Gradients overwrite the activations, or their derivatives where those are stored.
    deltas = [0, *(map(code.layer, sizes[1:-1]) if separate else values[1:-1]), values[-1]]

    first_step = len(code.table)
    for k, (outputs, inputs) in enumerate(shapes):
        hidden = k + 1 < len(shapes)
        code.product(
            outputs,
            source=values[k],
            target=values[k + 1],
            other=matrices[k] + outputs * inputs,
            inner=inputs,
            weights=matrices[k],
            unit_step=inputs,
            inner_step=1,
            finish=forward if hidden else Finish.KEEP,
            slope=slope,
        )
        if hidden and separate:
            name = architecture.activation
            code.table.append(
                code.step(name, source=values[k + 1], target=deltas[k + 1], blocks=outputs, slope=slope)
            )

    first_sum, slots = code.size, np.empty(0, dtype=np.int64)
    if observed:
        mask = values[0] + sizes[0] * code.stride
        code.table.append(
            code.step(observed[0], source=mask + code.stride, target=values[-1], other=mask, blocks=sizes[-1])
        )
        for k, (outputs, inputs) in reversed(list(enumerate(shapes))):
            slots = np.concatenate([code.outer((outputs, inputs), deltas[k + 1], values[k]), slots])
            if k:
                code.product(
                    inputs,
                    source=deltas[k + 1],
                    target=deltas[k],
                    other=zeros,
                    inner=outputs,
                    weights=matrices[k],
                    unit_step=1,
                    inner_step=inputs,
                    finish=backward,
                    slope=slope,
                )
    tile_steps, sums = (first_step, len(code.table)), (first_sum, code.size)

    if prior:
        by_slot = np.zeros((code.size - first_sum, prior.factor.shape[1]), dtype=np.float32)
        by_slot[slots - first_sum] = prior.factor
        slots = code.combine(first_sum, by_slot) + np.arange(by_slot.shape[1])
    return Program(
        memory=code.memory(),
        table=np.array(code.table, dtype=np.int64),
        tile_steps=tile_steps,
        tiles=code.tiles(columns),
        data=values[0],
        outputs=values[-1],
        length=length,
        stride=code.stride,
        sums=sums,
        slots=slots.astype(np.uint32),
    )
