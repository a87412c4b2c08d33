"""The kernel's activations, each with its derivative, and its likelihoods."""

import math
from collections.abc import Callable

from bnnexp.numerics.kernel import simd
from bnnexp.numerics.kernel.instructions import STRIDE, Instruction
from bnnexp.numerics.kernel.products import add_totals
from bnnexp.numerics.kernel.simd import LANES, Memory, Value, Variable, at_least, fma, loop, where
from bnnexp.numerics.likelihoods.robust.student import NOISE_CAP
from bnnexp.numerics.model.likelihood import LOG_NOISE_MEAN


def sigmoid(z: Value) -> tuple[Value, Value]:
    small = simd.exp_of_negative(0.0 - z.call("fabs"))
    large = 1.0 / (small + 1.0)
    return where(z > 0.0, large, small * large), small * large * large


def tanh(z: Value) -> tuple[Value, Value]:
    small = simd.exp_of_negative(z.call("fabs") * -2.0)
    large = 1.0 / (small + 1.0)
    return ((1.0 - small) * large).call("copysign", z), small * large * large * 4.0


def gelu(z: Value) -> tuple[Value, Value]:
    """z Φ(z), with the tail by formula 26.2.17 of Abramowitz and Stegun, which errs by under 1e-7."""
    density, t = (
        simd.exp_of_negative(z * z * -0.5) * (2 * math.pi) ** -0.5,
        1.0 / fma(z.call("fabs"), 0.2316419, 1.0),
    )
    tail = (
        density * t * simd.polynomial(t, (0.319381530, -0.356563782, 1.781477937, -1.821255978, 1.330274429))
    )
    below = where(z > 0.0, 1.0 - tail, tail)
    return z * below, fma(z, density, below)


def rbf(z: Value) -> tuple[Value, Value]:
    value = simd.exp_of_negative(0.0 - z * z)
    return value, value * z * -2.0


def bump(z: Value) -> tuple[Value, Value]:
    value, derivative = tanh(z)
    return derivative * -0.5, value * derivative


def activation(function: Callable[[Value], tuple[Value, Value]], memory: Memory, at: Instruction) -> None:
    """Replace `blocks` units of `source` by a function's value, and put its derivative in `target`."""
    with loop(0, at.blocks) as unit, loop(0, at.length, LANES) as row:
        place = unit * STRIDE + row
        memory[at.source + place], memory[at.target + place] = function(memory[at.source + place])


def leaky(memory: Memory, at: Instruction) -> None:
    """The leaky ReLU of any slope."""
    slope = memory.broadcast(at.slope)

    def function(z: Value) -> tuple[Value, Value]:
        derivative = where(z > 0.0, z.like(1.0), slope)
        return z * derivative, derivative

    activation(function, memory, at)


def affine(memory: Memory, at: Instruction) -> None:
    """target = other + weights × source, element by element."""
    with loop(0, at.length, LANES) as i:
        memory[at.target + i] = fma(memory[at.weights + i], memory[at.source + i], memory[at.other + i])


# A likelihood returns its logarithm, summed over the rows, and replaces the `blocks` outputs in `target` by
# its gradient. `source` holds the observations, and `other` is 1 at a real row and 0 at padding.


def bernoulli(memory: Memory, at: Instruction) -> Value:
    # log p = y z − max(z, 0) − log(1 + exp(−|z|)). No factor in the last term exceeds 2, so a tile's product
    # cannot overflow, and one logarithm serves it all.
    total, normaliser = Variable(memory.zero), Variable(memory.zero.like(1.0))
    with loop(0, at.length, LANES) as row:
        z, y, real = (memory[start + row] for start in (at.target, at.source, at.other))
        memory[at.target + row] = (y - sigmoid(z)[0]) * real
        total.value = fma(y * z - at_least(z, 0.0), real, total.value)
        odds = simd.exp_of_negative(0.0 - z.call("fabs")) * real
        normaliser.value = fma(normaliser.value, odds, normaliser.value)
    return (total.value - simd.log(normaliser.value)).total()


def categorical(memory: Memory, at: Instruction) -> Value:
    total = Variable(memory.zero)
    with loop(0, at.length, LANES) as row:
        logits, labels, real = at.target + row, at.source + row, memory[at.other + row]
        largest, normaliser, chosen = Variable(memory[logits]), Variable(memory.zero), Variable(memory.zero)
        with loop(1, at.blocks) as k:
            largest.value = at_least(memory[logits + k * STRIDE], largest.value)
        with loop(0, at.blocks) as k:
            z = memory[logits + k * STRIDE] - largest.value
            chosen.value = fma(z, memory[labels + k * STRIDE], chosen.value)
            memory[logits + k * STRIDE] = weight = simd.exp_of_negative(z)
            normaliser.value += weight
        share = 1.0 / normaliser.value
        with loop(0, at.blocks) as k:
            probability = memory[logits + k * STRIDE] * share
            memory[logits + k * STRIDE] = (memory[labels + k * STRIDE] - probability) * real
        total.value = fma(chosen.value - simd.log(normaliser.value), real, total.value)
    return total.value.total()


def gaussian(memory: Memory, at: Instruction) -> Value:
    """For unit noise, and without the constant."""
    total = Variable(memory.zero)
    with loop(0, at.length, LANES) as row:
        residual = (memory[at.source + row] - memory[at.target + row]) * memory[at.other + row]
        memory[at.target + row] = residual
        total.value = fma(residual, residual * -0.5, total.value)
    return total.value.total()


def varying(memory: Memory, at: Instruction) -> Value:
    """`VaryingNoise` without the constant. `weights` holds the inverse of the noise's cap."""
    total, inverse_cap = Variable(memory.zero), memory.broadcast(at.weights)
    with loop(0, at.length, LANES) as row:
        place, real = at.target + row, memory[at.other + row]
        # Masked first, since a padding row's outputs may be large enough to overflow.
        log_free = (memory[place + STRIDE] + LOG_NOISE_MEAN) * real
        inverse_free = simd.exp(0.0 - log_free)
        precision, capped = fma(inverse_free, inverse_free, inverse_cap * inverse_cap), inverse_cap > 0.0
        inverse_noise = where(capped, precision.call("sqrt"), inverse_free)
        z = (memory[at.source + row] - memory[place]) * real * inverse_noise
        memory[place] = z * inverse_noise
        memory[place + STRIDE] = (z * z - real) * where(capped, inverse_free * inverse_free / precision, 1.0)
        total.value -= fma(z, z * 0.5, where(capped, simd.log(precision) * real * -0.5, log_free))
    return total.value.total()


def student(memory: Memory, at: Instruction) -> Value:
    """`StudentNoise` without its constant. The observations are the latent value and the log of its slope.

    `weights` holds the noise's floor and the degrees of freedom. `output` gains the gradient by the latter,
    and the count of rows.
    """
    floor, freedom = memory.broadcast(at.weights), memory.broadcast(at.weights + 1)
    total, by_freedom, count = (Variable(memory.zero) for _ in range(3))
    inverse_freedom = 1.0 / freedom
    with loop(0, at.length, LANES) as row:
        place, real = at.target + row, memory[at.other + row]
        share, slope = sigmoid(memory[place + STRIDE] + (LOG_NOISE_MEAN - math.log(NOISE_CAP)))
        noise = fma(share, NOISE_CAP, floor)
        inverse_noise = 1.0 / noise
        z = (memory[at.source + row] - memory[place]) * real * inverse_noise
        excess = z * z * inverse_freedom
        # The logarithm works on the bits, and would lose a NaN or an infinity.
        logarithm = fma(excess, 0.0, simd.log(excess + 1.0))
        pull = (inverse_freedom + 1.0) / (excess + 1.0) * z
        memory[place] = pull * inverse_noise
        memory[place + STRIDE] = (pull * z - real) * slope * inverse_noise * NOISE_CAP
        by_freedom.value += (pull * z * inverse_freedom - logarithm) * 0.5
        own = memory[at.source + STRIDE + row] - simd.log(noise) - (freedom + 1.0) * logarithm * 0.5
        total.value, count.value = fma(own, real, total.value), count.value + real
    add_totals(memory, at.output, [by_freedom.value, count.value])
    return total.value.total()


def hurdle(memory: Memory, at: Instruction) -> Value:
    """A third observation is 1 where the value is not the common one, and a third output is its logit."""
    others = at.source + 2 * STRIDE
    whether = bernoulli(memory, at._replace(source=others, target=at.target + 2 * STRIDE))
    return whether + student(memory, at._replace(other=others))
