"""One chain: what it is asked for, and how it is sampled."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.mcmc.chain import Chain
from bnnexp.numerics.mcmc.settings import Sampler, Trace
from bnnexp.numerics.mcmc.target_chain import new_chain, run_chain
from bnnexp.numerics.mcmc.transitions import Move
from bnnexp.numerics.model import perceptron_of
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target

# Of a trajectory, in the prior's standard deviations. In most directions the posterior is the prior, where a
# length t leaves products of weights correlated by cos² t; this one decorrelates them most for its cost.
LENGTH = 1.1
# In tuning, a divergence counts as so many further rejections, which keeps divergences rare.
DIVERGENCE_COST = 20.0


@dataclass(frozen=True, eq=False)
class ChainJob:
    protocol: str = field(compare=False)  # a label: two protocols of one family may share a chain
    family: str
    prior: Literal["fan_in", "unit"]
    target: Target
    probes: NDArray[np.floating]  # rows at which predictions are watched for mixing
    sampler: Sampler  # outside the paper's family, `steps` is the most that a trajectory takes
    seed: int  # of the run
    repeat: int
    backend: str = ""  # the version of the package that samples it, if that is not this one

    @property
    def depth(self) -> int:
        return perceptron_of(self.target.model).depth

    @property
    def width(self) -> int:
        return perceptron_of(self.target.model).sizes[1]

    @property
    def slope(self) -> float:
        return perceptron_of(self.target.model).slope

    def seed_for(self, purpose: str) -> int:
        setting = self.family, self.prior, self.depth, self.slope, self.repeat
        # Two protocols of this family differ in width alone, and must not share their random numbers.
        widths = [self.width] if self.family == "full_size" else []
        return seed_from(purpose, self.seed, *setting, *widths)


def _tune(chain: Chain, length: float) -> None:
    """Tune the step by Robbins and Monro's rule, on trajectories that keep their length as it changes.

    A ReLU network's energy error grows with every kink that a trajectory crosses, so short ones mislead.
    """
    sampler = chain.sampler

    def move(log_step: float) -> Move:
        step = math.exp(log_step)
        return chain.move._replace(step_size=step, steps=min(math.ceil(length / step), sampler.steps))

    log_steps = [math.log(length / 30)]
    for index in range(sampler.warmup):
        _, record = chain.step(move(log_steps[-1]))
        excess = record.acceptance[0] - sampler.target_acceptance - DIVERGENCE_COST * record.diverged[0]
        log_steps.append(log_steps[-1] + max(excess / math.sqrt(index + 1), -math.log(2)))
    chain.move = move(float(np.mean(log_steps[sampler.warmup // 2 :])))


def sample(job: ChainJob) -> Trace:
    target, sampler = job.target, job.sampler
    arguments = target, sampler, job.seed_for("sampling")
    if job.family == "paper" or sampler.method == "nuts":
        return run_chain(*arguments)
    chain = new_chain(*arguments)
    _tune(chain, LENGTH * math.sqrt(target.temperature))
    chain.draw(sampler.draws)
    return chain.trace()
