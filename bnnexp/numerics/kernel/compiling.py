"""Compiling once an install: numba's cache, made safe against changed sources, crowds and bad disks."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from filelock import FileLock, Timeout

from bnnexp.numerics.clock import off_the_clock
from bnnexp.numerics.kernel.processor import REGISTERS
from bnnexp.numerics.kernel.vectors import OPTIONS

_HERE = Path(__file__).parent
# Every module from which compiled code takes a function, a constant or a type.
SOURCES = [
    *sorted(_HERE.glob("*.py")),
    _HERE.parent / "model/likelihood.py",
    _HERE.parent / "model/prior.py",
    *sorted((_HERE.parent / "likelihoods").rglob("*.py")),
    _HERE.parent / "mcmc/transitions.py",
]
# Taken on import, so that it describes the code that this process runs.
_HASH = hashlib.sha256(b"".join([repr(REGISTERS).encode(), *map(Path.read_bytes, SOURCES)]))
_DIGEST = _HASH.hexdigest()[:16]


# Several times as long as the slowest function takes to compile.
LOCK_SECONDS = 120.0


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Raises `Timeout`, an `OSError`, where the holder seems dead."""
    try:
        with FileLock(path, timeout=LOCK_SECONDS):
            yield
    except Timeout:
        # Without flock the file itself is the lock, and a killed job's would hold up every later one too.
        path.unlink(missing_ok=True)
        raise


@off_the_clock()
def compile_once(decorator: Callable[..., Any], function: Any, signature: Any) -> Any:
    """Apply `numba.njit` or `numba.cfunc`, or load what another process has compiled or is compiling."""
    # numba watches only the function's own file. Its name, which names the cache's files, covers the rest.
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{_DIGEST}"
    # No folder may be writable, the disk may be full, or the lock stuck: then a process compiles alone.
    with suppress(RuntimeError, OSError):
        folder = Path(str(numba.njit(cache=True)(named).stats.cache_path))
        with _locked(folder / f"{function.__name__}.lock"):
            try:
                return decorator(signature, cache=True, **OPTIONS)(named)
            except Exception:
                # Unpickling a damaged file can raise nearly anything. Any other fault will recur.
                for file in folder.glob(f"*{named.__qualname__}*"):
                    file.unlink()
                return decorator(signature, cache=True, **OPTIONS)(named)
    return decorator(signature, **OPTIONS)(named)


def compile_for(function: Any, *arguments: Any) -> Any:
    """`function` compiled for arguments of the same types as these."""
    return compile_once(numba.njit, function, tuple(map(numba.typeof, arguments)))


def without_dispatch(compiled: Any) -> Any:
    """For a function that is called often: finding its arguments' types takes as long as several gradients.

    The caller answers for those types, and for arrays being contiguous.
    """
    return compiled.get_overload(compiled.signatures[0])
