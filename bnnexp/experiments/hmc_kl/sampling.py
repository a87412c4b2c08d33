"""One chain: what it is asked for, and how it is sampled."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.mcmc.settings import Sampler, Trace
from bnnexp.numerics.mcmc.target_chain import run_chain
from bnnexp.numerics.model import perceptron_of
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target

PRIOR: Final = "unit"  # each weight's variance, before `prior_scale`


@dataclass(frozen=True, eq=False)
class ChainJob:
    protocol: str
    target: Target
    probes: NDArray[np.floating]  # rows at which predictions are watched for mixing
    sampler: Sampler  # under full_size, `steps` is the most that a trajectory takes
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
        setting = self.protocol, PRIOR, self.depth, self.slope, self.repeat
        widths = [self.width] if self.protocol == "full_size" else []
        return seed_from(purpose, self.seed, *setting, *widths)


def sample(job: ChainJob) -> Trace:
    return run_chain(job.target, job.sampler, job.seed_for("sampling"))
