"""The kernel's matrix products, in blocks whose sums stay in registers."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from bnnexp.numerics.kernel.instructions import STRIDE, Finish, Instruction
from bnnexp.numerics.kernel.processor import REGISTERS
from bnnexp.numerics.kernel.simd import LANES, Memory, Value, Variable, at_least, cases, fma, loop, where

# Three quarters of the registers hold sums. PRODUCT_LENGTHS has, for each number of units in a product's
# block, its lengths in vectors, the later ones for what is left of a row. OUTER_WIDTHS has, for each height
# of a block of the weights' gradient, its greatest width.
PRODUCT_LENGTHS: dict[int, tuple[int, ...]]
if REGISTERS.number == 32:
    PRODUCT_LENGTHS = {6: (4, 3, 1), 5: (4, 3, 1), 4: (4, 3, 1), 3: (4, 3, 1), 2: (4, 1), 1: (8, 3, 1)}
    OUTER_WIDTHS = {6: 4, 5: 5, 4: 5, 3: 5, 2: 6, 1: 8}
    USUAL_UNITS = 6
else:
    PRODUCT_LENGTHS = {6: (2, 1), 5: (2, 1), 4: (3, 1), 3: (3, 1), 2: (3, 1), 1: (9, 3, 1)}
    OUTER_WIDTHS = {6: 2, 5: 2, 4: 3, 3: 4, 2: 6, 1: 8}
    USUAL_UNITS = 4
SHALLOW_INPUTS = (1, 2, 3)


def _runs(length: Value, choices: Sequence[int], unit: int = LANES) -> Iterator[tuple[Value, int]]:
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
            return where(old > 0.0, total, 0.0)
        case Finish.BEHIND_LEAKY:
            return where(old > 0.0, total, total * slope)
        case Finish.TIMES:
            return total * old
    return total


def product(units: int, memory: Memory, at: Instruction) -> None:
    """target[j] = finish(other[j] + Σᵢ weights[j, i] source[i]), for `blocks` blocks of `units` units."""
    for row, vectors in _runs(at.length, PRODUCT_LENGTHS[units]):
        with loop(0, at.blocks * units, units) as first:
            biases = [memory.broadcast(at.other + first + j) for j in range(units)]
            sums = [[Variable(bias) for _ in range(vectors)] for bias in biases]
            with loop(0, at.inner) as i:
                inputs = [memory[at.source + at.source_stride * i + row + v * LANES] for v in range(vectors)]
                for j in range(units):
                    weight = memory.broadcast(at.weights + at.unit_step * (first + j) + at.inner_step * i)
                    for total, x in zip(sums[j], inputs, strict=True):
                        total.value = fma(weight, x, total.value)
            for finish in cases(at.finish, list(Finish)):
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


def _add_totals(memory: Memory, place: Value, vectors: list[Value]) -> None:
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
    with loop(0, at.blocks) as down, loop(0, at.inner) as across:
        sums = {(j, i): Variable(memory.zero) for j in range(height) for i in range(width)}
        deltas, inputs = at.other + down * (height * STRIDE), at.source + across * (width * STRIDE)
        with loop(0, at.length, LANES) as row:
            # Along the longer side first, so that only the shorter one has to stay in registers.
            for j, i in sorted(sums, key=lambda pair: pair[width > height]):
                delta, x = memory[deltas + row + j * STRIDE], memory[inputs + row + i * STRIDE]
                sums[j, i].value = fma(delta, x, sums[j, i].value)
        place = at.target + (down * at.inner + across) * slots_for(len(sums))
        _add_totals(memory, place, [total.value for total in sums.values()])


# With one hidden layer, few inputs and one output, storing a unit costs more than computing it twice. The
# next two steps keep that layer, of `blocks` leaky ReLU units, in registers. `weights` is the whole network.


def _hidden_unit(inputs: int, memory: Memory, at: Instruction, j: Value) -> tuple[list[Value], Value, Value]:
    """A unit's incoming weights, its bias and its outgoing weight."""
    incoming = [memory.broadcast(at.weights + j * inputs + i) for i in range(inputs)]
    bias, outgoing = (memory.broadcast(at.weights + at.blocks * (inputs + k) + j) for k in range(2))
    return incoming, bias, outgoing


def _affine(weights: list[Value], x: list[Value], bias: Value) -> Value:
    for weight, value in zip(weights, x, strict=True):
        bias = fma(weight, value, bias)
    return bias


def shallow_forward(inputs: int, memory: Memory, at: Instruction) -> None:
    """target = the network's output at `source`.

    leaky(z) = (z + bend |z|)(1 + slope)/2 spares the multipliers, which on many cores also compute a maximum.
    """
    slope = memory.broadcast(at.slope)
    bend = (1.0 - slope) / (slope + 1.0)
    for finish in cases(at.finish, [Finish.RELU, Finish.LEAKY]):
        for row, vectors in _runs(at.length, (7, 3, 1)):
            sums = [Variable(memory.zero) for _ in range(vectors)]
            with loop(0, at.blocks) as j:
                incoming, bias, outgoing = _hidden_unit(inputs, memory, at, j)
                for v, total in enumerate(sums):
                    x = [memory[at.source + row + (i * STRIDE + v * LANES)] for i in range(inputs)]
                    z = _affine(incoming, x, bias)
                    bent = z + z.call("fabs") if finish == Finish.RELU else fma(bend, z.call("fabs"), z)
                    total.value = fma(outgoing, bent, total.value)
            last_bias = memory.broadcast(at.weights + at.blocks * (inputs + 2))
            for v, total in enumerate(sums):
                memory[at.target + row + v * LANES] = fma(total.value, (slope + 1.0) * 0.5, last_bias)


def shallow_backward(inputs: int, memory: Memory, at: Instruction) -> None:
    """Add each unit's gradients, in the order of `_hidden_unit`, to `target`.

    `other` holds the gradient at the output, and the unit after it is overwritten.
    """
    with loop(0, at.length, LANES) as row:
        memory[at.other + row + STRIDE] = memory[at.other + row] * memory.broadcast(at.slope)
    for finish in cases(at.finish, [Finish.RELU, Finish.LEAKY]):
        for first, count in _runs(at.blocks, (2, 1), 1):
            units = [_hidden_unit(inputs, memory, at, first + k) for k in range(count)]
            sums = [[Variable(memory.zero) for _ in range(inputs + 1)] for _ in units]
            with loop(0, at.length, LANES) as row:
                x = [memory[at.source + row + i * STRIDE] for i in range(inputs)]
                below = memory.zero if finish == Finish.RELU else memory[at.other + row + STRIDE]
                for (incoming, bias, _), (*weighted, plain) in zip(units, sums, strict=True):
                    delta = where(_affine(incoming, x, bias).negative(), below, memory[at.other + row])
                    plain.value += delta
                    for total, value in zip(weighted, x, strict=True):
                        total.value = fma(delta, value, total.value)
            for k, (incoming, bias, outgoing) in enumerate(units):
                totals = [total.value for total in sums[k]]
                # An activation is its derivative times z, so the same sums serve the outgoing weight.
                through = _affine(incoming, totals[:-1], bias * totals[-1])
                place = at.target + (first + k) * slots_for(inputs + 2)
                _add_totals(memory, place, [*(total * outgoing for total in totals), through])
