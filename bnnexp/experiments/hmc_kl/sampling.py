"""One chain: what it is asked for, and how it is sampled."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.mcmc.settings import Sampler, Trace
from bnnexp.numerics.mcmc.target_chain import run_chain
from bnnexp.numerics.model import perceptron_of
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target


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


def sample(job: ChainJob) -> Trace:
    return run_chain(job.target, job.sampler, job.seed_for("sampling"))
