"""Gaussians with a diagonal or block-diagonal Cholesky factor, which Adam fits."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from bnnexp.numerics.adam import Adam
from bnnexp.numerics.model import Model
from bnnexp.numerics.target.autograd import as_tensor
from bnnexp.numerics.variational.batches import Batches
from bnnexp.numerics.variational.schedule import Family, Schedule

SCALE_FLOOR = 1e-6


class CholeskyGaussians:
    """A batch of Gaussians z = mean + (diag(d) + lower) ε with ε ~ N(0, I).

    Their `parameters` are the means and ρ, both (fits, size), and unless they are mean-field the strictly
    lower triangles (fits, blocks, width, width), with every block padded by zeros to the widest.
    """

    def __init__(self, model: Model, family: Family, schedule: Schedule, means: Tensor, sds: Tensor) -> None:
        self.family, self.noise_size, device = family, model.size, means.device
        self.prior_mean, self.prior_sd = (as_tensor(array, device) for array in model.prior_moments())
        self.precision, self.one = self.prior_sd**-2, torch.ones_like(self.prior_sd)
        # log(exp(sd) − 1), which would overflow as it stands.
        excess = (sds - SCALE_FLOOR).clamp(min=SCALE_FLOOR)
        parameters = [means, excess + (-torch.expm1(-excess)).log() if family.softplus else sds]
        if family.covariance == "layerwise":
            if model.prior.factor is not None:
                raise ValueError("the coordinates of a factored prior have no layers")
            blocks = [*model.network.layer_sizes, *[1] * model.likelihood.size]
            real = torch.arange(max(blocks), device=device) < torch.tensor(blocks, device=device)[:, None]
            self.block_shape = real.shape
            self.places = real.flatten().nonzero()[:, 0]
            self.sources = real.flatten().cumsum(0) - 1
            self.mask = (real[:, :, None] & real[:, None, :]).tril(-1).float()
            self.row_precision = self._pad(self.precision[None, None])[:, 0, :, None] * self.mask
            parameters.append(means.new_zeros(len(means), *self.mask.shape))
        self.adam = Adam(parameters, schedule.amsgrad, schedule.beta2)
        self.parameters = self.adam.parameters

    def scales(self) -> Tensor:
        """The factors' diagonals, (fits, size): under mean-field, the standard deviations."""
        rho = self.parameters[1]
        return functional.softplus(rho) + SCALE_FLOOR if self.family.softplus else rho

    def _pad(self, vectors: Tensor) -> Tensor:
        """(fits, samples, size) -> (fits × blocks, samples, width); padding repeats a block's last entry."""
        padded = vectors.gather(2, self.sources.expand(*vectors.shape[:2], -1))
        return padded.unflatten(2, self.block_shape).transpose(1, 2).flatten(0, 1)

    def _unpad(self, blocks: Tensor) -> Tensor:
        padded = blocks.unflatten(0, (-1, self.block_shape[0])).transpose(1, 2).flatten(2)
        return padded.gather(2, self.places.expand(*padded.shape[:2], -1))

    def kl(self) -> Tensor:
        """KL(q ‖ prior) in nats, (fits,)."""
        mean, _, *lower = self.parameters
        ratio = (self.scales() / self.prior_sd).square()
        twice = ((mean - self.prior_mean).square() * self.precision + ratio - ratio.log() - 1).sum(1)
        if lower:
            twice += (lower[0].square() * self.row_precision).sum((1, 2, 3))
        return twice / 2

    def reparameterize(self, noise: Tensor) -> tuple[Tensor, Callable[[Tensor, float, float], list[Tensor]]]:
        """z from ε, both (fits, samples, size), and the function that gives the parameters' gradients.

        From scores = ∇f(z), which it overwrites, and two weights, it gives those of
        kl_weight KL − weight Σ f(z) over samples.
        """
        mean, rho, *lower = self.parameters
        diagonal = self.scales()
        z = torch.addcmul(mean.unsqueeze(1), diagonal.unsqueeze(1), noise)
        if lower:
            blocks = self._pad(noise)
            z += self._unpad(torch.bmm(blocks, lower[0].flatten(0, 1).mT))
        # Torch is slow to sum or contract over an axis of one entry.
        single = noise.shape[1] == 1

        def total(values: Tensor) -> Tensor:
            return values.squeeze(1) if single else values.sum(1)

        def pull_back(scores: Tensor, weight: float, kl_weight: float) -> list[Tensor]:
            scores *= -weight
            of_mean = torch.addcmul(total(scores), mean - self.prior_mean, self.precision, value=kl_weight)
            of_lower = []
            if lower:
                columns = self._pad(scores).mT
                outer = (columns * blocks if single else torch.bmm(columns, blocks)).view_as(lower[0])
                of_lower = [outer.mul_(self.mask).addcmul_(lower[0], self.row_precision, value=kl_weight)]
            of_rho = total(scores.mul_(noise)).addcmul_(diagonal, self.precision, value=kl_weight)
            of_rho.addcdiv_(self.one, diagonal, value=-kl_weight)
            if self.family.softplus:
                of_rho *= rho.sigmoid()
            return [of_mean, of_rho, *of_lower]

        return z, pull_back

    def draw(self, noise: Tensor) -> Tensor:
        return self.reparameterize(noise)[0]

    def step(self, batches: Batches, rate: float) -> Tensor:
        """One step on the next minibatch. Returns its log-likelihood under each draw, (fits, samples)."""
        noise = batches.noise(batches.samples)
        z, pull_back = self.reparameterize(noise)
        values, scores, rows = batches.sampled_terms(z)
        self.adam.step(pull_back(scores, 1 / (batches.samples * rows), 1 / batches.rows), rate)
        return values

    def keep(self, members: Tensor) -> None:
        self.adam.keep(members)
