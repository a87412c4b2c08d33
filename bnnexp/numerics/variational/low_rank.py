"""Gaussians whose covariance is a diagonal plus a matrix of low rank, which Adam fits."""

import math

import torch
from torch import Tensor

from bnnexp.numerics.adam import Adam
from bnnexp.numerics.model import Model
from bnnexp.numerics.target.autograd import as_tensor
from bnnexp.numerics.variational.batches import Batches
from bnnexp.numerics.variational.schedule import Schedule


class LowRankGaussians:
    """A batch of Gaussians z = mean + d (ε + U η), with ε and η standard normal.

    U (fits, size, rank) is in units of d, so that one rate suits narrow and wide coordinates alike.
    """

    def __init__(self, model: Model, schedule: Schedule, means: Tensor, scales: Tensor) -> None:
        """`scales` (fits, size, 1 + rank) hold d, and then U."""
        self.prior_mean, self.prior_sd = (as_tensor(array, means.device) for array in model.prior_moments())
        self.precision, self.widths = self.prior_sd**-2, [scales.shape[1], scales.shape[2] - 1]
        self.noise_size, self.identity = sum(self.widths), torch.eye(self.widths[1], device=means.device)
        parameters = [means, scales[..., 0].log().contiguous(), scales[..., 1:].contiguous()]
        self.adam = Adam(parameters, schedule.amsgrad, schedule.beta2)
        self.parameters = self.adam.parameters

    def scales(self) -> Tensor:
        return torch.cat([self.parameters[1].exp()[..., None], self.parameters[2]], 2)

    def kl(self) -> Tensor:
        """KL(q ‖ prior) in nats, (fits,). det(I + UUᵀ) = det(I + UᵀU), which is small."""
        mean, log_d, u = self.parameters
        squares = (mean - self.prior_mean).square() + (2 * log_d).exp() * (1 + u.square().sum(2))
        diagonal = (squares * self.precision - 1) / 2 + self.prior_sd.log() - log_d
        return diagonal.sum(1) - torch.linalg.slogdet(self.identity + u.mT @ u)[1] / 2

    def draw(self, noise: Tensor) -> Tensor:
        """(fits, samples, size + rank) -> (fits, samples, size)."""
        mean, log_d, u = self.parameters
        own, shared = noise.split(self.widths, 2)
        return torch.addcmul(mean[:, None], log_d.exp()[:, None], torch.baddbmm(own, shared, u.mT))

    def gradients(self, noise: Tensor, z: Tensor, scores: Tensor) -> list[Tensor]:
        """Of KL − Σ f(z) over the samples, from scores = ∇f(z) at the draws of this noise."""
        mean, log_d, u = self.parameters
        d = log_d.exp()
        ratio = d.square() * self.precision
        of_mean = (mean - self.prior_mean) * self.precision - scores.sum(1)
        of_log_d = ratio * (1 + u.square().sum(2)) - 1 - (scores * (z - mean[:, None])).sum(1)
        of_u = ratio[..., None] * u - u @ torch.linalg.inv_ex(torch.baddbmm(self.identity, u.mT, u))[0]
        return [of_mean, of_log_d, of_u - d[..., None] * (scores.mT @ noise[..., self.widths[0] :])]

    def step(self, batches: Batches, rate: float) -> Tensor:
        """One step on the next minibatch. Returns its log-likelihood under each draw, (fits, samples)."""
        samples, numbers = batches.samples, batches.samples * self.noise_size
        noise = batches.noise(math.ceil(numbers / batches.size)).flatten(1)[:, :numbers]
        noise = noise.unflatten(1, (samples, -1))
        z = self.draw(noise)
        values, scores, rows = batches.sampled_terms(z)
        self.adam.step(self.gradients(noise, z, scores.mul_(batches.rows / rows / samples)), rate)
        return values

    def keep(self, members: Tensor) -> None:
        self.adam.keep(members)
