"""Lays a model and its data out in the kernel's memory, with the instructions that compute it."""

from collections.abc import Callable
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.kernel.assembler import Assembler
from bnnexp.numerics.kernel.instructions import MAX_LENGTH, STRIDE, Instruction
from bnnexp.numerics.kernel.machine import interpret, interpreter
from bnnexp.numerics.kernel.networks import Elsewhere, Layers, Linear, Shallow, fused_slope
from bnnexp.numerics.kernel.simd import LANES
from bnnexp.numerics.kernel.transposing import transpose
from bnnexp.numerics.kernel.vectors import jitable
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import Prior

# Rows go through the network a tile at a time. A tile's activations should stay in the second-level cache,
# yet be long enough to hide the cost of summing a vector's lanes.
TILE_BYTES = 256 * 1024
TILE_VECTORS = (9, MAX_LENGTH // LANES)
# Inputs beyond so many do not shorten a tile. They pass through the cache once each way, whatever its length.
CACHED_INPUTS = 64


class Program(NamedTuple):
    """All that the kernel reads and writes. The parameters go at the start of `memory`."""

    interpreter: int  # the address of the function that runs instructions
    memory: NDArray[np.float32]
    table: NDArray[np.int64]  # (instructions, fields)
    # Where the first tile's steps start and stop. Each later tile has as many, and the others run once.
    tile_steps: tuple[int, int]
    tiles: int
    length: int  # rows in a tile
    data: NDArray[np.float32]  # (slabs, columns, STRIDE), in `memory`. A slab holds whole tiles side by side.
    outputs: int
    sums: tuple[int, int]  # the part of memory where the gradient adds up
    slots: NDArray[np.uint32]  # where each parameter's gradient is left
    own: tuple[int, int]  # where the likelihood finds its two settings, and leaves two sums of its own


@jitable
def run_steps(program: Program, first: int, stop: int) -> float:
    """Run a part of the table. Returns the sum of its log likelihoods."""
    return interpret(program.interpreter, program.memory, program.table[first:stop])


@jitable
def slab_rows(length: int) -> int:
    return MAX_LENGTH // length * length


@jitable
def load_rows(
    program: Program, x: NDArray[np.float32], observed: NDArray[np.float32], chosen: NDArray[np.int64]
) -> None:
    """Replace the program's data by as many chosen rows."""
    for row in chosen:
        if not 0 <= row < len(x):
            raise IndexError("no such row")
    count = slab_rows(program.length)
    for slab in range(len(program.data)):
        rows = chosen[slab * count : (slab + 1) * count]
        transpose(program.data[slab], x, rows)
        transpose(program.data[slab, x.shape[1] + 1 :], observed, rows)


def _passes(network: Network, rows: int) -> tuple[Callable[..., Elsewhere | Layers | Linear | Shallow], int]:
    """The cheapest way to compute it, and the units that this stores for each row."""
    if type(network) is not Perceptron:
        return Elsewhere, network.outputs
    sizes = min(network.inputs, CACHED_INPUTS), *network.sizes[1:]
    if Linear.fits(network, rows):
        return Linear, sizes[0] + sizes[-1]
    if Shallow.fits(network):
        return Shallow, sizes[0]
    return Layers, sum(sizes) * (2 if fused_slope(network) is None else 1)


def _tile_vectors(rows: int, units: int) -> int:
    vectors = max(ceil(rows / LANES), 1)
    longest = int(np.clip(TILE_BYTES // (4 * LANES * units), *TILE_VECTORS))
    return ceil(vectors / ceil(vectors / longest))


def _for_each_tile(steps: list[Instruction], slab: range, tiles: int, length: int) -> list[Instruction]:
    """The steps of the first tile, whose data lie in `slab`, for one tile after another."""
    found = []
    for tile in range(tiles):
        slabs, rows = divmod(tile * length, slab_rows(length))
        shift = slabs * len(slab) + rows
        for step in steps:
            places = {name: getattr(step, name) for name in ("source", "target", "other")}
            moved = {name: place + shift for name, place in places.items() if slab.start <= place < slab.stop}
            found.append(step._replace(**moved))
    return found


def _fill(data: NDArray[np.float32], parts: list[NDArray[Any]], length: int) -> None:
    """With the columns of one part (rows, columns) after another. Padding stays zero."""
    count = slab_rows(length)
    for number, slab in enumerate(data):
        columns = np.column_stack([part[number * count : (number + 1) * count] for part in parts]).T
        slab[:, : columns.shape[1]] = columns


def _weights(code: Assembler, prior: Prior) -> int:
    """Makes the weights from the parameters z. Returns their place."""
    factor = prior.factor
    if factor is None:
        return 0
    if factor.ndim == 1:
        return code.affine(0, factor, prior.shift)
    # The mean is one more direction, whose coefficient after z is always 1.
    code.constants.append((factor.shape[1], np.ones(1)))
    return code.combine(0, np.vstack([factor.T, np.broadcast_to(prior.shift, len(factor))]))


def _pulled_back(
    code: Assembler, factor: NDArray[Any], slots: NDArray[np.int64], first: int
) -> NDArray[np.int64]:
    """The slots of z's gradient, from those of the weights', which lie from `first` to the memory's end."""
    by_slot = np.zeros((code.size - first, *factor.shape[1:]), dtype=np.float32)
    by_slot[slots - first] = factor
    if factor.ndim == 1:
        return code.affine(first, by_slot, 0.0) + slots - first
    return code.combine(first, by_slot) + np.arange(factor.shape[1])


def assemble(
    network: Network,
    x: NDArray[Any],
    observed: tuple[str, NDArray[Any]] | None = None,
    prior: Prior | None = None,
) -> Program:
    """The program for a network's outputs at x (rows, inputs).

    With `observed`, a likelihood's name and its columns of observations, it goes on to the log likelihood
    and its gradient. With a `prior` that has a factor, the parameters are its z.
    """
    # The kernel checks no bounds, so every shape is checked before it runs.
    if x.ndim != 2 or x.shape[1] != network.inputs:
        raise ValueError(f"x must have shape (rows, {network.inputs}), not {x.shape}")
    kind, stored = _passes(network, len(x))
    if kind is Elsewhere:
        x = np.zeros((len(x), network.outputs), np.float32)
    factor = None if prior is None else prior.factor
    parameters = network.size if factor is None else factor.shape[-1]
    code = Assembler(parameters, LANES * _tile_vectors(len(x), stored))
    weights = 0 if prior is None else _weights(code, prior)

    # After the inputs come the ones, which are 0 at padding and so serve as the mask, and then y.
    parts = [x, np.ones((len(x), 1), dtype=np.float32), *(observed[1:] if observed else ())]
    slabs, columns = ceil(len(x) / slab_rows(code.length)), sum(part.shape[1] for part in parts)
    data = code.reserve(max(slabs, 1) * columns * STRIDE)
    settings = code.reserve(2)
    passes = kind(code, network, weights, data)
    first_step, first_sum, slots = len(code.table), code.size, np.empty(0, dtype=np.int64)
    passes.forward()
    own_sum = code.totals(2)
    if observed:
        mask, places = (
            data + x.shape[1] * STRIDE,
            {"target": passes.outputs, "weights": settings, "output": own_sum},
        )
        code.add(observed[0], source=mask + STRIDE, other=mask, blocks=network.outputs, **places)
        slots = passes.backward()
    tile_steps, sums = (first_step, len(code.table)), (first_sum, code.size)
    tiles, first_slab = ceil(len(x) / code.length), range(data, data + columns * STRIDE)
    code.table[first_step:] = _for_each_tile(code.table[first_step:], first_slab, tiles, code.length)
    code.table += code.last

    if factor is not None:
        slots = _pulled_back(code, factor, slots, first_sum)
    memory = code.memory()
    in_place = memory[data : data + slabs * len(first_slab)].reshape(slabs, columns, STRIDE)
    _fill(in_place, parts, code.length)
    return Program(
        interpreter=interpreter().address,
        memory=memory,
        table=np.array(code.table, dtype=np.int64).reshape(-1, len(Instruction._fields)),
        tile_steps=tile_steps,
        tiles=tiles,
        length=code.length,
        data=in_place,
        outputs=passes.outputs,
        sums=sums,
        slots=slots.astype(np.uint32),
        own=(settings, own_sum),
    )
