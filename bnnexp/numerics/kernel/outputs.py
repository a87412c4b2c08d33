"""A network's outputs for many draws of its weights."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.kernel.compiling import compile_for
from bnnexp.numerics.kernel.density import example
from bnnexp.numerics.kernel.instructions import STRIDE
from bnnexp.numerics.kernel.program import Program, assemble, run_steps
from bnnexp.numerics.kernel.vectors import copy
from bnnexp.numerics.model.perceptron import Perceptron


def _outputs(program: Program, weights: NDArray[np.float32], result: NDArray[np.float32]) -> None:
    """Write the outputs (draws, outputs, rows) of weights (draws, size)."""
    first, count = program.tile_steps[0], program.tile_steps[1] - program.tile_steps[0]
    for draw in range(len(weights)):
        copy(program.memory, weights[draw])
        run_steps(program, 0, first)
        for tile in range(program.tiles):
            run_steps(program, first + tile * count, first + (tile + 1) * count)
            for unit in range(result.shape[1]):
                rows = result[draw, unit, tile * program.length : (tile + 1) * program.length]
                start = program.outputs + unit * STRIDE
                copy(rows, program.memory[start : start + len(rows)])


@cache
def compiled_outputs() -> Callable[..., None]:
    result = np.zeros((2, 2, 2), dtype=np.float32)
    return compile_for(_outputs, example().program, result[0], result)


def forward(
    network: Perceptron, weights: NDArray[np.float32], x: NDArray[np.floating]
) -> NDArray[np.float32]:
    """Contiguous weights (draws, size) and x (rows, inputs) -> (draws, rows, outputs)."""
    # Rows stay adjacent in memory, since numpy is slow to reduce over a few adjacent classes.
    result = np.empty((len(weights), network.outputs, len(x)), dtype=np.float32)
    compiled_outputs()(assemble(network, x), weights, result)
    return result.swapaxes(1, 2)
