"""One transition of each sampler, written once: compiled around the kernel, plain Python around torch.

HMC follows Neal (2011). NUTS is the multinomial form of Betancourt (2017), with Stan's checks for a U-turn
across the join of two subtrees. Microcanonical Langevin follows Robnik, De Luca, Silverstein and Seljak.
"""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bnnexp.numerics.kernel.vectors import Vector, accumulate, accumulate_product, blend, copy, dot, jitable

# An energy error above this, or one that is not a number, is a divergence.
MAX_ENERGY_ERROR = 1000.0
# Times that a Langevin transition which blows up is tried again, each at half the step.
RETRIES = 10
LANGEVIN_STEPS = 8  # between two refreshments of the direction

# A point in phase space is (3, dimensions).
POSITION, GRADIENT, MOMENTUM = range(3)
# A span of a trajectory is (3, dimensions) too: the momenta at its ends, and the sum of all its momenta.
FIRST, LAST, TOTAL = range(3)


class State(NamedTuple):
    """A chain's current point, and room for its trajectories."""

    point: NDArray[np.float64]
    log_density: Vector  # (1,)
    inverse_mass: Vector
    ends: NDArray[np.float64]  # (2, 3, dimensions): backward and forward in time
    candidate: NDArray[np.float64]
    spans: NDArray[np.float64]  # (max_depth + 1, 3, dimensions): a stack
    scratch: Vector

    @classmethod
    def at(cls, position: NDArray[np.floating], max_depth: int) -> "State":
        size = len(position)
        point = np.zeros((3, size))
        point[POSITION] = position
        ends, spans = np.zeros((2, 3, size)), np.zeros((max_depth + 1, 3, size))
        return cls(point, np.zeros(1), np.ones(size), ends, np.zeros((3, size)), spans, np.zeros(size))


class Kind(IntEnum):
    HMC = 0
    NUTS = 1
    LANGEVIN = 2


class Move(NamedTuple):
    """What a transition is to do."""

    kind: Kind
    step_size: float
    steps: int = 1  # of HMC and Langevin; of NUTS, the most doublings
    jitter: float = 0.0  # of HMC's step
    decoherence: float = 0.0  # the distance over which Langevin forgets its direction
    energy_limit: float = MAX_ENERGY_ERROR  # a Langevin step with a larger error has blown up
    duration: float = math.inf  # a trajectory of HMC or NUTS whose steps add up to this goes no further


def langevin_move(step_size: float, size: int, energy_variance: float) -> Move:
    """For a chain whose mass makes the posterior about 1 wide; an error 30 times the usual is a blow-up."""
    decoherence, limit = 0.7 * math.sqrt(size), 30 * math.sqrt(energy_variance * size)
    return Move(Kind.LANGEVIN, step_size, LANGEVIN_STEPS, 0.0, decoherence, limit)


class Record(NamedTuple):
    """What happened in a transition. With an array in each field, in several."""

    log_density: Any
    acceptance: Any
    moved: Any
    diverged: Any
    hit_limit: Any
    gradients: Any
    energy_variance: Any  # of Langevin: the mean square of a step's energy error, over the dimensions


def evaluate(density: Any, position: Vector, gradient: Vector) -> float:
    """The log density, whose gradient is written in place. `target_chain` gives this a compiled form."""
    return density(position, gradient)


@jitable
def _copy_place(target: NDArray[np.float64], source: NDArray[np.float64]) -> None:
    copy(target[POSITION], source[POSITION])
    copy(target[GRADIENT], source[GRADIENT])


@jitable
def _energy(state: State, point: NDArray[np.float64], log_density: float) -> float:
    return 0.5 * dot(state.inverse_mass, point[MOMENTUM], point[MOMENTUM]) - log_density


@jitable
def _leapfrog(density: Any, state: State, point: NDArray[np.float64], step: float) -> float:
    """Move a point by one step, and return its log density."""
    accumulate(point[MOMENTUM], 0.5 * step, point[GRADIENT])
    accumulate_product(point[POSITION], step, state.inverse_mass, point[MOMENTUM])
    log_density = evaluate(density, point[POSITION], point[GRADIENT])
    accumulate(point[MOMENTUM], 0.5 * step, point[GRADIENT])
    return log_density


@jitable
def _diverged(energy_error: float) -> bool:
    return not math.isfinite(energy_error) or energy_error > MAX_ENERGY_ERROR


@jitable
def _hmc(density: Any, state: State, move: Move, energy: float, rng: Generator) -> Record:
    point, log_density, steps = state.ends[0], 0.0, 0.0
    step = move.step_size * (1.0 + move.jitter * (2.0 * rng.random() - 1.0))
    while steps < move.steps and steps * move.step_size < move.duration and math.isfinite(log_density):
        log_density = _leapfrog(density, state, point, step)
        steps += 1.0
    error = _energy(state, point, log_density) - energy
    if _diverged(error):
        return Record(state.log_density[0], 0.0, 0.0, 1.0, 0.0, steps, 0.0)
    acceptance, moved = math.exp(min(-error, 0.0)), 0.0
    if rng.random() < acceptance:
        _copy_place(state.point, point)
        state.log_density[0], moved = log_density, 1.0
    return Record(state.log_density[0], acceptance, moved, 0.0, 0.0, steps, 0.0)


@jitable
def _turned(state: State, total: Vector, one_end: Vector, other_end: Vector) -> bool:
    return dot(state.inverse_mass, total, one_end) <= 0.0 or dot(state.inverse_mass, total, other_end) <= 0.0


@jitable
def _turned_across(state: State, total: Vector, far_end: Vector, neighbour: Vector) -> bool:
    """Whether a span turns once the neighbouring point of the next span is added to it."""
    copy(state.scratch, total)
    accumulate(state.scratch, 1.0, neighbour)
    return _turned(state, state.scratch, far_end, neighbour)


@jitable
def _join(state: State, level: int, single_points: bool) -> bool:
    """Append span `level + 1` of the stack to span `level`. Returns whether they make a U-turn."""
    old, new = state.spans[level], state.spans[level + 1]
    if not single_points and (
        _turned_across(state, old[TOTAL], old[FIRST], new[FIRST])
        or _turned_across(state, new[TOTAL], new[LAST], old[LAST])
    ):
        return True
    accumulate(old[TOTAL], 1.0, new[TOTAL])
    copy(old[LAST], new[LAST])
    return _turned(state, old[TOTAL], old[FIRST], old[LAST])


@jitable
def _log_add(a: float, b: float) -> float:
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


@jitable
def _subtree(
    density: Any, state: State, step: float, depth: int, energy: float, rng: Generator
) -> tuple[float, Record]:
    """Take 2**depth steps from one end, leaving their span at level 1 and one of them as the candidate.

    Returns their total log weight, or −∞ if they diverge or turn. The record has the candidate's log
    density, and the sum of the steps' acceptances.
    """
    point = state.ends[int(step > 0.0)]
    log_weight, chosen, accepted, level = -math.inf, 0.0, 0.0, 0
    for count in range(1, (1 << depth) + 1):
        log_density = _leapfrog(density, state, point, step)
        error = _energy(state, point, log_density) - energy
        if _diverged(error):
            return -math.inf, Record(chosen, accepted, 0.0, 1.0, 0.0, float(count), 0.0)
        accepted += math.exp(min(-error, 0.0))
        log_weight = _log_add(log_weight, -error)
        if rng.random() < math.exp(-error - log_weight):
            _copy_place(state.candidate, point)
            chosen = log_density
        level += 1
        for part in range(3):
            copy(state.spans[level, part], point[MOMENTUM])
        # Each power of two that divides the count completes a subtree of that size.
        size = 2
        while count & (size - 1) == 0:
            level -= 1
            if _join(state, level, size == 2):
                return -math.inf, Record(chosen, accepted, 0.0, 0.0, 0.0, float(count), 0.0)
            size *= 2
    return log_weight, Record(chosen, accepted, 0.0, 0.0, 0.0, float(1 << depth), 0.0)


@jitable
def _nuts(density: Any, state: State, move: Move, energy: float, rng: Generator) -> Record:
    whole = state.spans[0]
    log_weight = accepted = moved = diverged = hit_limit = steps = 0.0
    copy(whole[TOTAL], state.ends[0, MOMENTUM])
    for part in range(3):
        copy(state.ends[1, part], state.ends[0, part])
    for depth in range(min(move.steps, len(state.spans) - 1)):
        forward = int(rng.random() < 0.5)
        copy(whole[FIRST], state.ends[1 - forward, MOMENTUM])
        copy(whole[LAST], state.ends[forward, MOMENTUM])
        step = move.step_size if forward else -move.step_size
        new_weight, subtree = _subtree(density, state, step, depth, energy, rng)
        accepted, diverged, steps = accepted + subtree.acceptance, subtree.diverged, steps + subtree.gradients
        if new_weight == -math.inf:
            break
        if rng.random() < math.exp(min(new_weight - log_weight, 0.0)):
            _copy_place(state.point, state.candidate)
            state.log_density[0], moved = subtree.log_density, 1.0
        log_weight = _log_add(log_weight, new_weight)
        if _join(state, 0, depth == 0) or steps * move.step_size >= move.duration:
            break
    else:
        hit_limit = 1.0
    return Record(state.log_density[0], accepted / steps, moved, diverged, hit_limit, steps, 0.0)


@jitable
def _bend(rapidity: float, cosine: float) -> tuple[float, float, float]:
    """Of a turn: the new velocity's shares of the old one and of the unit gradient, and the kinetic gain."""
    decay = math.exp(-rapidity)
    length = max(1.0 + cosine + (1.0 - cosine) * decay * decay, 1e-300)
    towards = (1.0 - decay) * (1.0 + decay + cosine * (1.0 - decay)) / length
    return 2.0 * decay / length, towards, rapidity + math.log(0.5 * length)


@jitable
def _turn(state: State, point: NDArray[np.float64], closing: float, opening: float) -> tuple[float, float]:
    """Turn a unit velocity towards the gradient, exactly as over the distances that close a step and open
    the next. Returns the kinetic gain over each."""
    momentum, gradient, freedom = point[MOMENTUM], point[GRADIENT], len(point[MOMENTUM]) - 1.0
    slope = math.sqrt(dot(state.inverse_mass, gradient, gradient))
    if slope == 0.0:
        return 0.0, 0.0
    cosine = min(max(dot(state.inverse_mass, gradient, momentum) / slope, -1.0), 1.0)
    first = _bend(closing * slope / freedom, cosine)[2]
    kept, towards, both = _bend((closing + opening) * slope / freedom, cosine)
    blend(momentum, kept, towards / slope, gradient)
    return freedom * first, freedom * (both - first)


@jitable
def _langevin(density: Any, state: State, move: Move, noise: Vector) -> Record:
    """Refresh the direction a little, and take the steps at unit speed. Nothing is accepted or rejected.

    The recorded variance is of the first try, which alone is at the move's step.
    """
    point, direction, size = state.ends[0], state.point[MOMENTUM], len(noise)
    kept = math.exp(-move.steps * move.step_size / move.decoherence)
    blend(direction, kept, math.sqrt((1.0 - kept * kept) / size), noise)
    blend(direction, dot(state.inverse_mass, direction, direction) ** -0.5, 0.0, noise)
    step, gradients, variance = move.step_size, 0.0, move.energy_limit**2 / size
    for attempt in range(RETRIES + 1):
        _copy_place(point, state.point)
        copy(point[MOMENTUM], direction)
        log_density, squares, error, taken = state.log_density[0], 0.0, 0.0, 0
        _, opened = _turn(state, point, 0.0, 0.5 * step)
        while taken < move.steps and abs(error) < move.energy_limit:
            error, taken = log_density + opened, taken + 1
            accumulate_product(point[POSITION], step, state.inverse_mass, point[MOMENTUM])
            log_density = evaluate(density, point[POSITION], point[GRADIENT])
            closed, opened = _turn(state, point, 0.5 * step, 0.5 * step if taken < move.steps else 0.0)
            error += closed - log_density
            squares += error * error
        gradients += taken
        if abs(error) < move.energy_limit:
            _copy_place(state.point, point)
            copy(direction, point[MOMENTUM])
            state.log_density[0] = log_density
            variance = variance if attempt else squares / (taken * size)
            return Record(log_density, 1.0, 1.0, 1.0 if attempt else 0.0, 0.0, gradients, variance)
        step *= 0.5
    blend(direction, -1.0, 0.0, noise)
    return Record(state.log_density[0], 0.0, 0.0, 1.0, 0.0, gradients, variance)


@jitable
def _launch(state: State, momentum: Vector) -> float:
    """Start a trajectory at the current point. Returns its energy."""
    start = state.ends[0]
    _copy_place(start, state.point)
    copy(start[MOMENTUM], momentum)
    return _energy(state, start, state.log_density[0])


@jitable
def transition(density: Any, state: State, move: Move, momentum: Vector, rng: Generator) -> Record:
    """Move the state to the next point, in place since compiled code allocates nothing."""
    match move.kind:
        case Kind.HMC:
            return _hmc(density, state, move, _launch(state, momentum), rng)
        case Kind.NUTS:
            return _nuts(density, state, move, _launch(state, momentum), rng)
        case Kind.LANGEVIN:
            return _langevin(density, state, move, momentum)
    raise ValueError("unknown kind of transition")


def advance(
    density: Any,
    state: State,
    move: Move,
    rng: Generator,
    path: NDArray[np.float64],
    records: NDArray[np.float64],
) -> None:
    """One transition for each row of `path`, which holds its momentum before and its position after.

    With no rows, it evaluates the density at the current point, as a new chain must.
    """
    if len(path) == 0:
        state.log_density[0] = evaluate(density, state.point[POSITION], state.point[GRADIENT])
    for index in range(len(path)):
        record = transition(density, state, move, path[index], rng)
        for field in range(len(record)):
            records[index, field] = record[field]
        copy(path[index], state.point[POSITION])
