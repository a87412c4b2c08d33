"""BlackJAX and NumPyro on a workload, each run as one jitted call in single precision."""

import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.hmc import hmc as numpyro_kernels

from benchmarks.workload import STEP_SIZE, STEPS, Job, Workload, fastest
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import new_chain
from bnnexp.numerics.mcmc.transitions import GRADIENT
from bnnexp.numerics.model.likelihood import LOG_NOISE_MEAN, LOG_NOISE_SD, Bernoulli, Categorical

TRANSITIONS = 5


class Form(NamedTuple):
    """A way to write the network. XLA's speed differs between them."""

    units_by_rows: bool
    flat: bool  # one parameter vector, or a list of layers

    def __str__(self) -> str:
        layout = "units by rows" if self.units_by_rows else "rows by units"
        return f"{layout}, {'flat' if self.flat else 'layered'}"


FORMS = [Form(True, True), Form(True, False), Form(False, True)]


def _layers(work: Workload, flat: Any) -> list[Any]:
    """Each layer's weights and biases, and then any log noise."""
    layers = []
    for inputs, outputs in pairwise(work.sizes):
        weights, bias, flat = jnp.split(flat, [outputs * inputs, outputs * (inputs + 1)])
        layers.append((weights.reshape(outputs, inputs), bias))
    return [*layers, flat[0]] if work.likelihood.size else layers


def density(work: Workload, form: Form) -> tuple[Callable[[Any], Any], Any]:
    """The log density in one form, and the workload's starting point in that form."""
    x = jnp.asarray(work.x.T.copy() if form.units_by_rows else work.x)

    def log_prob(position: Any) -> Any:
        h, parts = x, _layers(work, position) if form.flat else position
        for k, (weights, bias) in enumerate(parts[: len(work.sizes) - 1]):
            h = jax.nn.relu(h) if k else h
            h = weights @ h + bias[:, None] if form.units_by_rows else h @ weights.T + bias
        squares = sum(jnp.square(leaf).sum() for leaf in jax.tree.leaves(position))
        if work.likelihood == Bernoulli():
            return (work.y * h.ravel() - jax.nn.softplus(h.ravel())).sum() - 0.5 * squares
        if isinstance(work.likelihood, Categorical):
            labels = jax.nn.one_hot(work.y, work.likelihood.classes, axis=0 if form.units_by_rows else 1)
            return (labels * jax.nn.log_softmax(h, axis=0 if form.units_by_rows else 1)).sum() - 0.5 * squares
        log_noise = parts[-1]
        squares += ((log_noise - LOG_NOISE_MEAN) / LOG_NOISE_SD) ** 2 - log_noise**2
        misfit = jnp.square(work.y - h.ravel()).sum() * jnp.exp(-2 * log_noise)
        return -0.5 * (misfit + squares) - len(work.y) * log_noise

    return log_prob, jnp.asarray(work.start) if form.flat else jax.jit(lambda: _layers(work, work.start))()


def _check_same_posterior(work: Workload, form: Form) -> None:
    log_prob, start = density(work, form)
    theirs = np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(jax.jit(jax.grad(log_prob))(start))])
    ours = new_chain(work.target, Sampler("hmc", 0, 1), 0, work.start).state.point[GRADIENT]
    np.testing.assert_allclose(theirs, ours, rtol=1e-3, atol=1e-3)


def blackjax_job(work: Workload, form: Form) -> Job:
    log_prob, start = density(work, form)
    sampler = blackjax.hmc(log_prob, STEP_SIZE, jnp.ones(work.model.size), STEPS)

    transitions = TRANSITIONS if work.operations < 10**8 else 1

    @jax.jit
    def run(position: Any, keys: Any) -> Any:
        return jax.lax.scan(
            lambda state, key: (sampler.step(key, state)[0], None), sampler.init(position), keys
        )

    keys = jax.random.split(jax.random.key(0), transitions)

    def job() -> int:
        jax.block_until_ready(run(start, keys))
        return transitions * STEPS + 1

    return job


def fastest_blackjax(work: Workload) -> tuple[Form, Job]:
    jobs = {form: blackjax_job(work, form) for form in FORMS}
    seconds = fastest(jobs, rounds=3)
    form = min(FORMS, key=seconds.__getitem__)
    _check_same_posterior(work, form)
    return form, jobs[form]


def _numpyro_run(work: Workload, form: Form, warmup: int, draws: int, **options: Any) -> Callable[[int], Any]:
    """seed -> every transition's position and number of gradients. It is compiled before it is returned."""
    log_prob, start = density(work, form)
    initialise, step = numpyro_kernels(potential_fn=lambda position: -log_prob(position), algo="NUTS")

    def transition(state: Any, _: None) -> Any:
        state = step(state)
        flat = jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(state.z)])
        return state, (flat, state.num_steps)

    def run(seed: int) -> Any:
        state = initialise(start, warmup, rng_key=jax.random.key(seed), **options)
        return jax.lax.scan(transition, state, length=warmup + draws)[1]

    compiled = jax.jit(run).lower(0).compile()
    return lambda seed: [np.asarray(result) for result in compiled(seed)]


def numpyro_job(work: Workload, form: Form) -> Job:
    run = _numpyro_run(work, form, 0, TRANSITIONS, step_size=STEP_SIZE, max_tree_depth=7)
    return lambda: run(0)[1].sum()


def numpyro_chains(
    work: Workload, form: Form, warmup: int, draws: int, chains: int
) -> tuple[Any, int, float]:
    """Draws (chains, draws, weights), gradients and CPU seconds of NUTS with NumPyro's defaults."""
    run = _numpyro_run(work, form, warmup, draws)
    began = time.process_time()
    positions, gradients = zip(*map(run, range(chains)), strict=True)
    seconds = time.process_time() - began
    return np.stack(positions)[:, warmup:], int(np.sum(gradients)), seconds
