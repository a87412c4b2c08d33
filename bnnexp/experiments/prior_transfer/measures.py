"""How near a posterior over functions is to the exact one, and how well it predicts."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from bnnexp.experiments.prior_transfer.points import Points
from bnnexp.numerics.gaussian import Floats
from bnnexp.warping.processes import GaussianProcess

COVERAGE = 0.95


@dataclass(frozen=True, eq=False)
class Band:
    """The mean and standard deviation of a noise-free function at some inputs."""

    mean: Floats
    sd: Floats


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.square(values).mean()))


def target_sd(target: GaussianProcess, grid: Floats) -> float:
    return float(np.sqrt(target.moments(grid).mean_variance))


def exact_band(target: GaussianProcess, data: Points, noise: float, x: Floats) -> Band:
    count = len(data)
    posterior = target.moments(np.concatenate([data.x, x])).condition(np.arange(count), data.y, noise)
    return Band(posterior.mean[count:], posterior.sd[count:])


def agreement(band: Band, exact: Band, scale: float) -> dict[str, float]:
    """`distance` is the root mean square 2-Wasserstein distance of normal marginals, in units of `scale`."""
    rmse = _rms(band.mean - exact.mean)
    return {
        "rmse": rmse,
        "sd_ratio": float(band.sd.mean() / exact.sd.mean()),
        "distance": float(np.hypot(rmse, _rms(band.sd - exact.sd)) / scale),
    }


def held_out(band: Band, y: Floats, noise: float) -> tuple[float, float]:
    """The mean log density of noisy values under the normal predictive, and the share in its interval."""
    sd = np.hypot(band.sd, noise)
    errors = np.abs(y - band.mean) / sd
    inside = np.where(np.isnan(errors), np.nan, errors < stats.norm.ppf((1 + COVERAGE) / 2))
    return float((stats.norm.logpdf(errors) - np.log(sd)).mean()), float(inside.mean())
