"""The likelihood and the prior of a network that the kernel does not compute, at the outputs that it gave."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.kernel.compiling import compile_for, without_dispatch
from bnnexp.numerics.kernel.density import CompiledDensity, evaluate, example, noise_precision
from bnnexp.numerics.kernel.program import slab_rows
from bnnexp.numerics.kernel.vectors import jitable

_evaluate = jitable(evaluate)


def _at_outputs(
    density: CompiledDensity,
    positions: Floats,
    outputs: NDArray[np.float32],
    values: Floats,
    gradients: Floats,
) -> None:
    data, count = density.program.data, slab_rows(density.program.length)
    for chain in range(len(positions)):
        for slab, unit in np.ndindex(len(data), outputs.shape[2]):
            column, given = data[slab, unit], outputs[chain, slab * count : (slab + 1) * count, unit]
            # The padding too, since a chain that diverged may have left NaN there.
            for row in range(count):
                column[row] = given[row] if row < len(given) else 0.0
        values[chain] = _evaluate(density, positions[chain], gradients[chain])
        scale = density.inverse_temperature * noise_precision(density, positions[chain])
        for slab, unit in np.ndindex(len(data), outputs.shape[2]):
            column, given = data[slab, unit], outputs[chain, slab * count : (slab + 1) * count, unit]
            for row in range(len(given)):
                given[row] = scale * column[row]


@cache
def _compiled() -> Callable[..., None]:
    matrix = np.zeros((2, 2))
    arguments = example(), matrix, np.zeros((2, 2, 2), np.float32), matrix[0], matrix
    return without_dispatch(compile_for(_at_outputs, *arguments))


def at_outputs(
    density: CompiledDensity, positions: Floats, outputs: NDArray[np.floating]
) -> tuple[Floats, Floats, NDArray[np.float32]]:
    """The log densities, their gradients with the outputs held fixed, and their gradients by the outputs.

    Positions are (chains, size), and outputs (chains, rows, outputs).
    """
    positions, slopes = np.array(positions, np.float64, order="C"), np.array(outputs, np.float32, order="C")
    values, gradients = np.empty(len(positions)), np.empty_like(positions)
    _compiled()(density, positions, slopes, values, gradients)
    return values, gradients, slopes
