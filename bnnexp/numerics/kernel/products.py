"""The kernel's matrix products, in blocks whose sums stay in registers."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from bnnexp.numerics.kernel.instructions import CACHE_LINE, GATE_STRIDE, STRIDE, Finish, Instruction
from bnnexp.numerics.kernel.processor import REGISTERS
from bnnexp.numerics.kernel.simd import LANES, Memory, Value, Variable, at_least, cases, fma, loop, where

Sums = list[list[Variable]]  # of a block: (units, vectors)

# Three quarters of the registers hold sums. PRODUCT_LENGTHS has, for each number of units in a product's
# block, its lengths in vectors, the later ones for what is left of a row. OUTER_WIDTHS has, for each height
# of a block of the weights' gradient, its greatest width.
PRODUCT_LENGTHS: dict[int, tuple[int, ...]]
if REGISTERS.number == 32:
    PRODUCT_LENGTHS = {**dict.fromkeys((6, 5, 4, 3, 2), (4, 3, 2, 1)), 1: (8, 3, 1)}
    OUTER_WIDTHS = {6: 4, 5: 5, 4: 5, 3: 5, 2: 6, 1: 8}
    USUAL_UNITS = 6
else:
    PRODUCT_LENGTHS = {6: (2, 1), 5: (2, 1), 4: (3, 1), 3: (3, 1), 2: (3, 1), 1: (9, 3, 1)}
    OUTER_WIDTHS = {6: 2, 5: 2, 4: 3, 3: 4, 2: 6, 1: 8}
    USUAL_UNITS = 4


def runs(length: Value, choices: Sequence[int], unit: int = LANES) -> Iterator[tuple[Value, int]]:
    """(start, size in `unit`s) of runs that cover a length. The code written for each is a loop's body."""
    done = Variable(length.like(0))
    for size in choices:
        step = size * unit
        with loop(done.value, length - (step - 1), step) as start:
            yield start, size
            done.value = start + step


def _finished(finish: int, total: Value, old: Value, slope: Value) -> Value:
    match finish:
        case Finish.RELU:
            return at_least(total, 0.0)
        case Finish.LEAKY:
            return at_least(total, total * slope)
        case Finish.BEHIND_RELU:
            return where(old.positive(), total, 0.0)
        case Finish.BEHIND_LEAKY:
            return where(old.positive(), total, total * slope)
        case Finish.TIMES:
            return total * old
    return total


def gate_of(row: Value) -> Value:
    """Where, from the start of a unit, the gates of a vector of rows are stored."""
    return row.apply("lshr", LANES.bit_length() - 1)


def _finish_gated(finish: int, memory: Memory, at: Instruction, first: Value, row: Value, sums: Sums) -> None:
    slope, gates = memory.broadcast(at.slope), at.target + first * GATE_STRIDE + gate_of(row)
    outputs = [memory[at.output + row + v * LANES] for v in range(len(sums[0]))]
    for j, own in enumerate(sums):
        outgoing = memory.broadcast(at.other + at.outgoing + first + j)
        for v, z in enumerate(total.value for total in own):
            memory[gates + (j * GATE_STRIDE + v)] = active = z.active()
            if finish == Finish.GATED_LEAKY:
                outputs[v] = fma(outgoing, at_least(z, z * slope), outputs[v])
            elif REGISTERS.masks:
                outputs[v] = where(active, fma(outgoing, z, outputs[v]), outputs[v])
            else:
                outputs[v] = fma(outgoing, where(active, z, 0.0), outputs[v])
    for v, output in enumerate(outputs):
        memory[at.output + row + v * LANES] = output


def product(units: int, memory: Memory, at: Instruction) -> None:
    """target[j] = finish(other[j] + Σᵢ weights[j, i] source[i]), for `blocks` blocks of `units` units."""
    for row, vectors in runs(at.length, PRODUCT_LENGTHS[units]):
        with loop(0, at.blocks) as block:
            # Images come from far memory, so each block fetches a line of the next run's inputs.
            first, ahead = block * units, at.source + row + vectors * LANES + block * CACHE_LINE
            biases = [memory.broadcast(at.other + first + j) for j in range(units)]
            sums = [[Variable(bias) for _ in range(vectors)] for bias in biases]
            with loop(0, at.inner) as i:
                memory.prefetch(ahead + at.source_stride * i)
                inputs = [memory[at.source + at.source_stride * i + row + v * LANES] for v in range(vectors)]
                for j in range(units):
                    weight = memory.broadcast(at.weights + at.unit_step * (first + j) + at.inner_step * i)
                    for total, x in zip(sums[j], inputs, strict=True):
                        total.value = fma(weight, x, total.value)
            for finish in cases(at.finish, list(Finish)):
                if finish in (Finish.GATED_RELU, Finish.GATED_LEAKY):
                    _finish_gated(finish, memory, at, first, row, sums)
                    continue
                slope = memory.broadcast(at.slope)
                for j in range(units):
                    for v, total in enumerate(sums[j]):
                        place = at.target + first * STRIDE + row + (j * STRIDE + v * LANES)
                        memory[place] = _finished(finish, total.value, memory[place], slope)


def slots_for(count: int) -> int:
    """Elements that `count` totals take, which are stored four at a time."""
    return -(-count // 4) * 4


def _fold(x: Value, y: Value, first: list[int], apart: int) -> Value:
    """The `first` lanes of x and y laid end to end, plus the lanes that are `apart` from those."""
    return x.shuffle(y, first) + x.shuffle(y, [lane + apart for lane in first])


def add_totals(memory: Memory, place: Value, vectors: list[Value]) -> None:
    """Add the sum of each vector's lanes to consecutive elements.

    Each fold halves the number of vectors. Shuffles are cheapest within a group of four lanes, so the two
    folds that have most to do stay inside those groups.
    """
    groups = range(0, LANES, 4)
    interleaved = [group + lane for group in groups for lane in (0, LANES, 1, LANES + 1)]
    paired = [group + lane for group in groups for lane in (0, 1, LANES, LANES + 1)]
    even_groups = [2 * group + lane for group in groups for lane in range(4)]
    folds = [(interleaved, 2), (paired, 2), *[(even_groups, 4)] * (len(groups).bit_length() - 1)]
    for first in range(0, len(vectors), LANES):
        parts = vectors[first : first + LANES]
        count = slots_for(len(parts))
        for lanes, apart in folds:
            pairs = zip_longest(parts[::2], parts[1::2], fillvalue=memory.zero)
            parts = [_fold(x, y, lanes, apart) for x, y in pairs]
        memory.add_to(place + first, parts[0].shuffle(parts[0], range(count)))


def outer(height: int, width: int, memory: Memory, at: Instruction) -> None:
    """Add Σ other[j] source[i] over the rows to `target`, for `blocks` by `inner` blocks of (j, i).

    The blocks lie one after another, so that their sums are stored as whole vectors.
    """
    # A layer may have more inputs than the cache holds, so each is read once.
    with loop(0, at.inner) as across, loop(0, at.blocks) as down:
        sums = {(j, i): Variable(memory.zero) for j in range(height) for i in range(width)}
        deltas, inputs = at.other + down * (height * STRIDE), at.source + across * (width * STRIDE)
        with loop(0, at.length, LANES) as row:
            memory.prefetch(inputs + (down + width) * STRIDE + row)
            # Along the longer side first, so that only the shorter one has to stay in registers.
            for j, i in sorted(sums, key=lambda pair: pair[width > height]):
                delta, x = memory[deltas + row + j * STRIDE], memory[inputs + row + i * STRIDE]
                sums[j, i].value = fma(delta, x, sums[j, i].value)
        place = at.target + (down * at.inner + across) * slots_for(len(sums))
        add_totals(memory, place, [total.value for total in sums.values()])


def last_backward(memory: Memory, at: Instruction) -> None:
    """`outer` and the backward `product` of a layer with one output, in one pass over its `blocks` inputs.

    Each makes one multiplication a vector, and so waits for memory. `other` holds the output's gradient.
    """
    slope = memory.broadcast(at.slope)
    for finish in cases(at.finish, [Finish.BEHIND_RELU, Finish.BEHIND_LEAKY]):
        for first, count in runs(at.blocks, (4, 1), 1):
            weights = [memory.broadcast(at.weights + first + k) for k in range(count)]
            sums = [Variable(memory.zero) for _ in range(count)]
            with loop(0, at.length, LANES) as row:
                delta = memory[at.other + row]
                for k, (weight, total) in enumerate(zip(weights, sums, strict=True)):
                    place = at.source + first * STRIDE + row + k * STRIDE
                    total.value = fma(delta, memory[place], total.value)
                    memory[place] = _finished(finish, weight * delta, memory[place], slope)
            add_totals(memory, at.target + first, [total.value for total in sums])
