"""A step of Adam in one pass over memory. In torch's public operations it takes seven."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.kernel.compiling import compile_for, without_dispatch

BETA1, EPSILON = np.float32(0.9), np.float32(1e-8)
# A dead unit's moments would decay into denormal numbers and stay there, and those slow Intel's cores.
NEGLIGIBLE = np.float32(1e-30)


def _step(
    values: NDArray[np.float32],
    gradient: NDArray[np.float32],
    moments: NDArray[np.float32],
    rate: float,
    beta2: float,
    correction: float,
    amsgrad: bool,
) -> None:
    first, second, largest, zero = moments[0], moments[1], moments[2], np.float32(0)
    length, scale, share = np.float32(rate), np.float32(correction), np.float32(1 - beta2)
    for i in range(len(values)):
        mean = gradient[i] + BETA1 * (first[i] - gradient[i])
        square = second[i] + share * (gradient[i] * gradient[i] - second[i])
        first[i] = zero if abs(mean) < NEGLIGIBLE else mean
        second[i] = zero if square < NEGLIGIBLE else square
        if amsgrad:
            largest[i] = square = max(square, largest[i])
        values[i] -= length * mean / (np.sqrt(square) * scale + EPSILON)


@cache
def compiled_step() -> Callable[..., None]:
    """Takes flat, contiguous values and gradients, and their moments (3, size)."""
    flat = np.zeros(2, np.float32)
    return without_dispatch(
        compile_for(_step, flat, flat, np.zeros((3, 2), np.float32), 0.0, 0.0, 0.0, False)
    )
