"""The priors: the paper's diagonal Gaussian, richer fits to the same weights, and two controls."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from torch import Tensor

from bnnexp.numerics.gaussian import Floats, Gaussian, principal_axes, square_root
from bnnexp.numerics.hypernet import GAINS, minimise
from bnnexp.numerics.mlp import forward
from bnnexp.numerics.priors.measures import best_factor
from bnnexp.numerics.priors.primary import Primary
from bnnexp.numerics.priors.prior import Density

FLOOR_SHARE = 1e-3  # of the target's variance, which the floor under the weights' variances may add
LEAST_SD = 1e-6
DIRECT_BATCH = 64
DIRECT_RATE = 0.03


@dataclass(frozen=True, eq=False)
class Cloud:
    """Weights that a hypernetwork gave, on their principal axes."""

    mean: Floats  # (size,)
    axes: Floats  # (size, rank), orthonormal
    scores: Floats  # (count, rank), centred; the first varies most

    @classmethod
    def of(cls, weights: np.ndarray, span: Floats) -> "Cloud":
        """`span` holds the weights' differences, so no (size, size) matrix is ever needed."""
        mean = weights.mean(axis=0, dtype=np.float64)
        coordinates = (weights - mean) @ span
        variances, directions = principal_axes(Gaussian.fit(coordinates).covariance)
        # What lies below is single precision's rounding.
        directions = directions[:, variances >= 1e-10 * variances[0]]
        return cls(mean, span @ directions, coordinates @ directions)

    def factor(self, rank: int | None = None) -> Floats:
        return (self.axes * self.scores.std(axis=0))[:, :rank]


def harmless_floor(primary: Primary, weights: np.ndarray, x: Floats, target: Gaussian, seed: int) -> float:
    """The standard deviation of noise on every weight that adds `FLOOR_SHARE` to the functions' variance."""
    nudge = 1e-4 * np.random.default_rng(seed).standard_normal(weights.shape)
    change = primary(weights + nudge, x) - primary(weights.astype(np.float64), x)
    return float(1e-4 * np.sqrt(FLOOR_SHARE * np.square(target.sd).mean() / np.square(change).mean()))


def diagonal(cloud: Cloud) -> Density:
    """Line 11 of Algorithm 1: each weight's own mean and variance."""
    return Density.gaussian(cloud.mean, np.maximum(np.linalg.norm(cloud.factor(), axis=1), LEAST_SD))


def correlated(cloud: Cloud, floor: float, rank: int | None = None) -> Density:
    """The weights' covariance: in full, or on its leading `rank` axes."""
    return Density.gaussian(cloud.mean, floor, cloud.factor(rank))


def mixture(cloud: Cloud, floor: float, rank: int, components: int, seed: int) -> Density:
    """Section 4.2's mixture of full-covariance Gaussians, fitted by EM on the leading `rank` axes."""
    axes, scores = cloud.axes[:, :rank], cloud.scores[:, :rank]
    model = GaussianMixture(
        components, reg_covar=LEAST_SD**2 + 1e-8 * scores[:, 0].var(), tol=0.02, random_state=seed
    )
    with warnings.catch_warnings():
        # Every step of EM keeps the weights' mean and covariance, so stopping early does no harm.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(scores)
    factors = np.stack([axes @ square_root(covariance) for covariance in model.covariances_])
    return Density(model.weights_, cloud.mean + model.means_ @ axes.T, factors, np.full(len(axes), floor))


def direct(
    start: Density, primary: Primary, x: Floats, target: Gaussian, steps: int, seed: int, device: str
) -> Density:
    """A diagonal Gaussian, moved by gradient until its functions have the target's mean and covariance."""

    def tensor(array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=device)

    spread = np.sqrt(np.square(target.sd).mean())
    inputs, covariance = tensor(primary.inputs(x)), tensor(target.covariance / spread**2)
    centre = tensor((target.mean - primary.y_centre) / primary.y_scale)
    mean, log_sd = tensor(start.means[0]).requires_grad_(), tensor(np.log(start.sd)).requires_grad_()
    generator = torch.Generator().manual_seed(seed)

    def gradients() -> tuple[Tensor, ...]:
        noise = torch.randn((2, DIRECT_BATCH, len(mean)), generator=generator).to(device)
        outputs = forward(primary.architecture, mean + log_sd.exp() * noise, inputs)[..., 0]
        values = (outputs - centre) * (primary.y_scale / spread)
        offsets = values.mean(dim=1, keepdim=True)
        excess = (values - offsets).mT @ (values - offsets) / (DIRECT_BATCH - 1) - covariance
        # Products of two independent halves: a square would reward shrinking the variance.
        loss = (excess[0] * excess[1]).sum() / covariance.square().sum() + (offsets[0] * offsets[1]).mean()
        return torch.autograd.grad(loss, (mean, log_sd))

    # A shallower activation has larger weights, which need longer steps to leave a poor optimum.
    rate = DIRECT_RATE * GAINS.get(primary.architecture.activation, 1.0) ** 0.5
    minimise(gradients, [mean, log_sd], steps, rate, beta2=0.95)
    sd = log_sd.detach().exp().cpu().double().numpy()
    return Density.gaussian(mean.detach().cpu().double().numpy(), np.maximum(sd, LEAST_SD))


def rescaled(standard: Primary, functions: Floats, target: Gaussian) -> Primary:
    """The output at the target's level, times the one factor that best matches the covariances."""
    variance = best_factor(Gaussian.fit(functions).covariance, target.covariance)
    return replace(standard, y_centre=float(target.mean.mean()), y_scale=float(np.sqrt(variance)))
