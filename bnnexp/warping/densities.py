"""The priors: the paper's diagonal Gaussian, richer fits to the same weights, and one tuned by gradient."""

import warnings
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from torch import Tensor

from bnnexp.numerics.gaussian import Floats, Gaussian, principal_axes, square_root
from bnnexp.numerics.kernel.normals import normals
from bnnexp.warping.hypernetwork import GAINS, minimise
from bnnexp.warping.linearizing import linearizer
from bnnexp.warping.primary import Primary
from bnnexp.warping.weight_mixture import WeightMixture

FLOOR_SHARE = 1e-3  # of the target's variance, which the floor under the weights' variances may add
LEAST_SD = 1e-6
DIRECT_BATCH = 64
DIRECT_RATE = 0.03


@dataclass(frozen=True, eq=False)
class PrincipalWeights:
    """Weights that a hypernetwork gave, on their principal axes."""

    mean: Floats  # (size,)
    axes: Floats  # (size, rank), orthonormal
    scores: Floats  # (count, rank), centred; the first varies most

    @classmethod
    def of(cls, weights: np.ndarray, span: Floats) -> "PrincipalWeights":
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
    return float(1e-4 * np.sqrt(FLOOR_SHARE * target.mean_variance / np.square(change).mean()))


def diagonal(principal: PrincipalWeights) -> WeightMixture:
    """Line 11 of Algorithm 1: each weight's own mean and variance."""
    return WeightMixture.gaussian(
        principal.mean, np.maximum(np.linalg.norm(principal.factor(), axis=1), LEAST_SD)
    )


def correlated(principal: PrincipalWeights, floor: float, rank: int | None = None) -> WeightMixture:
    """The weights' covariance: in full, or on its leading `rank` axes."""
    return WeightMixture.gaussian(principal.mean, floor, principal.factor(rank))


def mixture(
    principal: PrincipalWeights, floor: float, rank: int, components: int, seed: int
) -> WeightMixture:
    """Section 4.2's mixture of full-covariance Gaussians, fitted by EM on the leading `rank` axes."""
    axes, scores = principal.axes[:, :rank], principal.scores[:, :rank]
    model = GaussianMixture(
        components, reg_covar=LEAST_SD**2 + 1e-8 * scores[:, 0].var(), tol=0.02, random_state=seed
    )
    with warnings.catch_warnings():
        # Every step of EM keeps the weights' mean and covariance, so stopping early does no harm.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(scores)
    factors = np.stack([axes @ square_root(covariance) for covariance in model.covariances_])
    return WeightMixture(
        model.weights_, principal.mean + model.means_ @ axes.T, factors, np.full(len(axes), floor)
    )


def mismatch_gradient(values: Tensor, covariance: Tensor) -> Tensor:
    """Of ⟨C₁ − C, C₂ − C⟩ / ‖C‖² + mean(m₁ m₂), by two halves' values (2, count, points).

    It multiplies the errors of two independent halves, since a square would reward shrinking the variance.
    """
    _, count, points = values.shape
    offsets = values.mean(dim=1, keepdim=True)
    centred = values - offsets
    excess = centred.mT @ centred / (count - 1) - covariance
    factor = 2 / ((count - 1) * covariance.square().sum())
    return centred @ excess.flip(0) * factor + offsets.flip(0) / (count * points)


def direct(
    start: WeightMixture, primary: Primary, x: Floats, target: Gaussian, steps: int, seed: int, device: str
) -> WeightMixture:
    """A diagonal Gaussian, moved by gradient until its functions have the target's mean and covariance."""

    def tensor(array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=device)

    spread = np.sqrt(target.mean_variance)
    covariance, gain = tensor(target.covariance / spread**2), primary.y_scale / spread
    centre = tensor((target.mean - primary.y_centre) / primary.y_scale)
    mean, log_sd, rng = tensor(start.means[0]), tensor(np.log(start.sd)), np.random.default_rng(seed)
    linearize = linearizer(primary.architecture, primary.inputs(x), 2 * DIRECT_BATCH, device)

    def gradients() -> tuple[Tensor, ...]:
        deviations = torch.from_numpy(normals(rng, 2 * DIRECT_BATCH, len(mean))).to(device).mul_(log_sd.exp())
        outputs, pull_back = linearize(mean + deviations)
        values = (outputs.view(2, DIRECT_BATCH, -1) - centre) * gain
        of_weights = pull_back(mismatch_gradient(values, covariance).flatten(0, 1) * gain)
        return of_weights.sum(dim=0), deviations.mul_(of_weights).sum(dim=0)

    # A shallower activation has larger weights, which need longer steps to leave a poor optimum.
    rate = DIRECT_RATE * GAINS.get(primary.architecture.activation, 1.0) ** 0.5
    minimise(gradients, [mean, log_sd], steps, rate, beta2=0.95)
    sd = log_sd.exp().cpu().double().numpy()
    return WeightMixture.gaussian(mean.cpu().double().numpy(), np.maximum(sd, LEAST_SD))
