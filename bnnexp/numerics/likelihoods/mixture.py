"""The likelihood for an ordinary table, whose errors may be skewed, one-sided or cut off at a bound."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import Moments, WithMasses
from bnnexp.numerics.model.link import ATOM, Link, noise_floor, resolution
from bnnexp.numerics.model.quantiles import mixture_quantile
from bnnexp.numerics.scaling import Scaling, rounded

COMPONENTS = 3
# Where each kind of output starts. The first is the main centre.
OFFSETS, SCALES, LOGITS, OUTPUTS = 1, 3, 6, 8
# Nearly normal, yet a new row far from every component is not impossible. The formulas below are for 8 alone.
FREEDOM = 8
DENSITY_AT_0 = math.gamma(4.5) / math.gamma(4) / math.sqrt(8 * math.pi)
# A tail's probability is b⁴ times this polynomial in b = (1 − |t|/√(8 + t²))/2, which follows Beta(4, 4).
TAIL = (35.0, -84.0, 70.0, -20.0)
# What an output of 0 means: a scale near its cap, and a minor component with a tenth of the weight.
SCALE_CAP, SCALE_START, LOGIT_START = 4.0, 1.0, -2.0
# No scale is under this share of the cap, since one far narrower than the rest would stall every sampler.
LEAST_FILL, LEAST_FLOOR = 0.004, 1e-3
# The share of a warm-up in which the floor is raised.
EASED = 0.6
# Of the reach. A scale's narrowing below this changes a density, but no mean, sd or interval.
BLUNT = 0.1
# The link turns linear at this quantile, so that a wide component's upper tail cannot decide the mean.
# Steady growth has little noise, and stays exponential up to so many times its greatest value.
KNEE, FAR_KNEE = 0.85, 10.0
# The noise's part in a moment is summed over these values of t, for so many of the draws.
_NODES, NODE_DRAWS = torch.linspace(-4, 4, 21, dtype=torch.float64).sinh(), 32
# A bound is still one after a passage through single precision.
ROUNDING = 1e-7


class Components(NamedTuple):
    """On the latent scale, each (..., COMPONENTS, rows), since sums over a short last axis are slow."""

    log_weights: Tensor
    centres: Tensor
    scales: Tensor


def _log_density(t: Tensor) -> Tensor:
    return math.log(DENSITY_AT_0) - (FREEDOM + 1) / 2 * (t.square() / FREEDOM).log1p()


def _log_below(t: Tensor) -> Tensor:
    """Of Student's distribution function, precise in both tails."""
    size, root = torch.where(t < 0, -t, t), (FREEDOM + t.square()).sqrt()
    b = FREEDOM / 2 / (root * (root + size))
    log_tail = 4 * b.log() + (TAIL[0] + b * (TAIL[1] + b * (TAIL[2] + b * TAIL[3]))).log()
    return torch.where(t < 0, log_tail, (-log_tail.exp()).log1p())


def _link(y: Floats, inner: Floats, exponential: bool) -> Link:
    """For a target that is never negative. `inner` is y without the values on a bound."""
    if exponential:
        return Link(knee=rounded(FAR_KNEE * y.max()), shift=resolution(y) / 2)
    if not Link.shaped_for(inner).knee:
        return Link()
    # On a logarithm's scale, zeros would lie far from all other values.
    shift = resolution(y) / 2 if y.min() else rounded(np.quantile(inner, 0.05))
    return Link(knee=rounded(np.quantile(inner, KNEE)), shift=shift)


def _floor(link: Link, y: Floats) -> float:
    """Only a value that many rows share can draw a component into a spike. An even, fine grid cannot."""
    counts = np.unique(y, return_counts=True)[1]
    shared = counts.max() > max(2, ATOM * len(y)) and (
        len(counts) < 1 / ATOM or counts.max() > 2 * np.median(counts)
    )
    # At this scale a component's density on a value is no more than a probability of 1 would give.
    return noise_floor(link, y, LEAST_FLOOR, DENSITY_AT_0) if shared else LEAST_FLOOR


@dataclass(frozen=True)
class MixtureNoise(WithMasses):
    """Three Student's t on the link's latent scale. All that falls beyond a bound is observed on it.

    The parameter is the logarithm of the reach, which is the unit of the minor components' offsets and of
    every scale. Its prior holds it as low as the data allow. So a component that the data do not need stays
    as near as the noise, and adds nothing to the spread.
    """

    floor: float = LEAST_FLOOR  # of the scales
    link: Link = field(default_factory=Link)
    low: float | None = None
    high: float | None = None
    name = "mixture"
    prior_means, prior_sds = (-3.0,), (1.5,)

    @classmethod
    def scaling(cls, standard: Scaling) -> Scaling:
        """The link needs the target's own 0, and a power of two brings a bound back exactly."""
        return Scaling(0.0, 2.0 ** round(math.log2(standard.scale)))

    @classmethod
    def fit(
        cls, y: Floats, low: float | None = None, high: float | None = None, exponential: bool = False
    ) -> "MixtureNoise":
        """The bounds are encoded as y is. An `exponential` target grows steadily with the features."""
        inner = y[(y != low) & (y != high)]
        inner = inner if len(inner) else y
        link = _link(y, inner, exponential) if low is not None and low >= 0 else Link()
        link = link.standardising(y)
        return cls(_floor(link, inner), link, low, high)

    @property
    def outputs(self) -> int:
        return OUTPUTS

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high

    @property
    def censored(self) -> bool:
        return self.low is not None or self.high is not None

    def named_parameters(self, parameters: Floats, scaling: Scaling) -> dict[str, Floats]:
        return {"reach": np.exp(parameters[..., 0])}

    def widths(self, rows: int) -> list[float]:
        """Five times as wide as the rows alone leave it, or the scales' outputs would do its work first."""
        return [min(self.prior_sds[0], 5 * super().widths(rows)[0])]

    def eased_floor(self, log_reach: float, done: float) -> float:
        """The floor when this share of a warm-up is done. It starts at the reach.

        A component that fits some rows exactly would otherwise narrow at once. The steps would then be too
        short for the network to learn the other rows.
        """
        return self.floor + math.exp(log_reach) * max(0.0, 1 - done / EASED) ** 3

    def blunted(self, parameters: NDArray[np.floating]) -> "MixtureNoise":
        return replace(self, floor=self.floor + BLUNT * math.exp(parameters.mean()))

    def admits(self, y: NDArray[np.number]) -> bool:
        return not self._outside(torch.tensor(y)).any()

    def _outside(self, y: Tensor) -> Tensor:
        low, high = self.bounds
        return (y < low - ROUNDING * abs(low)) | (y > high + ROUNDING * abs(high))

    def side(self, y: Tensor) -> Tensor:
        """−1 on the lower bound, 1 on the upper, and otherwise 0."""
        low, high = (torch.isclose(y, y.new_full((), bound), ROUNDING, 0.0) for bound in self.bounds)
        return high.to(y.dtype) - low.to(y.dtype)

    def has_probability(self, y: Tensor) -> Tensor:
        return self.side(y) != 0

    def _value(self, latent: Tensor) -> Tensor:
        values = self.link.value(latent)
        return values.clamp(*self.bounds) if self.censored else values

    def components(self, outputs: Tensor, parameters: Tensor) -> Components:
        main, offsets, fills, logits = outputs.mT.tensor_split([OFFSETS, SCALES, LOGITS], -2)
        reach = parameters.exp().unsqueeze(-1)
        log_weights = torch.cat([torch.zeros_like(main), logits + LOGIT_START], -2).log_softmax(-2)
        centres = main + reach * torch.cat([torch.zeros_like(main), offsets], -2)
        scales = self.floor + SCALE_CAP * reach * (LEAST_FILL + (fills + SCALE_START).sigmoid())
        return Components(log_weights, centres, scales)

    def function(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        log_weights, centres, _ = self.components(outputs, parameters)
        return (log_weights.exp() * self._value(centres)).sum(-2).clamp(*self.bounds)

    def identified(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        """The latent mean and log spread, since components can swap places."""
        log_weights, centres, scales = self.components(outputs, parameters)
        mean = (log_weights.exp() * centres).sum(-2, keepdim=True)
        variance = (log_weights.exp() * ((centres - mean).square() + scales.square())).sum(-2, keepdim=True)
        return torch.cat([mean, variance.log() / 2], -2).mT

    def log_density(self, outputs: Tensor, parameters: Tensor, y: Tensor) -> Tensor:
        log_weights, centres, scales = self.components(outputs, parameters)
        latent, log_slope = (part.unsqueeze(-2) for part in self.link.latent(y))
        t = (latent - centres) / scales
        each = _log_density(t) - scales.log() + log_slope
        if not self.censored:
            return (log_weights + each).logsumexp(-2)
        if (side := self.side(y).unsqueeze(-2)).any():
            each = torch.where(side == 0, each, _log_below(-side * t))
        return (log_weights + each).logsumexp(-2).masked_fill(self._outside(y), -math.inf)

    def fisher_root(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        """An upper bound: the information of a row whose component is known, and which is not censored."""
        log_weights, _, scales = (part.T for part in self.components(outputs, parameters))
        roots, reach = (log_weights / 2).exp(), parameters.exp()
        of_centres = roots * math.sqrt((FREEDOM + 1) / (FREEDOM + 3)) / scales
        fills = (outputs[:, SCALES:LOGITS] + SCALE_START).sigmoid()
        slopes = SCALE_CAP * reach * fills * (1 - fills)
        of_scales = roots * math.sqrt(2 * FREEDOM / (FREEDOM + 3)) * slopes / scales
        found = torch.hstack([of_centres[:, :1], reach * of_centres[:, 1:], of_scales, roots[:, 1:]])
        found = found.diag_embed()
        found[:, OFFSETS:SCALES, 0] = of_centres[:, 1:]
        found[:, LOGITS:, LOGITS:] -= roots[:, 1:, None] * (roots[:, 1:] ** 2 / (1 + roots[:, :1]))[:, None]
        return found

    def _noise_moments(self, found: Components, mean: Tensor) -> tuple[Tensor, Tensor]:
        """What the noise adds to each row's first and second moments about `mean`."""
        if not (self.link.knee or self.censored):
            variances = (found.log_weights.exp() * found.scales.square()).sum(1).mean(0)
            return torch.zeros_like(mean), variances * (self.link.scale**2 * FREEDOM / (FREEDOM - 2))
        log_weights, centres, scales = (part[:: math.ceil(len(part) / NODE_DRAWS)] for part in found)
        plain = self._value(centres) - mean
        first, second = -plain, -plain.square()
        # The trapezoidal rule, in the inverse sinh of t.
        shares = (_log_density(_NODES) + _NODES.square().log1p() / 2).softmax(0)
        for node, share in zip(_NODES, shares, strict=True):
            noisy = self._value(centres + node * scales) - mean
            first, second = first + share * noisy, second + share * noisy.square()
        weights = log_weights.exp()
        return (weights * first).sum(1).mean(0), (weights * second).sum(1).mean(0)

    def moments(self, outputs: Tensor, parameters: Tensor) -> Moments:
        found = self.components(outputs, parameters)
        weights, values = found.log_weights.exp(), self._value(found.centres)
        functions = (weights * values).sum(1)
        mean = functions.mean(0)
        variance = (weights * (values - mean).square()).sum(1).mean(0)
        first, second = self._noise_moments(found, mean)
        spread = functions.std(0, correction=0)
        sd = (variance + second - first.square()).clamp(min=0).sqrt()
        return Moments((mean + first).clamp(*self.bounds).numpy(), spread.numpy(), sd.numpy(), mean.numpy())

    def cdf(self, outputs: Tensor, parameters: Tensor, y: Floats) -> Floats:
        (log_weights, centres, scales), values = self.components(outputs, parameters), torch.from_numpy(y)
        t = (self.link.latent(values)[0] - centres) / scales
        below, side = (log_weights + _log_below(t)).exp().sum(1).mean(0), self.side(values)
        below = torch.where(side == 0, below, (below + (side > 0)) / 2)
        return torch.where(self._outside(values), values > self.bounds[1], below).numpy()

    def masses(self, outputs: Tensor, parameters: Tensor) -> Floats:
        """Of the lower bound and of the upper."""
        found = np.zeros((outputs.shape[1], 2))
        for side, bound in enumerate((self.low, self.high)):
            if bound is not None:
                # Half of a bound's probability lies between its cdf and the nearer end.
                found[:, side] = 2 * np.abs(
                    self.cdf(outputs, parameters, np.full(len(found), float(bound))) - side
                )
        return found

    def quantiles(self, outputs: Tensor, parameters: Tensor, levels: Sequence[float]) -> Floats:
        # Single precision is the outputs' own, and quick.
        log_weights, centres, scales = (
            part.float().flatten(0, 1).numpy() for part in self.components(outputs, parameters)
        )
        freedom, weights = np.full((len(centres), 1), FREEDOM), COMPONENTS * np.exp(log_weights)
        latent = [mixture_quantile(centres, scales, level, freedom, weights) for level in levels]
        return self._value(torch.from_numpy(np.column_stack(latent))).numpy()


LIKELIHOODS = (MixtureNoise,)
