"""The sampler's two compiled entry points, built once an install and then read from numba's cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from filelock import FileLock

from bnnexp.numerics import model
from bnnexp.numerics.hmc import instructions, kernel, program, simd, transitions, vectors
from bnnexp.numerics.hmc.transitions import Move, State


def _source_digest() -> str:
    sources = (model, simd, instructions, program, vectors, transitions, kernel)
    return hashlib.sha256(b"".join(Path(str(module.__file__)).read_bytes() for module in sources)).hexdigest()


# Taken on import, so that it describes the code that this process runs.
_DIGEST = _source_digest()[:16]


def _compile(function: Any, *example: Any) -> Callable[..., None]:
    """Compile for arguments of the example's types alone, or load what another process compiled."""
    # numba watches only the function's own file. Its name, which names the cache's files, covers the rest.
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{_DIGEST}"
    signature = tuple(map(numba.typeof, example))
    # No folder may be writable, or the disk may be full: then each process compiles for itself.
    with suppress(RuntimeError, OSError):
        dispatcher = numba.njit(cache=True, **vectors.OPTIONS)(named)
        folder = Path(dispatcher.stats.cache_path)
        with FileLock(folder / "sampler.lock"):
            try:
                dispatcher.compile(signature)
            except Exception:
                # Unpickling a damaged file can raise nearly anything. Any other fault will recur.
                for file in folder.glob(f"*{named.__qualname__}*"):
                    file.unlink()
                dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher
    return numba.njit(signature, **vectors.OPTIONS)(named)


def _example() -> kernel.Density:
    line = model.Model(model.Architecture((1, 1)), "gaussian", (1.0,), noise=1.0)
    return kernel.density_of(line, np.zeros((1, 1)), np.zeros(1))


@cache
def compiled_advance() -> Callable[..., None]:
    """`transitions.advance` around the kernel."""
    rows = np.zeros((2, 2))
    state, rng = State.at(rows[0], 1), np.random.default_rng(0)
    return _compile(transitions.advance, _example(), state, Move(1.0, 1, 0.0), rng, rows, rows)


@cache
def compiled_outputs() -> Callable[..., None]:
    """`kernel.outputs`."""
    result = np.zeros((2, 2, 2), dtype=np.float32)
    return _compile(kernel.outputs, _example().program, result[0], result)
