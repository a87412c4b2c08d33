"""Langevin's bias against exact chains, as its step shrinks."""

from dataclasses import replace

import numpy as np

from benchmarks.workload import small_moons, table
from bnnexp.inference.distances import TOLERANCES, distances
from bnnexp.inference.methods.langevin import sampler_for
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import run_chain

CHAINS, GRADIENTS = 8, 200_000
EXACT = Sampler("nuts", 200, 1000, prior_mass=True)


def report() -> str:
    work, test_x, source = small_moons((2, 8, 8, 1))
    samplers = {"NUTS": EXACT, "NUTS, other seeds": EXACT}
    for variance in (1e-1, 1e-2, 1e-3, 1e-4):
        samplers[f"Langevin, {variance:g}"] = replace(sampler_for(GRADIENTS), energy_variance=variance)
    rows, reference = [], None
    for index, (name, sampler) in enumerate(samplers.items()):
        traces = [run_chain(work.target, sampler, CHAINS * index + n) for n in range(CHAINS)]
        posterior = Posterior(work.model, {"draws": np.stack([trace.draws for trace in traces])})
        found, spread = predict(posterior, test_x), posterior.outputs(test_x).std(axis=0).mean()
        reference = reference or (found, spread)
        step = np.mean([trace.statistics.step_size for trace in traces])
        apart = distances(found, reference[0])
        figures = step, *(apart[f"{name}_distance"] for name in TOLERANCES), spread / reference[1]
        rows.append([name, *(f"{figure:.3f}" for figure in figures)])
    header = [
        "sampler, energy variance",
        "step",
        "prediction distance",
        "spread distance",
        "logit sd ratio",
    ]
    note = (
        f"A ReLU network of sizes 2, 8, 8, 1 on {source}, against the first row. Each has {CHAINS} chains, "
        f"Langevin's of {GRADIENTS:,} gradients."
    )
    return f"### Langevin's bias\n\n{table(header, rows[1:])}\n\n{note}"
