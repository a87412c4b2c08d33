"""The kernel's instruction set: register-blocked steps over one float32 array.

A matrix is stored units by rows, `stride` elements from one unit to the next, so that a vector holds one
unit at eight rows. `program` turns a network into a table of these steps, and `execute` runs a table. One
compiled kernel therefore serves every architecture.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bnnexp.numerics.hmc import simd
from bnnexp.numerics.hmc.simd import LANES, Memory, Value, Variable, at_least, cases, fma, loop, where

# AVX2 has 16 registers, which leaves 12 for sums. For each number of units in a product's block: its
# lengths in vectors, the later ones for what is left of a row.
PRODUCT_LENGTHS = {4: (3, 1), 3: (3, 1), 2: (6, 3, 1), 1: (9, 3, 1)}
# For each height of a block of the weights' gradient, its greatest width.
OUTER_WIDTHS = {4: 3, 3: 3, 2: 4, 1: 8}


class Instruction(NamedTuple):
    """A row of the table: whole numbers in `program`, and `Value`s while the kernel is written."""

    operation: Any
    length: Any  # elements of each unit to work on, a multiple of LANES
    stride: Any
    source: Any  # where a matrix starts, as do `target`, `other` and `weights`
    target: Any
    other: Any = 0
    blocks: Any = 1  # of units
    inner: Any = 1
    weights: Any = 0
    unit_step: Any = 0
    inner_step: Any = 0
    finish: Any = 0
    slope: Any = 0  # where the slope of a leaky ReLU is kept


class Finish(IntEnum):
    """What becomes of a product's sum before it is stored."""

    KEEP = 0
    RELU = 1
    LEAKY = 2  # the `max` form, for a slope from 0 to 1
    BEHIND_RELU = 3  # times the derivative, read from the activation that the sum replaces
    BEHIND_LEAKY = 4
    TIMES = 5  # times the derivative that the sum replaces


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


def _product_block(memory: Memory, at: Instruction, first: Value, row: Value, shape: tuple[int, int]) -> None:
    units, vectors = shape
    sums = [[Variable(memory.broadcast(at.other + first + j)) for _ in range(vectors)] for j in range(units)]
    with loop(0, at.inner) as i:
        inputs = [memory[at.source + at.stride * i + row + v * LANES] for v in range(vectors)]
        for j in range(units):
            weight = memory.broadcast(at.weights + at.unit_step * (first + j) + at.inner_step * i)
            for total, x in zip(sums[j], inputs, strict=True):
                total.value = fma(weight, x, total.value)
    for finish in cases(at.finish, list(Finish)):
        slope = memory.broadcast(at.slope)
        for j in range(units):
            for v, total in enumerate(sums[j]):
                place = at.target + at.stride * (first + j) + row + v * LANES
                memory[place] = _finished(finish, total.value, memory[place], slope)


def product(units: int, memory: Memory, at: Instruction) -> None:
    """target[j] = finish(other[j] + Σᵢ weights[j, i] source[i]), for `blocks` blocks of `units` units."""
    done = Variable(at.length.like(0))
    for vectors in PRODUCT_LENGTHS[units]:
        step = vectors * LANES
        with loop(done.value, at.length - (step - 1), step) as row:
            with loop(0, at.blocks * units, units) as first:
                _product_block(memory, at, first, row, (units, vectors))
            done.value = row + step


def _four_totals(a: Value, b: Value, c: Value, d: Value) -> Value:
    """The sums of four vectors' lanes, as one short vector."""
    ab, cd = (
        x.shuffle(y, [0, 8, 1, 9, 4, 12, 5, 13]) + x.shuffle(y, [2, 10, 3, 11, 6, 14, 7, 15])
        for x, y in ((a, b), (c, d))
    )
    halves = ab.shuffle(cd, [0, 1, 8, 9, 4, 5, 12, 13]) + ab.shuffle(cd, [2, 3, 10, 11, 6, 7, 14, 15])
    return halves.shuffle(halves, range(4)) + halves.shuffle(halves, range(4, 8))


def outer_slots(height: int, width: int) -> int:
    """Elements of `target` that one block of `outer` takes."""
    return -(-height * width // 4) * 4


def outer(height: int, width: int, memory: Memory, at: Instruction) -> None:
    """Add Σ other[j] source[i] over the rows to `target`, for `blocks` by `inner` blocks of (j, i).

    The blocks lie one after another, so that their sums are stored as whole vectors.
    """
    with loop(0, at.blocks) as down, loop(0, at.inner) as across:
        sums = [Variable(memory.zero) for _ in range(outer_slots(height, width))]
        with loop(0, at.length, LANES) as row:
            inputs = [memory[at.source + at.stride * (across * width + i) + row] for i in range(width)]
            for j in range(height):
                delta = memory[at.other + at.stride * (down * height + j) + row]
                for total, x in zip(sums[j * width :], inputs, strict=False):
                    total.value = fma(delta, x, total.value)
        for k in range(0, len(sums), 4):
            place = at.target + (down * at.inner + across) * len(sums) + k
            memory.add_to(place, _four_totals(*(total.value for total in sums[k : k + 4])))


def _sigmoid(z: Value) -> tuple[Value, Value]:
    small = simd.exp_of_negative(0.0 - z.call("fabs"))
    large = 1.0 / (small + 1.0)
    return where(z > 0.0, large, small * large), small * large * large


def _tanh(z: Value) -> tuple[Value, Value]:
    small = simd.exp_of_negative(z.call("fabs") * -2.0)
    large = 1.0 / (small + 1.0)
    return ((1.0 - small) * large).call("copysign", z), small * large * large * 4.0


def _rbf(z: Value) -> tuple[Value, Value]:
    value = simd.exp_of_negative(0.0 - z * z)
    return value, value * z * -2.0


def activation(function: Callable[[Value], tuple[Value, Value]], memory: Memory, at: Instruction) -> None:
    """Replace `blocks` units of `source` by a function's value, and put its derivative in `target`."""
    with loop(0, at.blocks) as unit, loop(0, at.length, LANES) as row:
        place = at.stride * unit + row
        memory[at.source + place], memory[at.target + place] = function(memory[at.source + place])


def leaky(memory: Memory, at: Instruction) -> None:
    """The leaky ReLU of any slope."""
    slope = memory.broadcast(at.slope)

    def function(z: Value) -> tuple[Value, Value]:
        derivative = where(z > 0.0, z.like(1.0), slope)
        return z * derivative, derivative

    activation(function, memory, at)


# A likelihood returns its logarithm, summed over the rows, and replaces the `blocks` outputs in `target` by
# its gradient. `source` holds the observations, and `other` is 1 at a real row and 0 at padding.


def bernoulli(memory: Memory, at: Instruction) -> Value:
    total = Variable(memory.zero)
    with loop(0, at.length, LANES) as row:
        z, y, real = (memory[start + row] for start in (at.target, at.source, at.other))
        normaliser = simd.exp_of_negative(0.0 - z.call("fabs")) + 1.0
        memory[at.target + row] = (y - _sigmoid(z)[0]) * real
        total.value = fma(y * z - at_least(z, 0.0) - simd.log(normaliser), real, total.value)
    return total.value.total()


def categorical(memory: Memory, at: Instruction) -> Value:
    total = Variable(memory.zero)
    with loop(0, at.length, LANES) as row:
        logits, labels, real = at.target + row, at.source + row, memory[at.other + row]
        largest, normaliser, chosen = Variable(memory[logits]), Variable(memory.zero), Variable(memory.zero)
        with loop(1, at.blocks) as k:
            largest.value = at_least(memory[logits + at.stride * k], largest.value)
        with loop(0, at.blocks) as k:
            z = memory[logits + at.stride * k] - largest.value
            chosen.value = fma(z, memory[labels + at.stride * k], chosen.value)
            memory[logits + at.stride * k] = weight = simd.exp_of_negative(z)
            normaliser.value += weight
        share = 1.0 / normaliser.value
        with loop(0, at.blocks) as k:
            probability = memory[logits + at.stride * k] * share
            memory[logits + at.stride * k] = (memory[labels + at.stride * k] - probability) * real
        total.value = fma(chosen.value - simd.log(normaliser.value), real, total.value)
    return total.value.total()


def gaussian(memory: Memory, at: Instruction) -> Value:
    """For unit noise, and without the constant."""
    total = Variable(memory.zero)
    with loop(0, at.blocks) as k, loop(0, at.length, LANES) as row:
        place = at.stride * k + row
        residual = (memory[at.source + place] - memory[at.target + place]) * memory[at.other + row]
        memory[at.target + place] = residual
        total.value = fma(residual, residual * -0.5, total.value)
    return total.value.total()


_OPERATIONS: dict[Any, Callable[[Memory, Instruction], Value | None]] = {
    **{("product", units): partial(product, units) for units in PRODUCT_LENGTHS},
    **{
        ("outer", height, width): partial(outer, height, width)
        for height, widest in OUTER_WIDTHS.items()
        for width in range(1, widest + 1)
    },
    "leaky": leaky,
    "sigmoid": partial(activation, _sigmoid),
    "tanh": partial(activation, _tanh),
    "sin": partial(activation, simd.sin_and_cos),
    "rbf": partial(activation, _rbf),
    "bernoulli": bernoulli,
    "categorical": categorical,
    "gaussian": gaussian,
}
CODES = {name: code for code, name in enumerate(_OPERATIONS)}


def _define(module: ir.Module, code: int, arguments: list[Any]) -> ir.Function:
    """One operation as a function of its own, so that it has all the registers to itself."""
    signature = ir.FunctionType(ir.DoubleType(), [argument.type for argument in arguments])
    function = ir.Function(module, signature, module.get_unique_name(f"operation{code}"))
    function.linkage = "internal"
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    memory, row = function.args
    fields = (builder.load(builder.gep(row, [simd.INDEX(k)])) for k in range(len(Instruction._fields)))
    at = Instruction(*(Value(builder, field) for field in fields))
    result = list(_OPERATIONS.values())[code](Memory(builder, memory), at)
    builder.ret(result.raw if result else ir.DoubleType()(0))
    return function


@intrinsic
def execute(typing_context: Any, memory: Any, instruction: Any) -> Any:
    """Run one row of a table on `memory`. Returns a likelihood's logarithm, and 0 for other steps."""

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        pointers = [
            context.make_array(kind)(context, builder, argument).data
            for kind, argument in zip(signature.args, arguments, strict=True)
        ]
        result = Variable(Value(builder, ir.DoubleType()(0)))
        for code in cases(Value(builder, builder.load(pointers[1])), list(CODES.values())):
            result.value = Value(builder, builder.call(_define(builder.module, code, pointers), pointers))
        return result.value.raw

    return types.float64(memory, instruction), write
