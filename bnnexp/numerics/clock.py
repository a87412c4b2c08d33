"""CPU time that counts as a method's cost. Compiling and loading libraries happen once, and do not count."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_set_aside = 0.0


def cpu_seconds() -> float:
    """Of this process so far."""
    return time.process_time() - _set_aside


@contextmanager
def off_the_clock() -> Iterator[None]:
    """It serves as a decorator too."""
    global _set_aside
    start = cpu_seconds()
    try:
        yield
    finally:
        _set_aside += cpu_seconds() - start
