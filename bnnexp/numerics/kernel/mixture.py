"""The kernel's operation for `MixtureNoise`.

With 8 degrees of freedom, a component's density and its tails are powers of u = 1/(1 + t²/8). Each row's
greatest u is taken out of them, so that no exponential is needed and the sum cannot underflow.
"""

from functools import reduce
from operator import add
from typing import NamedTuple

from bnnexp.numerics.kernel import simd
from bnnexp.numerics.kernel.instructions import STRIDE, Instruction
from bnnexp.numerics.kernel.pointwise import sigmoid
from bnnexp.numerics.kernel.products import add_totals
from bnnexp.numerics.kernel.simd import LANES, Memory, Value, Variable, at_least, fma, loop, where
from bnnexp.numerics.likelihoods.mixture import (
    COMPONENTS,
    DENSITY_AT_0,
    FREEDOM,
    LEAST_FILL,
    LOGIT_START,
    LOGITS,
    OFFSETS,
    SCALE_CAP,
    SCALE_START,
    SCALES,
    TAIL,
)

# Smaller ratios of u and smaller responsibilities change no sum, and would lead to slow denormal numbers.
LEAST_RATIO, LEAST_SHARE = 1e-5, 1e-13


class _Term(NamedTuple):
    """A component's density or probability is factor × base⁴."""

    factor: Value
    base: Value
    pull: Value  # the derivative of its logarithm by the centre, times the scale


def _fourth_power(x: Value) -> Value:
    return (x * x) * (x * x)


def _term(t: Value, inverse_scale: Value, side: Value | None) -> _Term:
    """Without a density's constant. Where `side` is ±1, it is the probability on that side of t."""
    u = 1.0 / fma(t * t, 1 / FREEDOM, 1.0)
    root = u.call("sqrt")
    density = _Term(root * inverse_scale, u, t * u * (1 + 1 / FREEDOM))
    if side is None:
        return density
    ratio = 0.5 / fma(t.call("fabs") * root, FREEDOM**-0.5, 1.0)
    tail = _fourth_power(ratio) * simd.polynomial(ratio * u, TAIL)
    power, in_tail = _fourth_power(at_least(u, LEAST_RATIO)), side * t > 0.0
    factor = where(in_tail, tail, 1.0 - power * tail)
    pull = side * root * DENSITY_AT_0 * where(in_tail, t.like(1.0), power) / factor
    beyond, on_bound = _Term(factor, where(in_tail, u, 1.0), pull), side * side > 0.0
    return _Term(*(where(on_bound, *pair) for pair in zip(beyond, density, strict=True)))


def mixture(censored: bool, memory: Memory, at: Instruction) -> Value:
    """The observations are the latent value, the log density's constant, and the side of a bound.

    `weights` holds the scales' floor and the reach. `output` gains the gradient by the reach's logarithm.
    """
    floor, reach = memory.broadcast(at.weights), memory.broadcast(at.weights + 1)
    total, by_reach, cap = Variable(memory.zero), Variable(memory.zero), reach * SCALE_CAP
    with loop(0, at.length, LANES) as row:
        place, real, minor = at.target + row, memory[at.other + row], range(COMPONENTS - 1)
        side = memory[at.source + 2 * STRIDE + row] if censored else None
        residual = memory[at.source + row] - memory[place]
        offsets = [memory.zero, *(memory[place + (OFFSETS + k) * STRIDE] * reach for k in minor)]
        logits = [memory.zero, *(memory[place + (LOGITS + k) * STRIDE] + LOGIT_START for k in minor)]
        fills = [sigmoid(memory[place + (SCALES + k) * STRIDE] + SCALE_START) for k in range(COMPONENTS)]
        inverses = [1.0 / fma(fill + LEAST_FILL, cap, floor) for fill, _ in fills]
        ts = [(residual - offset) * real * inverse for offset, inverse in zip(offsets, inverses, strict=True)]
        terms = [_term(t, inverse, side) for t, inverse in zip(ts, inverses, strict=True)]

        top_logit, top_base = reduce(at_least, logits), reduce(at_least, (term.base for term in terms))
        weights = [simd.exp_of_negative(logit - top_logit) for logit in logits]
        inverse_base, inverse_weight = 1.0 / top_base, 1.0 / reduce(add, weights)
        parts = [
            weight * term.factor * _fourth_power(at_least(term.base * inverse_base, LEAST_RATIO))
            for weight, term in zip(weights, terms, strict=True)
        ]
        whole = reduce(add, parts)
        # The logarithm works on the bits, and would lose a NaN.
        value = fma(simd.log(top_base), 4.0, fma(whole, 0.0, simd.log(whole * inverse_weight)))
        total.value = fma(value + memory[at.source + STRIDE + row], real, total.value)

        inverse_whole, by_centres = 1.0 / whole, []
        has_density = 1.0 if side is None else 1.0 - side * side
        for k, (term, (fill, slope)) in enumerate(zip(terms, fills, strict=True)):
            share = at_least(parts[k] * inverse_whole, LEAST_SHARE) * real
            by_centres.append(share * term.pull * inverses[k])
            by_fill = share * (term.pull * ts[k] - has_density) * inverses[k] * cap
            memory[place + (SCALES + k) * STRIDE] = by_fill * slope
            by_reach.value += fma(by_centres[k], offsets[k], by_fill * (fill + LEAST_FILL))
            if k:
                memory[place + (OFFSETS + k - 1) * STRIDE] = by_centres[k] * reach
                memory[place + (LOGITS + k - 1) * STRIDE] = share - weights[k] * inverse_weight * real
        memory[place] = reduce(add, by_centres)
    add_totals(memory, at.output, [by_reach.value])
    return total.value.total()
