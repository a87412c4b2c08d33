"""A network's outputs for many draws of its weights."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnnexp.numerics.kernel.compiling import compile_for
from bnnexp.numerics.kernel.density import example
from bnnexp.numerics.kernel.instructions import STRIDE
from bnnexp.numerics.kernel.program import Program, assemble, load_tile, run_steps
from bnnexp.numerics.kernel.vectors import copy
from bnnexp.numerics.model import Architecture


def _outputs(program: Program, weights: NDArray[np.float32], result: NDArray[np.float32]) -> None:
    """Write the outputs (draws, outputs, rows) of weights (draws, size)."""
    for tile in range(len(program.tiles)):
        load_tile(program, tile)
        for draw in range(len(weights)):
            copy(program.memory, weights[draw])
            run_steps(program, 0, program.tile_steps[1])
            for unit in range(result.shape[1]):
                rows = result[draw, unit, tile * program.length : (tile + 1) * program.length]
                start = program.outputs + unit * STRIDE
                copy(rows, program.memory[start : start + len(rows)])


@cache
def compiled_outputs() -> Callable[..., None]:
    result = np.zeros((2, 2, 2), dtype=np.float32)
    return compile_for(_outputs, example().program, result[0], result)


def predict(architecture: Architecture, draws: ArrayLike, x: ArrayLike) -> NDArray[np.float32]:
    """Raw outputs: draws (..., size) and x (rows, inputs) -> (..., rows, outputs).

    A last coordinate beyond the network's, which is a learned noise, is ignored.
    """
    draws, x, size = np.asarray(draws), np.asarray(x), architecture.size
    if draws.shape[-1] - size not in (0, 1):
        raise ValueError(f"a draw must have {size} weights, not {draws.shape[-1]}")
    weights = np.require(draws[..., :size], np.float32, ["C", "W"]).reshape(-1, size)
    # Rows stay adjacent in memory, since numpy is slow to reduce over a few adjacent classes.
    result = np.empty((len(weights), architecture.sizes[-1], len(x)), dtype=np.float32)
    compiled_outputs()(assemble(architecture, x), weights, result)
    return result.reshape(*draws.shape[:-1], *result.shape[1:]).swapaxes(-1, -2)
