"""The backward pass of one hidden layer of leaky ReLUs with one output.

There, storing an activation costs more than computing it. So the forward product keeps one bit of it, its
gate: whether the unit is active at that row. Every gradient of a unit follows from the sums of δ x over its
active rows, where δ is the gradient at the output.
"""

from collections.abc import Iterable

from bnnexp.numerics.kernel.instructions import GATE_STRIDE, STRIDE, Instruction
from bnnexp.numerics.kernel.processor import REGISTERS
from bnnexp.numerics.kernel.products import Sums, add_totals, gate_of, runs
from bnnexp.numerics.kernel.simd import (
    LANES,
    Memory,
    Value,
    Variable,
    fma,
    loop,
    where,
    zero_unless,
)

# For each width of a block of those sums, its heights, the later ones for the units that are left.
GATED_HEIGHTS: dict[int, tuple[int, ...]]
if REGISTERS.number == 32:
    GATED_HEIGHTS = {1: (8, 1), 2: (6, 1), 3: (5, 1), 4: (5, 1), 5: (5, 1)}
else:
    GATED_HEIGHTS = {1: (8, 1), 2: (4, 1), 3: (3, 1), 4: (3, 1), 5: (2, 1)}


def _add_active(sums: Sums, gates: list[Value], delta: Value, inputs: Iterable[Value]) -> None:
    deltas = [zero_unless(active, delta) for active in gates]
    for i, x in enumerate(inputs):
        for own, gated in zip(sums, deltas, strict=True):
            own[i].value = fma(gated, x, own[i].value)


def _add_masked(sums: Sums, gates: list[Value], one: Value, terms: Iterable[Value]) -> None:
    """Half of the additions multiply by one: some processors have as many adders again as multipliers."""
    for i, term in enumerate(terms):
        for j, (own, active) in enumerate(zip(sums, gates, strict=True)):
            added = fma(one, term, own[i].value) if (i + j) % 2 else own[i].value + term
            own[i].value = where(active, added, own[i].value)


def gated_outer(width: int, memory: Memory, at: Instruction) -> None:
    """Add Σ `other` source[i] over the active rows of each of `blocks` units to target[unit, i].

    `weights` holds their gates, and `slope` is 1. With masks, all units share the terms, at `output`.
    """
    if REGISTERS.masks:
        with loop(0, at.length, LANES) as row:
            delta = memory[at.other + row]
            for i in range(width):
                memory[at.output + row * width + i * LANES] = delta * memory[at.source + row + i * STRIDE]
    for first, height in runs(at.blocks, GATED_HEIGHTS[width], 1):
        sums = [[Variable(memory.zero) for _ in range(width)] for _ in range(height)]
        one = memory.broadcast(at.slope)
        with loop(0, at.length, LANES) as row:
            place = at.weights + first * GATE_STRIDE + gate_of(row)
            gates = [memory.flags(place + j * GATE_STRIDE) for j in range(height)]
            if REGISTERS.masks:
                terms = (memory[at.output + row * width + i * LANES] for i in range(width))
                _add_masked(sums, gates, one, terms)
            else:
                inputs = (memory[at.source + row + i * STRIDE] for i in range(width))
                _add_active(sums, gates, memory[at.other + row], inputs)
        add_totals(memory, at.target + first * width, [total.value for own in sums for total in own])


def ungate(memory: Memory, at: Instruction) -> None:
    """Turn one input's sums, `source_stride` apart in `target`, into the gradients of its `weights`.

    `source` is its sum over all rows. An activation is its derivative times z, so the same sums serve the
    outgoing weights, which are at `other`: their gradients add up at `output`.
    """
    memory = memory.scalars()
    slope = memory[at.slope]
    steep, everywhere = 1.0 - slope, slope * memory[at.source]
    with loop(0, at.blocks) as j:
        place = at.target + j * at.source_stride
        total = fma(memory[place], steep, everywhere)
        memory[at.output + j] = fma(memory[at.weights + j * at.unit_step], total, memory[at.output + j])
        memory[place] = total * memory[at.other + j]
