"""The log-likelihood and its gradient for many draws of the weights, each fit on rows of its own."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.numerics.kernel.compiling import compile_for, without_dispatch
from bnnexp.numerics.kernel.density import (
    CompiledDensity,
    density_of,
    example,
    log_likelihood,
    observed_columns,
)
from bnnexp.numerics.kernel.program import load_rows
from bnnexp.numerics.model import Model

Singles = NDArray[np.float32]


def _scores(
    density: CompiledDensity,
    x: Singles,
    observed: Singles,
    chosen: NDArray[np.int64],
    z: Singles,
    values: NDArray[np.float64],
    gradients: Singles,
) -> None:
    for fit in range(len(z)):
        load_rows(density.program, x, observed, chosen[fit])
        for draw in range(z.shape[1]):
            values[fit, draw] = log_likelihood(density, z[fit, draw], gradients[fit, draw])


@cache
def _compiled_scores() -> Callable[..., None]:
    matrix, z = np.zeros((2, 2), np.float32), np.zeros((2, 2, 2), np.float32)
    arguments = example(), matrix, matrix, matrix.astype(np.int64), z, np.zeros((2, 2)), z
    return without_dispatch(compile_for(_scores, *arguments))


class CompiledMinibatches:
    """In single precision, on the CPU."""

    def __init__(self, model: Model, x: NDArray[Any], y: NDArray[Any]) -> None:
        self._model, self._x, self._y = model, _dense(x, np.float32), y
        self._densities: dict[int, CompiledDensity] = {}  # by the size of a minibatch
        self.observe(y)

    def observe(self, y: NDArray[np.number]) -> None:
        """Replace the observations of all rows."""
        self._observed = _dense(observed_columns(self._model.likelihood, y.reshape(len(self._x))), np.float32)

    def __call__(self, positions: Tensor, chosen: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        (fits, rows), z = chosen.shape, _dense(positions.numpy(), np.float32)
        # The kernel checks no bounds.
        if z.ndim != 3 or (len(z), z.shape[2]) != (fits, self._model.size):
            raise ValueError(f"z must have shape ({fits}, draws, {self._model.size}), not {z.shape}")
        if rows not in self._densities:
            self._densities[rows] = density_of(self._model, self._x[:rows], self._y[:rows], reloaded=True)
        values, gradients = np.empty(z.shape[:2]), np.empty_like(z)
        data = self._x, self._observed, _dense(chosen, np.int64)
        _compiled_scores()(self._densities[rows], *data, z, values, gradients)
        return torch.from_numpy(values), torch.from_numpy(gradients)


def _dense(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    """As the kernel was compiled to take it; copied only if it has to be."""
    return np.asarray(array, dtype, order="C") if array.flags.writeable else np.array(array, dtype, order="C")
