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
    transposed,
    where,
    zero_unless,
)

# For each width of a block of those sums, its heights, the later ones for the units that are left.
GATED_HEIGHTS: dict[int, tuple[int, ...]]
if REGISTERS.number == 32:
    GATED_HEIGHTS = {1: (8, 1), 2: (6, 1), 3: (5, 1), 4: (5, 1), 5: (5, 1)}
else:
    GATED_HEIGHTS = {1: (8, 1), 2: (4, 1), 3: (3, 1), 4: (3, 1), 5: (2, 1)}

# Wide layers look most of those sums up instead, in tables of each subset of a group of rows.
GROUP, TABLED_WIDTH = 4, LANES + 1
LEAST_TABLED_UNITS = 3 * LANES  # to repay the making of the tables
# In elements. The tables of a vector's groups are interleaved, and all fit in half of a first-level cache.
ENTRY = LANES // GROUP * LANES
TABLE_A_ROW, TABLES = 2**GROUP * LANES // GROUP, 4096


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


def _tabulate(memory: Memory, place: Value, rows: list[Value]) -> None:
    sums = [memory.zero]
    for row in rows:
        sums += [row, *(total + row for total in sums[1:])]
    for subset in range(1, len(sums)):
        memory[place + subset * ENTRY] = sums[subset]


def _entry(bits: Value, group: int) -> Value:
    """ENTRY times the group's bits. Left to itself, LLVM would shift them down and then up again."""
    place = ENTRY.bit_length() - 1
    moved = bits * 2 ** (place - group) if group < place else bits.apply("lshr", group - place)
    return moved.opaque().apply("and_", (2**GROUP - 1) * ENTRY)


def tabled_outer(memory: Memory, at: Instruction) -> None:
    """`gated_outer` for TABLED_WIDTH inputs, by the method of the four Russians (Arlazarov et al., 1970).

    All units share the tables, which go to `output`, and whose entries hold LANES inputs. A unit's gates are
    the number of its entry, so it makes one addition for a group of rows. The multipliers meanwhile take the
    last input, whose sums follow all the others.
    """
    groups, most = range(0, LANES, GROUP), TABLES // TABLE_A_ROW
    with loop(0, at.length, most) as start:
        stop = (start + most).least(at.length)
        with loop(start, stop, LANES) as row:
            delta, tables = memory[at.other + row], at.output + (row - start) * TABLE_A_ROW
            rows = transposed([delta * memory[at.source + row + i * STRIDE] for i in range(LANES)])
            for group in groups:
                _tabulate(memory, tables + group // GROUP * LANES, rows[group : group + GROUP])
        for first, height in runs(at.blocks, (6, 2, 1), 1):
            places = [at.target + first * LANES + j * LANES for j in range(height)]
            sums, last = (
                [Variable(memory[place]) for place in places],
                [Variable(memory.zero) for _ in places],
            )
            with loop(start, stop, LANES) as row:
                gates = at.weights + first * GATE_STRIDE + gate_of(row)
                tables = memory.at((at.output + (row - start) * TABLE_A_ROW).opaque())
                delta, x = memory[at.other + row], memory[at.source + row + LANES * STRIDE]
                for j, total in enumerate(sums):
                    flags = memory.flags(gates + j * GATE_STRIDE)
                    if REGISTERS.masks:
                        last[j].value = where(flags, fma(delta, x, last[j].value), last[j].value)
                    else:
                        _add_active([[last[j]]], [flags], delta, [x])
                    for group in groups:
                        total.value += tables[_entry(flags.number(), group) + group // GROUP * LANES]
            for place, total in zip(places, sums, strict=True):
                memory[place] = total.value
            add_totals(memory, at.target + at.blocks * LANES + first, [total.value for total in last])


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
