"""Effective draws a second against NumPyro, on a small network fitted to two moons."""

import time

import numpy as np
from scipy.special import expit

from benchmarks.workload import has_jax, small_moons, table
from bnnexp.numerics.mcmc.diagnostics import ess
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import run_chain
from bnnexp.numerics.target import outputs_of

CHAINS, WARMUP, DRAWS = 2, 500, 1500
SAMPLERS = {
    "bnnexp NUTS": Sampler("nuts", WARMUP, DRAWS),
    "bnnexp HMC, 100 jittered steps": Sampler("hmc", WARMUP, DRAWS, jitter=0.5),
}


def report() -> str:
    work, test_x, source = small_moons((2, 8, 8, 1))
    run_chain(work.target, Sampler("nuts", 0, 1), 0)  # compiles
    results = {}
    for name, sampler in SAMPLERS.items():
        began = time.process_time()
        traces = [run_chain(work.target, sampler, k, start=work.start) for k in range(CHAINS)]
        gradients = sum(trace.statistics.gradients for trace in traces)
        results[name] = np.stack([trace.draws for trace in traces]), gradients, time.process_time() - began
    if has_jax():
        from benchmarks import jax_peers

        form, _ = jax_peers.fastest_blackjax(work)
        results["NumPyro NUTS"] = jax_peers.numpyro_chains(work, form, WARMUP, DRAWS, CHAINS)
    rows = []
    for name, (draws, gradients, seconds) in results.items():
        size = ess(expit(outputs_of(work.model.network, draws, test_x))).min()
        rows.append([name, f"{gradients:,}", f"{seconds:.1f}", f"{size:,.0f}", f"{size / seconds:,.0f}"])
    header = ["", "gradients", "seconds", "smallest ESS", "effective draws a second"]
    note = (
        f"A ReLU network of sizes 2, 8, 8, 1 on {source}; {CHAINS} chains of {DRAWS:,} draws after {WARMUP} "
        f"of warm-up, which is timed too. The ESS is the least over {len(test_x)} predicted probabilities."
    )
    return f"### Effective draws a second\n\n{table(header, rows)}\n\n{note}"
