"""The format of the kernel's instructions, which are steps over one float32 array.

A matrix is stored units by rows, so that a vector holds one unit at LANES rows. `program` turns a network
into a table of instructions and `machine` runs a table, so one compiled kernel serves every architecture.
"""

from enum import IntEnum
from typing import Any, NamedTuple

from bnnexp.numerics.kernel.simd import LANES

CACHE_LINE = 16  # in elements
# The most rows in a tile. `bernoulli` relies on its having fewer than 128 vectors.
MAX_LENGTH = min(576, 72 * LANES)
# From one unit to the next. As a constant it costs no arithmetic on addresses, and as an odd number of cache
# lines it spreads the units over all of the cache's sets.
STRIDE = MAX_LENGTH + 16
# The same for gates, which take an element for each vector of rows.
GATE_STRIDE = MAX_LENGTH // LANES


class Instruction(NamedTuple):
    """A row of the table: whole numbers in `program`, and `simd.Value`s while the kernel is written."""

    operation: Any
    length: Any  # elements of each unit to work on, a multiple of LANES
    source: Any  # where a matrix starts, as do `target`, `other` and `weights`
    target: Any
    other: Any = 0
    blocks: Any = 1  # of units
    inner: Any = 1
    weights: Any = 0
    unit_step: Any = 0  # weights[j, i] is at j unit_step + i inner_step
    inner_step: Any = 1
    source_stride: Any = STRIDE
    finish: Any = 0
    slope: Any = 0  # where the slope of a leaky ReLU is kept
    outgoing: Any = 0  # of a gated product: how far each unit's outgoing weight lies after its bias
    output: Any = 0  # and where the network's output adds up


class Finish(IntEnum):
    """What becomes of a product's sum before it is stored."""

    KEEP = 0
    RELU = 1
    LEAKY = 2  # for a slope from 0 to 1
    BEHIND_RELU = 3  # times the derivative, read from the activation that the sum replaces
    BEHIND_LEAKY = 4
    TIMES = 5  # times the derivative that the sum replaces
    GATED_RELU = 6  # the activation goes on to the output at once, and only whether it is active is stored
    GATED_LEAKY = 7
