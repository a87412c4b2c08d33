"""What is fitted, and for how long."""

from dataclasses import dataclass
from typing import Literal

from bnnexp.numerics.adam import cosine_decay

Covariance = Literal["point", "meanfield", "low_rank", "layerwise", "full"]


@dataclass(frozen=True)
class Family:
    """`layerwise` has full covariance within each layer and none between layers; a `point` has none."""

    covariance: Covariance
    softplus: bool = True  # Adam's Cholesky diagonal is softplus(ρ) + 1e-6; otherwise it is ρ, of either sign


@dataclass(frozen=True)
class Schedule:
    """The loss is the negative ELBO over the number of rows. The trace and stopping look once an epoch."""

    epochs: int  # on the ELBO, at most
    rate: float = 1e-3  # Adam's; for `full`, the share of the natural gradient that the means take
    decays: bool = False  # whether the rate falls to nothing along a cosine
    batch: int | None = None  # rows a step; None takes them all
    passes: int = 1  # over the data in an epoch
    samples: int = 1  # of the weights, a step; `full` takes an even number, and `point` one
    patience: int | None = None  # a fit stops after this many epochs without a new best training ELBO
    mean_epochs: int = 0  # beforehand, on the likelihood of the means alone, with an Adam of their own
    amsgrad: bool = False
    beta2: float = 0.999

    def rate_at(self, epoch: int) -> float:
        return cosine_decay(self.rate, epoch / self.epochs) if self.decays else self.rate
