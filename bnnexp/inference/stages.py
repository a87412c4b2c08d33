"""Chains as units of work, which go on in stages until they have mixed.

After each stage their pooled draws say whether another is needed. Where they will not mix, `pooling` takes
over. The units of a stage that is not needed return at once. No chain's own work depends on the others, so
a run with more chains finds these in the cache, unless the network is so large that they share its memory.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

from bnnexp.inference import chains, pooling
from bnnexp.inference.convergence import Mixing
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.reduction import ChainReduction, predictions_of_halves, stacked_reductions
from bnnexp.inference.settings import Sampling
from bnnexp.numerics.mcmc.adaptation import warm_up
from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.diagnostics import MAX_RHAT, MIN_DRAWS
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import in_weights, new_chain
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.runner.unit import Arrays, Unit

STAGES = 7
FIRST_SHARE = 1 / 6  # of the budget, for the first stage
GROWTH = 1.5  # of a chain's gradients in each later stage, but the last takes all that are left
# An ESS is estimated well only from several times as many draws.
DRAWS_PER_ESS = 4
LEAST_DRAWS = 40  # which a chain takes even past its budget
# For the estimate of a run's time: a trajectory's steps, and each stage's work as a share of the first's.
USUAL_STEPS, USUAL_SHARES = 64, {0: 1.0, 1: 0.5}


@dataclass(frozen=True, eq=False)
class Stage:
    """One chain's part in a stage or a wave, or with `index` 0 the review of them all."""

    target: Target
    sampling: Sampling
    sampler: Sampler
    seed: int
    index: int = 0
    number: int = 0

    def chain(self, checkpoint: Arrays | None) -> Chain:
        chain = new_chain(self.target, self.sampler, seed_from(self.seed, self.index))
        if self.target.model.network.large:
            chain.observer = ChainReduction(self.target.model, self.sampling.watched, self.sampling.regions)
        if checkpoint:
            chain.resume(checkpoint)
        return chain

    def alone(self) -> "Stage":
        """With no trace of how many other chains there are."""
        return replace(self, sampling=replace(self.sampling, chains=1))


def first_stage(job: Stage) -> dict[str, Any]:
    chain = job.chain(None)
    warm_up(chain)
    least = min(LEAST_DRAWS, chain.sampler.draws)
    if job.sampling.ess:
        least = max(MIN_DRAWS, math.ceil(LEAST_DRAWS / chain.sampler.thin))
    chain.draw(least)
    chain.draw(max(0, chain.sampler.draws - least), FIRST_SHARE * job.sampling.gradients)
    return chain.checkpoint()


def _go_on(params: tuple[Stage, Arrays]) -> dict[str, Any]:
    job, checkpoint = params
    chain, budget = job.chain(checkpoint), job.sampling.gradients
    growth = GROWTH
    # Otherwise the last stage may take most of the budget, which is hours for these.
    if job.target.model.network.large or job.sampling.floors:
        growth = max(growth, (budget / chain.gradients) ** (1 / (STAGES - job.number)))
    chain.draw_until(budget if job.number == STAGES - 1 else min(growth * chain.gradients, budget))
    return chain.checkpoint()


def next_stage(job: Stage, review: Arrays, checkpoint: Arrays) -> Arrays | Unit:
    return Unit(_go_on, (job, checkpoint), "") if "more" in review else {}


def _halves_agree(sampling: Sampling, posterior: Posterior) -> bool:
    if not (sampling.regions and sampling.floors):
        return True
    first, second = predictions_of_halves(posterior, sampling.regions)
    return all(floor.is_met(first[floor.region], second[floor.region]) for floor in sampling.floors)


def _stopped(sampling: Sampling, posterior: Posterior, found: Mixing) -> str:
    """Why the chains stop here, or nothing if they go on."""
    spent = posterior.arrays["gradients"]
    if not sampling.ess:
        return "draws"
    if found.ess >= sampling.ess and _halves_agree(sampling, posterior):
        return "ess"
    if spent.min() >= sampling.gradients:
        return "budget"
    # At best, R-hat² − 1 falls in proportion to the chains' length.
    hopeless = (found.rhat**2 - 1) * spent.mean() / sampling.gradients > MAX_RHAT**2 - 1
    return "unmixed" if hopeless else ""


def review_stage(job: Stage, *results: Arrays) -> dict[str, Any]:
    """The posterior of a stage's checkpoints, or else `more` if they are to go on.

    After the first stage, the results start with the review of the stage before.
    """
    if job.number and "more" not in results[0]:
        return results[0]
    model, sampling = job.target.model, job.sampling
    wanted = DRAWS_PER_ESS * sampling.ess // sampling.chains
    count = max(LEAST_DRAWS, wanted) if sampling.ess and not sampling.floors else job.sampler.draws
    checkpoints = results[-sampling.chains :]
    arrays = chains.stacked([in_weights(model, job.chain(own).trace(count)) for own in checkpoints])
    arrays |= stacked_reductions(checkpoints, count)
    posterior = chains.diagnosed(model, arrays, sampling.watched)
    found = Mixing(posterior.diagnostics["rhat"], posterior.diagnostics["ess"])
    if not (stopped := _stopped(sampling, posterior, found)):
        return {"more": True}
    reason = chains.reference_reason(found, arrays, stopped)
    diagnostics = {"reference": "none" if reason else "mixed", "stopped": stopped, **posterior.diagnostics}
    return Posterior(model, arrays, diagnostics, reason).saved()


def _needs_pooling(long: Posterior) -> bool:
    return bool(long.reason) and long.diagnostics["stopped"] != "ess"


def _short_chains(params: tuple[Stage, float, list[int]]) -> Arrays:
    job, share, seeds = params
    gradients = int(job.sampling.gradients * share)
    return pooling.run_short_chains(
        job.target, pooling.short_sampler(job.sampler, gradients), gradients, seeds
    )


def short_chains(job: Stage, review: Arrays) -> Arrays | Unit:
    """The first wave follows the long chains' review, and each later one that of the wave before."""
    if not ("more" in review if job.number else _needs_pooling(Posterior.load(job.target.model, review))):
        return {}
    numbers = range(sum(pooling.WAVES[: job.number]), sum(pooling.WAVES[: job.number + 1]))
    seeds = [seed_from(job.seed, job.index, "short", n) for n in numbers]
    return Unit(_short_chains, (job, pooling.BUDGET_SHARE, seeds), "")


def shorter_chains(job: Stage, reference: Arrays) -> Arrays | Unit:
    """If the reference is made of short chains, half as many more that are half as long."""
    if not (count := len(reference["draws"]) // job.sampling.chains // 2):
        return {}
    seeds = [seed_from(job.seed, job.index, "shorter", n) for n in range(count)]
    return Unit(_short_chains, (job.alone(), pooling.BUDGET_SHARE / 2, seeds), "")


def review_wave(job: Stage, review: Arrays, *groups: Arrays) -> dict[str, Any]:
    """The posterior so far, or that of all short chains. The counts are of every chain that ran."""
    if not groups[0]:
        return review
    before, parts = Posterior.load(job.target.model, review), (review, *groups) if job.number else groups
    arrays = chains.joined(parts)
    short, near = pooling.pooled(before.model, arrays, job.sampling.watched)
    counts = {
        name: before.diagnostics[name] + sum(int(group[name].sum()) for group in groups)
        for name in chains.COUNTS
    }
    saved = replace(short, diagnostics={**before.diagnostics, **short.diagnostics, **counts}).saved()
    return saved | {"more": True} if near and job.number < len(pooling.WAVES) - 1 else saved


def _short_gradients(sampling: Sampling) -> float:
    """The most that one short chain takes."""
    return sampling.gradients * pooling.BUDGET_SHARE * (1 + sum(pooling.LANGEVIN_SHARES))


def staged(target: Target, sampling: Sampling, sampler: Sampler, seed: int) -> Unit:
    """Each unit's `seconds` is the most that it adds, if nothing converges."""
    job, indices = Stage(target, sampling, sampler, seed), range(sampling.chains)
    draws = LEAST_DRAWS if sampling.ess else sampling.draws
    least = sampler.langevin_start + (2 * sampler.warmup + draws) * 2**sampler.max_depth
    usual = sampler.langevin_start + (sampler.warmup + sampling.draws) * min(
        USUAL_STEPS, 2**sampler.max_depth
    )

    def unit(
        function: Any, label: str, gradients: float, *needs: Unit, index: int = 0, stage: int = 0
    ) -> Unit:
        seconds, memory = chains.cost(target, gradients, sampling.chains * max(sampler.draws, 1000))
        own, waits = replace(job, index=index, number=stage), bool(needs and sampling.ess)
        own = own if function in (review_stage, review_wave) else own.alone()
        likely = chains.cost(target, min(gradients, usual * USUAL_SHARES.get(stage, 0)), 0)[0]
        usual_seconds = likely if function in (first_stage, next_stage) else 0.0
        label = f"{label} {target.label}"
        return Unit(
            function, own, label, seconds + 0.1, memory, needs, conditional=waits, usual=usual_seconds
        )

    first = max(min(least, usual), FIRST_SHARE * sampling.gradients) if sampling.ess else least
    long = [unit(first_stage, f"chain {n} stage=0", first, index=n) for n in indices]
    review = unit(review_stage, "review stage=0", 0, *long)
    if not sampling.ess:
        return review
    later = max(0, sampling.gradients - first) / (STAGES - 1)
    for stage in range(1, STAGES):
        long = [
            unit(next_stage, f"chain {n} stage={stage}", later, review, long[n], index=n, stage=stage)
            for n in indices
        ]
        review = unit(review_stage, f"review stage={stage}", 0, review, *long, stage=stage)
    for wave, count in enumerate(pooling.WAVES if sampling.pooling else ()):
        gradients = count * _short_gradients(sampling)
        groups = [
            unit(short_chains, f"short chains {n} wave={wave}", gradients, review, index=n, stage=wave)
            for n in indices
        ]
        review = unit(review_wave, f"review wave={wave}", 0, review, *groups, stage=wave)
    return review


def length_check(reference: Unit) -> tuple[Unit, ...]:
    """The units of `shorter_chains` for a unit of `staged`. Short chains cannot show their own bias."""
    job: Stage = reference.params
    if not (job.sampling.ess and job.sampling.pooling):
        return ()
    cost = chains.cost(job.target, sum(pooling.WAVES) * _short_gradients(job.sampling) / 4, 1000)
    return tuple(
        Unit(
            shorter_chains,
            replace(job, index=n),
            f"shorter chains {n} {job.target.label}",
            *cost,
            (reference,),
            conditional=True,
        )
        for n in range(job.sampling.chains)
    )
