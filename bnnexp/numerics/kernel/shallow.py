"""The kernel's steps for one hidden layer with few inputs and one output.

There, storing a unit costs more than computing it twice. So these steps keep the layer, of `blocks` leaky
ReLU units, in registers. `weights` is the whole network.
"""

from bnnexp.numerics.kernel.instructions import STRIDE, Finish, Instruction
from bnnexp.numerics.kernel.processor import AVX512, REGISTERS
from bnnexp.numerics.kernel.products import add_totals, runs
from bnnexp.numerics.kernel.simd import LANES, Memory, Value, Variable, cases, fma, loop, where

SHALLOW_INPUTS = (1, 2, 3)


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
        for row, vectors in runs(at.length, (7, 3, 1)):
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


def _add_active(sums: list[Variable], active: Value, x: list[Value], terms: list[Value]) -> None:
    """Add `terms`, which are δ x and then δ, at the active rows."""
    if REGISTERS == AVX512:
        # Masked additions leave the multipliers free.
        for total, term in zip(sums, terms, strict=True):
            total.value = where(active, total.value + term, total.value)
    else:
        delta = where(active, terms[-1], 0.0)
        sums[-1].value += delta
        for total, value in zip(sums[:-1], x, strict=True):
            total.value = fma(delta, value, total.value)


def shallow_backward(inputs: int, memory: Memory, at: Instruction) -> None:
    """Add each unit's gradients, in the order of `_hidden_unit`, to `target`.

    `other` holds the gradient at the output, and the `inputs` units after it are overwritten. Those become
    its products with the inputs, of which each hidden unit needs only the sums over its active rows.
    """
    every_row = [Variable(memory.zero) for _ in range(inputs + 1)]
    terms = [at.other + i * STRIDE for i in (*range(1, inputs + 1), 0)]
    with loop(0, at.length, LANES) as row:
        for i in range(inputs):
            memory[terms[i] + row] = memory[at.other + row] * memory[at.source + row + i * STRIDE]
        for total, term in zip(every_row, terms, strict=True):
            total.value += memory[term + row]
    slope = memory.broadcast(at.slope)
    for first, count in runs(at.blocks, (4 if REGISTERS.number == 32 and inputs < 3 else 2, 1), 1):
        units = [_hidden_unit(inputs, memory, at, first + k) for k in range(count)]
        sums = [[Variable(memory.zero) for _ in terms] for _ in units]
        with loop(0, at.length, LANES) as row:
            x = [memory[at.source + row + i * STRIDE] for i in range(inputs)]
            for (incoming, bias, _), own in zip(units, sums, strict=True):
                active = _affine(incoming, x, bias).positive()
                _add_active(own, active, x, [memory[term + row] for term in terms])
        gradients = []
        for (incoming, bias, outgoing), own in zip(units, sums, strict=True):
            totals = [fma(a.value, 1.0 - slope, b.value * slope) for a, b in zip(own, every_row, strict=True)]
            # An activation is its derivative times z, so the same sums serve the outgoing weight.
            through = _affine(incoming, totals[:-1], bias * totals[-1])
            gradients += [*(total * outgoing for total in totals), through]
        add_totals(memory, at.target + first * (inputs + 2), gradients)
