"""Gaussians with a full covariance, which natural gradients fit.

Adam shakes every entry of a factor alike, and the ELBO pays for each, so with hundreds of weights it needs a
rate too small to converge. A natural gradient step is taken where the current fit is a standard normal, so
its size does not depend on how the posterior is stretched.
"""

import math

import torch
from torch import Tensor

from bnnexp.numerics.model import Model
from bnnexp.numerics.target.autograd import as_tensor
from bnnexp.numerics.variational.batches import Batches

# A step sees the curvature in as many directions as it has pairs of draws. The factor's rate is the means'
# times this many times the share of all directions that those are.
FACTOR_RATE = 30.0
# The most that one draw may stretch the factor, and that a step may move the means, in standard deviations.
MOST_STRETCH, MOST_SHIFT = 0.5, 1.0


class FullGaussians:
    """A batch of Gaussians z = mean + factor ε with ε ~ N(0, I). A factor is square, and not triangular."""

    def __init__(self, model: Model, means: Tensor, scales: Tensor) -> None:
        """`scales` are standard deviations (fits, size), or factors (fits, size, size)."""
        self.prior_mean, self.prior_sd = (as_tensor(array, means.device) for array in model.prior_moments())
        self.precision, self.noise_size = self.prior_sd**-2, model.size
        self.parameters = [means, scales.diag_embed() if scales.ndim == 2 else scales]
        self.misfit = means.new_ones(len(means), 1, 1)  # the squared error of curvature, weighted by itself

    def scales(self) -> Tensor:
        return self.parameters[1]

    def kl(self) -> Tensor:
        """KL(q ‖ prior) in nats, (fits,)."""
        mean, factor = self.parameters
        squares = ((mean - self.prior_mean).square() + factor.square().sum(2)) * self.precision
        return ((squares - 1) / 2 + self.prior_sd.log()).sum(1) - torch.linalg.slogdet(factor)[1]

    def draw(self, noise: Tensor) -> Tensor:
        mean, factor = self.parameters
        return torch.baddbmm(mean[:, None], noise, factor.mT)

    def step(self, batches: Batches, rate: float) -> Tensor:
        """One step on the next minibatch. Returns its log-likelihood under each draw, (fits, samples).

        With g = factorᵀ ∇ log p(z, data), the ELBO's natural gradient is E[g] for the means and
        E[(g + ε) εᵀ] for the covariance. Draws come in pairs ±ε, whose sum and difference part the two; at a
        Gaussian posterior's optimum both then have no noise.
        """
        mean, factor = self.parameters
        pairs, size = batches.samples // 2, mean.shape[1]
        noise = batches.noise(pairs)
        offsets = noise @ factor.mT
        z = torch.cat([offsets, -offsets], 1).add_(mean[:, None])
        values, scores, rows = batches.sampled_terms(z)
        ahead, behind = (
            scores.mul_(batches.rows / rows).addcmul_(self.prior_mean - z, self.precision).chunk(2, 1)
        )
        whitened = torch.cat([ahead - behind, (ahead + behind).mean(1, keepdim=True)], 1).div_(2) @ factor
        residuals, shift = whitened.split([pairs, 1], 1)
        products = residuals.add_(noise) @ residuals.mT
        squares = products.diagonal(dim1=1, dim2=2)[..., None]
        # A draw's noise widens a stiff direction faster than its signal narrows it, unless the rate falls
        # with that direction's own curvature. Residuals that line up show it, however many others are right.
        aligned = products.triu(1).square().sum((1, 2), keepdim=True) / max(1, math.comb(pairs, 2))
        self.misfit.lerp_(aligned / (1 + squares.mean(1, keepdim=True)), 0.1)
        stretch = (FACTOR_RATE * pairs / size * (1 + self.misfit).rsqrt()).clamp_(max=1) * (rate / 2 / pairs)
        residuals *= torch.minimum(stretch, MOST_STRETCH / math.sqrt(size) * squares.rsqrt())
        shift *= (MOST_SHIFT / shift.norm(dim=2, keepdim=True)).clamp_(max=rate)
        moves = whitened @ factor.mT
        mean += moves[:, -1]
        # factor (I + sym(Σ residual εᵀ)): the symmetric part alone changes the covariance.
        factor.baddbmm_(
            torch.cat([moves[:, :-1], offsets], 1).mT, torch.cat([noise, residuals], 1), alpha=0.5
        )
        return values

    def keep(self, members: Tensor) -> None:
        self.parameters, self.misfit = [tensor[members] for tensor in self.parameters], self.misfit[members]
