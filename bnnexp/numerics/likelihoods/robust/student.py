"""For `noise=robust`: errors with heavy tails, which differ in size from row to row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import stdtr
from torch import Tensor

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import LOG_NOISE_MEAN, Moments, Regression
from bnnexp.numerics.model.link import Link, noise_floor
from bnnexp.numerics.model.quantiles import mixture_quantile
from bnnexp.numerics.scaling import Scaling

# With fewer degrees of freedom, the variance would lie in tails that no data have seen.
LEAST_FREEDOM = 3.0
# In units of the latent values' spread. A network could otherwise raise the noise to 1e44 away from the data.
NOISE_CAP, LEAST_FLOOR = 4.0, 1e-3
# The noise's part in a moment is summed over these values of t, for so many of the draws.
_NODES, NODE_DRAWS = torch.linspace(-6, 6, 25, dtype=torch.float64).sinh(), 32


def _log_kernel(z: Tensor, freedom: Tensor) -> Tensor:
    return -(freedom + 1) / 2 * (z.square() / freedom).log1p()


@dataclass(frozen=True)
class StudentNoise(Regression):
    """A Student's t on the link's latent scale. The two outputs give its centre and its scale.

    The scale is about exp(output + LOG_NOISE_MEAN), held softly between `floor` and NOISE_CAP. The parameter
    is the logarithm of the degrees of freedom beyond LEAST_FREEDOM.
    """

    floor: float = LEAST_FLOOR
    link: Link = field(default_factory=Link)
    name = "student"
    prior_means, prior_sds = (1.0,), (2.0,)

    @classmethod
    def scaling(cls, standard: Scaling) -> Scaling:
        """The link needs the target's own 0."""
        return Scaling(0.0, standard.scale)

    @classmethod
    def fit(cls, y: Floats, nonnegative: bool = False) -> "StudentNoise":
        """The floor is the error of rounding to the values' resolution."""
        link = Link.fit(y, nonnegative)
        return StudentNoise(noise_floor(link, y, LEAST_FLOOR, 1 / math.sqrt(12)), link)

    @property
    def outputs(self) -> int:
        return 2

    def named_parameters(self, parameters: Floats, scaling: Scaling) -> dict[str, Floats]:
        return {"freedom": LEAST_FREEDOM + np.exp(parameters[..., 0])}

    def widths(self, rows: int) -> list[float]:
        return [min(1.0, 20 / math.sqrt(1 + rows))]

    def admits(self, y: NDArray[np.number]) -> bool:
        return not self.link.knee or bool((y + self.link.shift > 0).all())

    def function(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        return self.link.value(outputs[..., 0])

    def _noise(self, outputs: Tensor) -> Tensor:
        return self.floor + NOISE_CAP * (outputs[..., 1] + (LOG_NOISE_MEAN - math.log(NOISE_CAP))).sigmoid()

    def log_density(self, outputs: Tensor, parameters: Tensor, y: Tensor) -> Tensor:
        (latent, log_slope), noise = self.link.latent(y), self._noise(outputs)
        freedom = LEAST_FREEDOM + parameters.exp()
        half = freedom.double() / 2  # the two log gammas nearly cancel
        constant = ((half + 0.5).lgamma() - half.lgamma() - (2 * math.pi * half).log() / 2).to(noise.dtype)
        return constant + _log_kernel((latent - outputs[..., 0]) / noise, freedom) - noise.log() + log_slope

    def fisher_root(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        """Lange, Little and Taylor (1989), appendix B."""
        noise, freedom = self._noise(outputs), LEAST_FREEDOM + parameters.exp()
        slope = (noise - self.floor) * (1 - (noise - self.floor) / NOISE_CAP)
        roots = (
            ((freedom + 1) / (freedom + 3)).sqrt() / noise,
            (2 * freedom / (freedom + 3)).sqrt() * slope / noise,
        )
        return torch.stack(roots, -1).diag_embed()

    def _noise_moments(
        self, centres: Tensor, noise: Tensor, freedom: Tensor, mean: Tensor
    ) -> tuple[Tensor, Tensor]:
        """What the noise adds to each row's first and second moments about `mean`."""
        if self.link.linear:
            variances = noise.square() * (self.link.scale**2 * freedom / (freedom - 2))
            return torch.zeros_like(mean), variances.mean(0)
        some = slice(None, None, math.ceil(len(centres) / NODE_DRAWS))
        # The trapezoidal rule, in the inverse sinh of t.
        weights = (_log_kernel(_NODES, freedom[some]) + _NODES.square().log1p() / 2).softmax(1)
        plain, first, second = self.link.value(centres[some]) - mean, 0.0 * mean, 0.0 * mean
        for node, weight in zip(_NODES, weights.T / len(plain), strict=True):
            noisy = self.link.value(centres[some] + node * noise[some]) - mean
            first, second = first + weight @ noisy, second + weight @ noisy.square()
        return first - plain.mean(0), second - plain.square().mean(0)

    def moments(self, outputs: Tensor, parameters: Tensor) -> Moments:
        centres, noise, freedom = outputs[..., 0], self._noise(outputs), LEAST_FREEDOM + parameters.exp()
        values = self.link.value(centres)
        mean = values.mean(0)
        variance = (values - mean).square().mean(0)
        first, second = self._noise_moments(centres, noise, freedom, mean)
        noisy = (mean + first).clamp(min=0 if self.link.nonnegative else -math.inf)
        sd = (variance + second - first.square()).clamp(min=0).sqrt()
        return Moments(noisy.numpy(), variance.sqrt().numpy(), sd.numpy(), mean.numpy())

    def cdf(self, outputs: Tensor, parameters: Tensor, y: Floats) -> Floats:
        z = (self.link.latent(torch.from_numpy(y))[0] - outputs[..., 0]) / self._noise(outputs)
        return stdtr((LEAST_FREEDOM + parameters.exp()).numpy(), z.numpy()).mean(axis=0)

    def components(self, outputs: Tensor, parameters: Tensor) -> tuple[Floats, Floats, Floats]:
        """Latent centres, scales and degrees of freedom. Single precision is the outputs' own, and quick."""
        centres, noise = outputs[..., 0].float(), self._noise(outputs).float()
        return centres.numpy(), noise.numpy(), (LEAST_FREEDOM + parameters.exp()).numpy()

    def quantiles(self, outputs: Tensor, parameters: Tensor, levels: Sequence[float | Floats]) -> Floats:
        """(rows, levels). A level may differ from row to row."""
        centres, noise, freedom = self.components(outputs, parameters)
        latent = np.column_stack([mixture_quantile(centres, noise, level, freedom) for level in levels])
        return self.link.value(torch.from_numpy(latent)).numpy()
