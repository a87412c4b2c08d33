"""Whether a worker may be forked, which saves importing torch again.

A forked child has none of its parent's other threads, and a library that counts on them fails or hangs.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Autograd starts these at its first gradient wherever torch sees an accelerator, even for work on the CPU.
AUTOGRAD_THREADS = "pt_autograd"

_started_by_user: set[str] = set()


def _threads() -> dict[str, str]:
    """This process's, with those of compiled libraries: each one's name by its number. Only on Linux."""
    found = {}
    for file in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # it has just ended
            found[file.parent.name] = file.read_text(errors="replace")
    return found


@contextmanager
def watching_threads() -> Iterator[None]:
    """Around the user's code, which may start a GPU's driver, a pool of OpenMP, or anything else."""
    before = _threads()
    try:
        yield
    finally:
        _started_by_user.update(_threads().keys() - before.keys())


def can_fork() -> bool:
    """Never on macOS, whose own libraries start threads."""
    if sys.platform != "linux" or ("torch" in sys.modules and sys.modules["torch"].cuda.is_initialized()):
        return False
    return not any(
        number in _started_by_user or name.startswith(AUTOGRAD_THREADS) for number, name in _threads().items()
    )
