"""Point masses, which Adam takes to modes of the posterior. Their "ELBO" is the log joint density."""

import math

import torch
from torch import Tensor

from bnnexp.numerics.adam import Adam
from bnnexp.numerics.model import Model
from bnnexp.numerics.target.autograd import as_tensor
from bnnexp.numerics.variational.batches import Batches
from bnnexp.numerics.variational.schedule import Schedule


class PointMasses:
    noise_size = 0

    def __init__(self, model: Model, schedule: Schedule, means: Tensor) -> None:
        self.prior_mean, self.prior_sd = (as_tensor(array, means.device) for array in model.prior_moments())
        self.precision = self.prior_sd**-2
        self.adam = Adam([means], schedule.amsgrad, schedule.beta2)
        self.parameters = self.adam.parameters

    def scales(self) -> Tensor:
        return torch.zeros_like(self.parameters[0])

    def kl(self) -> Tensor:
        """The prior's negative log density, which stands in the KL's place: (fits,)."""
        squares = (self.parameters[0] - self.prior_mean).square() * self.precision
        return ((squares + math.log(2 * math.pi)) / 2 + self.prior_sd.log()).sum(1)

    def draw(self, noise: Tensor) -> Tensor:
        return self.parameters[0][:, None].repeat(1, noise.shape[1], 1)

    def step(self, batches: Batches, rate: float) -> Tensor:
        """One step on the next minibatch. Returns its log-likelihood, (fits, 1)."""
        [mean] = self.parameters
        values, scores, rows = batches.sampled_terms(mean[:, None])
        gradient = (mean - self.prior_mean).mul_(self.precision).sub_(scores[:, 0], alpha=batches.rows / rows)
        self.adam.step([gradient], rate)
        return values

    def keep(self, members: Tensor) -> None:
        self.adam.keep(members)
