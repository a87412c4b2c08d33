"""Gaussians with a diagonal, block-diagonal or full Cholesky factor, and the gradient of their ELBO."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from bnnexp.numerics.variational.problem import Problem, as_tensor

SCALE_FLOOR = 1e-6


@dataclass(frozen=True)
class Family:
    """`layerwise` has full covariance within each layer and none between layers."""

    covariance: Literal["meanfield", "layerwise", "full"]
    scale: float = 1e-2  # every standard deviation at the start
    softplus: bool = True  # the factor's diagonal is softplus(ρ) + 1e-6; otherwise it is ρ, of either sign


class Gaussians:
    """A batch of members of a family: z = mean + (diag(d) + lower) ε with ε ~ N(0, I).

    Their `parameters` are the means and ρ, both (fits, size), and unless they are mean-field the strictly
    lower triangles (fits, blocks, width, width), with every block padded by zeros to the widest.
    """

    def __init__(self, problem: Problem, family: Family, device: torch.device | str = "cpu") -> None:
        self.family = family
        self.prior_mean, self.prior_sd = (as_tensor(array, device) for array in problem.prior())
        self.precision, self.one = self.prior_sd**-2, torch.ones_like(self.prior_sd)
        self.correlated = family.covariance != "meanfield"
        if not self.correlated:
            return
        blocks = [problem.size]
        if family.covariance == "layerwise":
            if problem.factor is not None:
                raise ValueError("the coordinates of a factored prior have no layers")
            blocks = problem.model.architecture.layer_sizes + [1] * problem.model.learns_noise
        real = torch.arange(max(blocks), device=device) < torch.tensor(blocks, device=device)[:, None]
        self.block_shape = real.shape
        self.places = real.flatten().nonzero()[:, 0]
        self.sources = real.flatten().cumsum(0) - 1
        self.mask = (real[:, :, None] & real[:, None, :]).tril(-1).float()
        self.row_precision = self._pad(self.precision[None, None])[:, 0, :, None] * self.mask

    def start(self, means: Tensor) -> list[Tensor]:
        rho = self.family.scale
        if self.family.softplus:
            rho = math.log(math.expm1(rho - SCALE_FLOOR))
        lower = [means.new_zeros(len(means), *self.mask.shape)] if self.correlated else []
        return [means, torch.full_like(means, rho), *lower]

    def diagonal(self, parameters: Sequence[Tensor]) -> Tensor:
        return functional.softplus(parameters[1]) + SCALE_FLOOR if self.family.softplus else parameters[1]

    def _pad(self, vectors: Tensor) -> Tensor:
        """(fits, samples, size) -> (fits × blocks, samples, width); padding repeats a block's last entry."""
        if self.block_shape[0] == 1:
            return vectors
        padded = vectors.gather(2, self.sources.expand(*vectors.shape[:2], -1))
        return padded.unflatten(2, self.block_shape).transpose(1, 2).flatten(0, 1)

    def _unpad(self, blocks: Tensor) -> Tensor:
        if self.block_shape[0] == 1:
            return blocks
        padded = blocks.unflatten(0, (-1, self.block_shape[0])).transpose(1, 2).flatten(2)
        return padded.gather(2, self.places.expand(*padded.shape[:2], -1))

    def kl(self, parameters: Sequence[Tensor]) -> Tensor:
        """KL(q ‖ prior) in nats, (fits,)."""
        ratio = (self.diagonal(parameters) / self.prior_sd).square()
        twice = ((parameters[0] - self.prior_mean).square() * self.precision + ratio - ratio.log() - 1).sum(1)
        if self.correlated:
            twice += (parameters[2].square() * self.row_precision).sum((1, 2, 3))
        return twice / 2

    def reparameterize(
        self, parameters: Sequence[Tensor], noise: Tensor
    ) -> tuple[Tensor, Callable[[Tensor, float, float], list[Tensor]]]:
        """z from ε, both (fits, samples, size), and the function that gives the parameters' gradients.

        From scores = ∇f(z) and two weights, it gives those of kl_weight KL − weight Σ f(z) over samples.
        """
        mean, rho, *lower = parameters
        diagonal = self.diagonal(parameters)
        z = torch.addcmul(mean.unsqueeze(1), diagonal.unsqueeze(1), noise)
        if lower:
            blocks = self._pad(noise)
            z += self._unpad(torch.bmm(blocks, lower[0].flatten(0, 1).mT))
        # Torch is slow to sum or contract over an axis of one entry.
        single = noise.shape[1] == 1

        def total(values: Tensor) -> Tensor:
            return values.squeeze(1) if single else values.sum(1)

        def pull_back(scores: Tensor, weight: float, kl_weight: float) -> list[Tensor]:
            precision = self.precision * kl_weight
            of_mean = (mean - self.prior_mean).mul_(precision).sub_(total(scores), alpha=weight)
            of_rho = (diagonal * precision).addcdiv_(self.one, diagonal, value=-kl_weight)
            of_rho.sub_(total(scores * noise), alpha=weight)
            if self.family.softplus:
                of_rho *= rho.sigmoid()
            if not lower:
                return [of_mean, of_rho]
            columns = self._pad(scores * -weight).mT
            of_lower = (columns * blocks if single else torch.bmm(columns, blocks)).view_as(lower[0])
            of_lower.mul_(self.mask).addcmul_(lower[0], self.row_precision, value=kl_weight)
            return [of_mean, of_rho, of_lower]

        return z, pull_back
