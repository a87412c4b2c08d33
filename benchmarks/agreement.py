"""The built-in HMC against hamiltorch on one posterior, with the same settings."""

import dataclasses
from importlib.util import find_spec

import numpy as np
from scipy.special import expit

from benchmarks.workload import small_moons, table
from bnnexp.numerics.mcmc.diagnostics import ess
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import run_chain
from bnnexp.numerics.target import outputs_of

HAMILTORCH = Sampler("hamiltorch", warmup=100, draws=600, steps=20)
TITLE = "### Agreement with hamiltorch"


def report() -> str:
    if not find_spec("hamiltorch"):
        return f"{TITLE}\n\nhamiltorch is not installed."
    work, test_x, source = small_moons((2, 4, 1))
    built_in = dataclasses.replace(HAMILTORCH, method="hmc")
    samplers = {
        "bnnexp HMC, 100 times as long": dataclasses.replace(built_in, draws=6000, thin=10),
        "bnnexp HMC": built_in,
        "hamiltorch": HAMILTORCH,
    }
    rows, reference = [], None
    for seed, (name, sampler) in enumerate(samplers.items()):
        trace = run_chain(work.target, sampler, seed)
        p = expit(outputs_of(work.model.network, trace.draws, test_x)[..., 0].astype(np.float64))
        sizes, statistics = ess(p[None]), trace.statistics
        row = [name, f"{statistics.step_size:.3f}", f"{statistics.acceptance:.2f}", f"{sizes.min():,.0f}"]
        if reference is None:
            reference, distances = (p.mean(axis=0), p.std(axis=0), sizes), ["", "", ""]
        else:
            mean, sd, reference_sizes = reference
            gap, error = np.abs(p.mean(axis=0) - mean), sd * np.sqrt(1 / sizes + 1 / reference_sizes)
            distances = [
                f"{gap.max():.4f}",
                f"{(gap / error).max():.1f}",
                f"{np.mean(p.std(axis=0) / sd):.2f}",
            ]
        rows.append(row + distances)
    header = ["", "step size", "acceptance", "smallest ESS", "largest gap", "in standard errors", "sd ratio"]
    note = (
        f"A ReLU network of sizes 2, 4, 1 on {source}; {HAMILTORCH.draws:,} draws of {HAMILTORCH.steps} "
        f"steps. Gaps are between {len(test_x)} mean predicted probabilities and the long chain's."
    )
    return f"{TITLE}\n\n{table(header, rows)}\n\n{note}"
