"""How near a posterior over functions is to the exact one, and how well it predicts."""

import numpy as np

from bnnexp.experiments.prior_transfer.points import Points
from bnnexp.inference.distances import distances
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.prediction import Prediction, ValuePrediction
from bnnexp.warping.processes import GaussianProcess

COVERAGE = 0.95


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.square(values).mean()))


def target_sd(target: GaussianProcess, grid: Floats) -> float:
    return float(np.sqrt(target.moments(grid).mean_variance))


def exact_prediction(target: GaussianProcess, data: Points, noise: float, x: Floats) -> ValuePrediction:
    count = len(data)
    posterior = target.moments(np.concatenate([data.x, x])).condition(np.arange(count), data.y, noise)
    mean, spread = posterior.mean[count:, None], posterior.sd[count:, None]
    return ValuePrediction.normal(mean, spread, np.hypot(spread, noise))


def agreement(own: Prediction, exact: Prediction, scale: float) -> dict[str, float]:
    """`distance` is the root mean square 2-Wasserstein distance of normal marginals, in units of `scale`."""
    rmse = _rms(own.mean - exact.mean)
    return {
        "rmse": rmse,
        "sd_ratio": float(distances(own, exact)["spread_ratio"]),
        "distance": float(np.hypot(rmse, _rms(own.spread - exact.spread)) / scale),
    }


def held_out(own: Prediction, y: Floats, noise: float) -> tuple[float, float]:
    """The mean log density of noisy values under a normal of its moments, and the share in its interval."""
    normal = ValuePrediction.normal(own.mean, own.spread, np.hypot(own.spread, noise), y)
    return float(-normal.nll.mean()), float(normal.covered(COVERAGE).mean())
