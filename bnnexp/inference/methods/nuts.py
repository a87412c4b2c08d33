"""The reference: chains of NUTS, each a unit of its own, which go on in stages until they have mixed."""

import math
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from bnnexp.inference.convergence import chain_fault, mixing, monitored
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.settings import Effort, Sampling
from bnnexp.numerics.mcmc.adaptation import warm_up
from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.network import in_weights, new_chain
from bnnexp.numerics.mcmc.settings import Sampler, Statistics, Trace
from bnnexp.numerics.model import Problem
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Arrays, Unit, computed_here

# The ESS that a chain runs to in each stage, as a multiple of its share: chains that each have their share
# can fall short together.
STAGES = (1.0, 2.0, math.inf)
LEAST_DRAWS = 40  # which a chain takes even past its budget
MOST_KEPT = 1000  # of a fixed number of draws; more are thinned
COUNTS = ("gradients", "transitions", "divergences", "depth_limit_hits")


@dataclass(frozen=True, eq=False)
class ChainJob:
    problem: Problem
    sampling: Sampling
    seed: int
    index: int = 0
    stage: int = 0

    @property
    def sampler(self) -> Sampler:
        thin = 1 if self.sampling.ess else math.ceil(self.sampling.draws / MOST_KEPT)
        return Sampler("nuts", self.sampling.warmup, self.sampling.draws // thin, thin)

    def chain(self, checkpoint: Arrays | None) -> Chain:
        problem = self.problem
        chain = new_chain(problem.model, problem.x, problem.y, self.sampler, seed_from(self.seed, self.index))
        if checkpoint:
            chain.resume(checkpoint)
        return chain


def _finished(job: ChainJob, pooled: Arrays | None) -> bool:
    return pooled is not None and Posterior.load(job.problem.model, pooled).diagnostics["stopped"] != "stage"


def run_stage(
    job: ChainJob, pooled: Arrays | None = None, checkpoint: Arrays | None = None
) -> dict[str, Any]:
    """One chain through one stage: its checkpoint, or nothing if the stage before was the last."""
    if _finished(job, pooled):
        return {}
    model, sampling, chain = job.problem.model, job.sampling, job.chain(checkpoint)
    if checkpoint is None:
        warm_up(chain)
        chain.draw(min(LEAST_DRAWS, chain.sampler.draws))

    def enough(trace: Trace) -> bool:
        if not sampling.ess:
            return True
        values = monitored(model, model.weights(trace.draws), trace.log_density, sampling.watched)
        return mixing(values[None]).ess >= STAGES[job.stage] * sampling.ess / sampling.chains

    chain.draw_until(enough, sampling.gradients)
    return chain.checkpoint()


def chain_statistics(posterior: Posterior) -> list[Statistics]:
    return list(map(Statistics, *(posterior.arrays[field.name].tolist() for field in fields(Statistics))))


def advice(posterior: Posterior) -> str:
    """Names the key that stopped the chains."""
    key = {"budget": "gradients"}.get(stopped := posterior.diagnostics["stopped"], stopped)
    # A nearly noise-free target makes a posterior too narrow for any likely budget.
    if key == "gradients" and posterior.model.likelihood == "gaussian":
        return "raise gradients, or fix a larger noise"
    return f"raise {key}"


def pool_chains(job: ChainJob, *results: Arrays) -> dict[str, Any]:
    """The posterior of the chains' checkpoints, which follow the stage before's posterior if there is one."""
    if job.stage and _finished(job, results[0]):
        return results[0]
    model, sampling = job.problem.model, job.sampling
    traces = [in_weights(model, job.chain(saved).trace()) for saved in results[-sampling.chains :]]
    traces = [trace.thinned(min(len(other.draws) for other in traces)) for trace in traces]
    ran = [asdict(trace.statistics) for trace in traces]
    arrays = {name: np.stack([getattr(trace, name) for trace in traces]) for name in ("draws", "log_density")}
    found = mixing(monitored(model, arrays["draws"], arrays["log_density"], sampling.watched))
    arrays |= {name: np.array([chain[name] for chain in ran]) for name in ran[0]}
    if not sampling.ess:
        stopped = "draws"
    elif found.ess >= sampling.ess:
        stopped = "ess"
    else:
        stopped = "budget" if (arrays["gradients"] >= sampling.gradients).all() else "stage"
    diagnostics = {
        "stopped": stopped,
        **found._asdict(),
        **{name: int(arrays[name].sum()) for name in COUNTS},
    }
    diagnostics["stuck_chains"] = sum(trace.statistics.stuck for trace in traces)
    posterior = Posterior(model, arrays, diagnostics)
    if fault := chain_fault(found, chain_statistics(posterior), advice(posterior)):
        posterior = replace(posterior, reason=f"the reference did not converge ({fault})")
    return posterior.saved()


def staged(problem: Problem, sampling: Sampling, seed: int) -> Unit:
    job, model = ChainJob(problem, sampling, seed), problem.model
    gradients = min(sampling.gradients, (sampling.warmup + sampling.draws) * 2**job.sampler.max_depth)
    seconds = gradients * (1e-6 + 1.3e-10 * model.architecture.size * problem.rows)
    memory = 4 * problem.x.nbytes + 24 * job.sampler.draws * model.architecture.size
    where = f"depth={model.architecture.depth}"
    earlier: list[tuple[Unit, ...]] = [()] * sampling.chains
    for stage in range(len(STAGES) if sampling.ess else 1):
        chains = [
            Unit(
                run_stage,
                replace(job, index=n, stage=stage),
                f"chain {n} {where} stage={stage}",
                0.1 if stage else seconds,
                memory,
                needs,
            )
            for n, needs in enumerate(earlier)
        ]
        needs = (*earlier[0][:1], *chains)
        pooled = Unit(
            pool_chains,
            replace(job, stage=stage),
            f"reference {where} stage={stage}",
            0.3,
            sampling.chains * memory,
            needs,
        )
        earlier = [(pooled, chain) for chain in chains]
    return pooled


def unit(problem: Problem, effort: Effort, seed: int) -> Unit:
    return staged(problem, effort.sampling, seed)


def fit(problem: Problem, effort: Effort, seed: int) -> Posterior:
    return Posterior.load(problem.model, computed_here()(unit(problem, effort, seed)))
