"""A thin layer over llvmlite's builder, in which vector code reads as arithmetic.

Nothing here uses fastmath. Sums therefore have one order on every compile, and a NaN stays a NaN.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils

from bnnexp.numerics.kernel.processor import REGISTERS

LANES = REGISTERS.lanes
INDEX = ir.IntType(64)
VECTOR = ir.VectorType(ir.FloatType(), LANES)
FLAGS = ir.VectorType(ir.IntType(1), LANES)
BITS = ir.VectorType(ir.IntType(32), LANES)
# numba's annotations keep an intrinsic's typing context among the arguments that its callers pass.
intrinsic: Any = extending.intrinsic


class Value:
    """An integer or a vector in the code being written. Its operators write instructions."""

    def __init__(self, builder: ir.IRBuilder, raw: Any) -> None:
        self.builder, self.raw = builder, raw

    def like(self, other: "Operand") -> "Value":
        if isinstance(other, Value):
            return other
        kind = self.raw.type
        return Value(self.builder, kind([other] * kind.count if isinstance(kind, ir.VectorType) else other))

    @property
    def _is_float(self) -> bool:
        return not isinstance(getattr(self.raw.type, "element", self.raw.type), ir.IntType)

    def apply(self, operation: str, other: "Operand") -> "Value":
        return Value(self.builder, getattr(self.builder, operation)(self.raw, self.like(other).raw))

    def __add__(self, other: "Operand") -> "Value":
        return self.apply("fadd" if self._is_float else "add", other)

    def __sub__(self, other: "Operand") -> "Value":
        return self.apply("fsub" if self._is_float else "sub", other)

    def __mul__(self, other: "Operand") -> "Value":
        return self.apply("fmul" if self._is_float else "mul", other)

    def __truediv__(self, other: "Operand") -> "Value":
        return self.apply("fdiv", other)

    def __rsub__(self, other: float) -> "Value":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Value":
        return self.like(other) / self

    def __gt__(self, other: "Operand") -> "Value":
        return Value(self.builder, self.builder.fcmp_ordered(">", self.raw, self.like(other).raw))

    def __lt__(self, other: "Operand") -> "Value":
        return self.like(other) > self

    def active(self) -> "Value":
        """`> 0`, or not a number."""
        return Value(self.builder, self.builder.fcmp_unordered(">", self.raw, self.like(0.0).raw))

    def positive(self) -> "Value":
        """`> 0` by the bits, which spares the multipliers. A NaN may count as either."""
        return Value(self.builder, self.builder.icmp_signed(">", self.cast("bitcast", BITS).raw, BITS(None)))

    def number(self) -> "Value":
        """Of flags: the integer whose bits they are, the first lane's lowest."""
        return self.cast("bitcast", ir.IntType(LANES)).cast("zext", INDEX)

    def call(self, intrinsic: str, *others: "Operand") -> "Value":
        kind = self.raw.type
        name = f"llvm.{intrinsic}.v{kind.count}{kind.element.intrinsic_name}"
        signature = ir.FunctionType(kind, [kind] * (1 + len(others)))
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return Value(self.builder, self.builder.call(function, [self.like(x).raw for x in (self, *others)]))

    def cast(self, operation: str, kind: ir.Type) -> "Value":
        return Value(self.builder, getattr(self.builder, operation)(self.raw, kind))

    def shuffle(self, other: "Value", lanes: Sequence[int]) -> "Value":
        mask = ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
        return Value(self.builder, self.builder.shuffle_vector(self.raw, other.raw, mask))

    def total(self) -> "Value":
        """The sum of the lanes, in float64."""
        count = self.raw.type.count
        lanes = self.cast("fpext", ir.VectorType(ir.DoubleType(), count))
        while count > 1:
            count //= 2
            lanes = lanes.shuffle(lanes, range(count)) + lanes.shuffle(lanes, range(count, 2 * count))
        return Value(self.builder, self.builder.extract_element(lanes.raw, INDEX(0)))


Operand = Value | float


class Variable:
    """A value that a loop changes. LLVM keeps it in a register."""

    def __init__(self, start: Value) -> None:
        self._builder = start.builder
        self._slot = cgutils.alloca_once(start.builder, start.raw.type)
        self.value = start

    @property
    def value(self) -> Value:
        return Value(self._builder, self._builder.load(self._slot))

    @value.setter
    def value(self, new: Value) -> None:
        self._builder.store(new.raw, self._slot)


class Memory:
    """An array of floats, read and written a vector at a time. Offsets count elements."""

    def __init__(self, builder: ir.IRBuilder, pointer: Any, kind: ir.VectorType = VECTOR) -> None:
        self.builder, self._pointer, self._kind = builder, pointer, kind
        self.zero = Value(builder, kind(None))

    def _address(self, offset: Value, kind: ir.Type) -> Any:
        return self.builder.bitcast(self.builder.gep(self._pointer, [offset.raw]), kind.as_pointer())

    def __getitem__(self, offset: Value) -> Value:
        return Value(self.builder, self.builder.load(self._address(offset, self._kind), align=4))

    def __setitem__(self, offset: Value, value: Value) -> None:
        self.builder.store(value.raw, self._address(offset, value.raw.type), align=4)

    def prefetch(self, offset: Value) -> None:
        """Start to bring an element's line to the second-level cache. It may lie beyond the array."""
        address, number = self._address(offset, ir.IntType(8)), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = cgutils.get_or_insert_function(self.builder.module, signature, "llvm.prefetch.p0")
        self.builder.call(function, [address, number(0), number(2), number(1)])  # to read, level 2, data

    def flags(self, offset: Value) -> Value:
        """A comparison that was stored, which takes one element."""
        return Value(self.builder, self.builder.load(self._address(offset, FLAGS), align=4))

    def scalars(self) -> "Memory":
        """The same array, an element at a time."""
        return Memory(self.builder, self._pointer, ir.VectorType(self._kind.element, 1))

    def add_to(self, offset: Value, value: Value) -> None:
        """`+=` for a vector of any length."""
        old = self.builder.load(self._address(offset, value.raw.type), align=4)
        self[offset] = value + Value(self.builder, old)

    def broadcast(self, offset: Value) -> Value:
        """One element, in every lane."""
        element = self.builder.load(self._address(offset, self._kind.element))
        first = Value(self.builder, self.builder.insert_element(self.zero.raw, element, INDEX(0)))
        return first.shuffle(first, [0] * self._kind.count)


@contextmanager
def loop(start: Value | int, stop: Value, step: int = 1) -> Iterator[Value]:
    """`for index in range(start, stop, step)`, which the caller has unrolled as far as it should be."""
    builder = stop.builder
    index = Variable(stop.like(start))
    body, end = builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch(builder.icmp_signed("<", index.value.raw, stop.raw), body, end)
    builder.position_at_end(body)
    yield index.value
    index.value += step
    again = builder.cbranch(builder.icmp_signed("<", index.value.raw, stop.raw), body, end)
    # A loop's metadata must start with a reference to itself.
    hints = builder.module.add_metadata([f"{builder.function.name}.{body.name}"])
    hints.operands = (hints, builder.module.add_metadata(["llvm.loop.unroll.disable"]))
    again.set_metadata("llvm.loop", hints)
    builder.position_at_end(end)


def cases(key: Value, choices: Sequence[int]) -> Iterator[int]:
    """A switch: the code written for each choice runs when `key` equals it."""
    builder = key.builder
    end = builder.append_basic_block()
    switch = builder.switch(key.raw, end)
    for choice in choices:
        block = builder.append_basic_block()
        switch.add_case(INDEX(int(choice)), block)
        builder.position_at_end(block)
        yield choice
        builder.branch(end)
    builder.position_at_end(end)


def fma(a: Value, b: Operand, c: Operand) -> Value:
    """a b + c, in one instruction where the processor has it."""
    return a.call("fmuladd", b, c)


def where(condition: Value, yes: Value, no: Operand) -> Value:
    return Value(yes.builder, yes.builder.select(condition.raw, yes.raw, yes.like(no).raw))


def zero_unless(flags: Value, x: Value) -> Value:
    """`where(flags, x, 0)` for stored flags of up to 8 lanes. Looking a mask up beats making it."""
    builder, masks = x.builder, [[-(n >> lane & 1) for lane in range(LANES)] for n in range(2**LANES)]
    table = builder.module.globals.get("masks") or cgutils.global_constant(
        builder, "masks", ir.Constant.literal_array(list(map(BITS, masks)))
    )
    mask = Value(builder, builder.load(builder.gep(table, [INDEX(0), flags.number().raw])))
    return x.cast("bitcast", BITS).apply("and_", mask).cast("bitcast", VECTOR)


def transposed(vectors: list[Value]) -> list[Value]:
    """Of LANES vectors. Each round swaps the off-diagonal quarters of blocks twice as large."""
    for half in (2**power for power in range(LANES.bit_length() - 1)):
        upper = [lane + (LANES - half if lane & half else 0) for lane in range(LANES)]
        vectors = [
            vectors[i & ~half].shuffle(vectors[i | half], [lane + (i & half) for lane in upper])
            for i in range(LANES)
        ]
    return vectors


def at_least(x: Value, floor: Operand) -> Value:
    """max(x, floor), and NaN where x is."""
    return where(x < floor, x.like(floor), x)


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = fma(result, x, coefficient)
    return result


def _reduce(x: Value, period: float) -> tuple[Value, Value]:
    """(k, r) with x = k period + r and |r| <= period/2; k is an integer vector."""
    # Adding 1.5 × 2²³ rounds to a whole number and leaves it in the low bits.
    magic = x.like(1.5 * 2**23)
    shifted = fma(x, 1 / period, magic)
    whole = shifted - magic
    coarse = round(period * 256) / 256
    remainder = fma(whole, coarse - period, fma(whole, -coarse, x))
    return shifted.cast("bitcast", BITS) - magic.cast("bitcast", BITS), remainder


def _exp_in_range(x: Value) -> Value:
    """exp(x) for x from −87 to 89; it is infinite from 88.4 on."""
    k, r = _reduce(x, math.log(2))
    power_of_two = (k + 127).apply("shl", 23).cast("bitcast", VECTOR)
    return polynomial(r, [1 / math.factorial(n) for n in range(7)]) * power_of_two


def exp(x: Value) -> Value:
    """exp(x) over single precision's range: infinite above it, and about its least number below."""
    return _exp_in_range(at_least(where(x > 89.0, x.like(89.0), x), -87.0))


def exp_of_negative(x: Value) -> Value:
    """exp(x) for x <= 0. It stops falling at exp(−30), so that no slow denormal number follows from it."""
    return _exp_in_range(at_least(x, -30.0))


def log(x: Value) -> Value:
    """log(x) for a positive finite x, from x = 2^k m and log m = 2 artanh((m − 1)/(m + 1))."""
    bits = x.cast("bitcast", BITS)
    k = (bits - x.like(math.sqrt(0.5)).cast("bitcast", BITS)).apply("ashr", 23)
    m = (bits - k.apply("shl", 23)).cast("bitcast", VECTOR)
    s = (m - 1.0) / (m + 1.0)
    return fma(k.cast("sitofp", VECTOR), math.log(2), s * polynomial(s * s, [2 / n for n in (1, 3, 5, 7)]))


def sin_and_cos(x: Value) -> tuple[Value, Value]:
    k, r = _reduce(x, math.pi)
    sign = x.like(1.0).cast("bitcast", BITS).apply("xor", k.apply("shl", 31)).cast("bitcast", VECTOR)
    odd, even = ([(-1) ** (n // 2) / math.factorial(n) for n in range(first, 13, 2)] for first in (1, 0))
    return sign * r * polynomial(r * r, odd), sign * polynomial(r * r, even)
