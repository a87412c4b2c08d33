"""Lays a network out in the kernel's memory, and lists the instructions that compute it."""

from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.kernel.assembler import CACHE_LINE, Assembler
from bnnexp.numerics.kernel.instructions import MAX_LENGTH, STRIDE, Finish
from bnnexp.numerics.kernel.machine import interpret, interpreter
from bnnexp.numerics.kernel.products import PRODUCT_LENGTHS, SHALLOW_INPUTS, USUAL_UNITS, slots_for
from bnnexp.numerics.kernel.simd import LANES
from bnnexp.numerics.kernel.vectors import copy, jitable
from bnnexp.numerics.model import Architecture, WeightPrior

# Rows go through the network a tile at a time. A tile's activations should stay in the second-level cache,
# yet be long enough to hide the cost of summing a vector's lanes.
TILE_BYTES = 256 * 1024
TILE_VECTORS = (9, MAX_LENGTH // LANES)


class Program(NamedTuple):
    """All that the kernel reads and writes. The parameters go at the start of `memory`."""

    interpreter: int  # the address of the function that runs instructions
    memory: NDArray[np.float32]
    table: NDArray[np.int64]  # (instructions, fields)
    tile_steps: tuple[int, int]  # the part of the table that runs for each tile; the rest runs once
    # (tiles, columns, at least `length`): the data, each copied to `data` in turn. A lone tile is there.
    tiles: NDArray[np.float32]
    length: int  # rows in a tile
    data: int
    outputs: int
    sums: tuple[int, int]  # the part of memory where the gradient adds up
    slots: NDArray[np.uint32]  # where each parameter's gradient is left


@jitable
def run_steps(program: Program, first: int, stop: int) -> float:
    """Run a part of the table. Returns the sum of its log likelihoods."""
    return interpret(program.interpreter, program.memory, program.table[first:stop])


@jitable
def load_tile(program: Program, tile: int) -> None:
    if len(program.tiles) > 1:
        for column in range(program.tiles.shape[1]):
            copy(program.memory[program.data + column * STRIDE :], program.tiles[tile, column])


@jitable
def load_rows(
    program: Program, x: NDArray[np.float32], targets: NDArray[np.float32], chosen: NDArray[np.int64]
) -> None:
    """Replace the program's data by as many chosen rows."""
    for row in chosen:
        if not 0 <= row < len(x):
            raise IndexError("no such row")
    for tile in range(len(program.tiles)):
        rows = chosen[tile * program.length : (tile + 1) * program.length]
        _transpose(program.tiles[tile], x, rows)
        _transpose(program.tiles[tile, x.shape[1] + 1 :], targets, rows)


@jitable
def _transpose(columns: NDArray[np.float32], source: NDArray[np.float32], rows: NDArray[np.int64]) -> None:
    # A cache line of rows at a time, so that each line of `columns` is fetched once.
    for first in range(0, len(rows), CACHE_LINE):
        some = rows[first : first + CACHE_LINE]
        for j in range(source.shape[1]):
            line = columns[j, first:]
            for k in range(len(some)):
                line[k] = source[np.uint64(some[k]), j]  # unsigned spares the test for a negative index


def _tile_vectors(rows: int, units: int) -> int:
    vectors = max(ceil(rows / LANES), 1)
    longest = int(np.clip(TILE_BYTES // (4 * LANES * units), *TILE_VECTORS))
    if vectors <= longest:
        return vectors
    # Products take a run of vectors at a time. Padding is wasted work, and a tile costs a few vectors more.
    run = PRODUCT_LENGTHS[USUAL_UNITS][0]
    return min(range(run, longest + 1, run), key=lambda length: ceil(vectors / length) * (length + 3))


def _slope(architecture: Architecture) -> float | None:
    """The activation's slope below zero, if it is a leaky ReLU that a product can finish with."""
    slope = {"relu": 0.0, "linear": 1.0, "leaky": architecture.slope}.get(architecture.activation)
    return slope if slope is not None and 0 <= slope <= 1 else None


def _activation(architecture: Architecture) -> tuple[Finish, Finish]:
    """How forward and backward products finish. With TIMES, the activation is a step of its own."""
    slope = _slope(architecture)
    if slope is None:
        return Finish.KEEP, Finish.TIMES
    if slope == 1:
        return Finish.KEEP, Finish.KEEP
    return (Finish.LEAKY, Finish.BEHIND_LEAKY) if slope else (Finish.RELU, Finish.BEHIND_RELU)


def _tiles(columns: NDArray[Any], length: int) -> NDArray[np.float32]:
    """(rows, columns) -> (tiles, columns, length), padded with zeros."""
    padded = np.pad(columns.astype(np.float32), [(0, -len(columns) % length), (0, 0)])
    return np.ascontiguousarray(padded.reshape(-1, length, columns.shape[1]).transpose(0, 2, 1))


class _Layers:
    """Any network, a layer at a time."""

    def __init__(self, code: Assembler, architecture: Architecture, weights: int, inputs: int) -> None:
        self._code, self._architecture = code, architecture
        self._forward, self._backward = _activation(architecture)
        self._matrices = weights + np.cumsum([0, *architecture.layer_sizes])
        self._slope = code.constant(np.array(architecture.slope))
        self._zeros = code.reserve(max(architecture.sizes))
        self._values = [inputs, *map(code.layer, architecture.sizes[1:])]
        # Gradients overwrite the activations, or their derivatives where those are stored.
        self._deltas = list(self._values)
        if self._backward == Finish.TIMES:
            self._deltas[1:-1] = map(code.layer, architecture.sizes[1:-1])
        self.outputs = self._values[-1]

    def forward(self) -> None:
        shapes = self._architecture.shapes
        for k, (outputs, inputs) in enumerate(shapes):
            hidden, target = k + 1 < len(shapes), self._values[k + 1]
            self._code.product(
                outputs,
                source=self._values[k],
                target=target,
                other=self._matrices[k] + outputs * inputs,
                inner=inputs,
                weights=self._matrices[k],
                unit_step=inputs,
                finish=self._forward if hidden else Finish.KEEP,
                slope=self._slope,
            )
            if hidden and self._backward == Finish.TIMES:
                name, derivatives = self._architecture.activation, self._deltas[k + 1]
                self._code.add(name, source=target, target=derivatives, blocks=outputs, slope=self._slope)

    def backward(self) -> NDArray[np.int64]:
        """Returns the slots of the gradient."""
        slots = []
        for k, (outputs, inputs) in reversed(list(enumerate(self._architecture.shapes))):
            slots.append(self._code.outer((outputs, inputs), self._deltas[k + 1], self._values[k]))
            if k:
                self._code.product(
                    inputs,
                    source=self._deltas[k + 1],
                    target=self._deltas[k],
                    other=self._zeros,
                    inner=outputs,
                    weights=self._matrices[k],
                    unit_step=1,
                    inner_step=inputs,
                    finish=self._backward,
                    slope=self._slope,
                )
        return np.concatenate(slots[::-1])


class _Shallow:
    """A network whose one hidden layer is never stored."""

    def __init__(self, code: Assembler, architecture: Architecture, weights: int, inputs: int) -> None:
        self._code, self._source = code, inputs
        self._inputs, self._units, _ = architecture.sizes
        slope = _slope(architecture)
        self._add = partial(
            code.add,
            source=inputs,
            blocks=self._units,
            weights=weights,
            finish=Finish.LEAKY if slope else Finish.RELU,
            slope=code.constant(np.array(slope)),
        )
        self.outputs = code.reserve(2 * STRIDE)

    @staticmethod
    def fits(architecture: Architecture) -> bool:
        inputs, *hidden, outputs = architecture.sizes
        return len(hidden) == outputs == 1 and inputs in SHALLOW_INPUTS and _slope(architecture) is not None

    def forward(self) -> None:
        self._add(("shallow_forward", self._inputs), target=self.outputs)

    def backward(self) -> NDArray[np.int64]:
        inputs, size = self._inputs, slots_for(self._inputs + 2)
        target = self._code.reserve(self._units * size)
        self._add(("shallow_backward", inputs), target=target, other=self.outputs)
        slots = target + np.arange(self._units * size).reshape(-1, size)
        last_bias = self._code.outer((1, 0), self.outputs, self._source + inputs * STRIDE)
        return np.concatenate([slots[:, :inputs].ravel(), slots[:, inputs], slots[:, inputs + 1], last_bias])


def assemble(
    architecture: Architecture,
    x: NDArray[Any],
    observed: tuple[str, NDArray[Any]] | None = None,
    prior: WeightPrior | None = None,
) -> Program:
    """The program for a network's outputs at x (rows, inputs).

    With `observed`, a likelihood's name and its (rows, outputs) targets, it goes on to the log likelihood
    and its gradient. With a `prior` whose factor is dense, the parameters are its z.
    """
    sizes, shallow = architecture.sizes, _Shallow.fits(architecture)
    # The kernel checks no bounds, so every shape is checked before it runs.
    if x.ndim != 2 or x.shape[1] != sizes[0]:
        raise ValueError(f"x must have shape (rows, {sizes[0]}), not {x.shape}")
    stored = 1 if shallow else sum(sizes) * (2 if _slope(architecture) is None else 1)
    dense = prior.factor if prior and prior.factor is not None and prior.factor.ndim == 2 else None
    parameters = architecture.size if dense is None else dense.shape[1]
    code = Assembler(parameters, LANES * _tile_vectors(len(x), stored))
    weights = 0
    if prior and dense is not None:
        # The mean is one more direction, whose coefficient after z is always 1.
        code.constants.append((parameters, np.ones(1)))
        weights = code.combine(0, np.vstack([dense.T, np.broadcast_to(prior.shift, len(dense))]))

    # After the inputs come the ones, which are 0 at padding and so serve as the mask, and then the targets.
    columns = np.column_stack([x, np.ones(len(x), dtype=np.float32)])
    if observed:
        columns = np.column_stack([columns, observed[1]])
    data = code.reserve(columns.shape[1] * STRIDE)
    network = (_Shallow if shallow else _Layers)(code, architecture, weights, data)
    first_step, first_sum, slots = len(code.table), code.size, np.empty(0, dtype=np.int64)
    network.forward()
    if observed:
        mask = data + sizes[0] * STRIDE
        code.add(observed[0], source=mask + STRIDE, target=network.outputs, other=mask, blocks=sizes[-1])
        slots = network.backward()
    tile_steps, sums = (first_step, len(code.table)), (first_sum, code.size)

    if dense is not None:
        by_slot = np.zeros((code.size - first_sum, parameters), dtype=np.float32)
        by_slot[slots - first_sum] = dense
        slots = code.combine(first_sum, by_slot) + np.arange(parameters)
    memory, tiles = code.memory(), _tiles(columns, code.length)
    if len(tiles) == 1:
        in_place = memory[data : data + columns.shape[1] * STRIDE].reshape(1, -1, STRIDE)
        in_place[..., : code.length] = tiles
        tiles = in_place
    return Program(
        interpreter=interpreter().address,
        memory=memory,
        table=np.array(code.table, dtype=np.int64),
        tile_steps=tile_steps,
        tiles=tiles,
        length=code.length,
        data=data,
        outputs=network.outputs,
        sums=sums,
        slots=slots.astype(np.uint32),
    )
