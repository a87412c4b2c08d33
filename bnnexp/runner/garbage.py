"""Less of Python's cycle collector, which walks the libraries' million objects again and again."""

import atexit
import gc

# Allocations between collections, in place of 700. Importing, compiling and drawing all keep what they make.
THRESHOLD = 100_000


def collect_rarely() -> None:
    """For the rest of this process, and not at all as it ends."""
    gc.set_threshold(THRESHOLD)
    atexit.register(gc.freeze)
