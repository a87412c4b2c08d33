"""How near sampled functions are to a target, and how far sampled weights are from a diagonal Gaussian."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special, stats

from bnnexp.numerics.gaussian import Floats, Gaussian
from bnnexp.numerics.unimodality import unimodality_p_value
from bnnexp.warping.primary import Primary

SLICES = 64
LEVEL = 0.01  # of each test on a weight
LEAST_DRAWS = 20  # below this, the tests of skewness and kurtosis do not hold


def covariance_error(covariance: Floats, target: Floats) -> float:
    """‖C − C_target‖ / ‖C_target‖ in the Frobenius norm."""
    return float(np.linalg.norm(covariance - target) / np.linalg.norm(target))


def best_factor(covariance: Floats, target: Floats) -> float:
    """What `covariance` is multiplied by to come nearest to `target`."""
    # Rounding can take the product of two orthogonal covariances below zero.
    return float(abs((covariance * target).sum()) / (np.square(covariance).sum() or 1.0))


def rescaled(standard: Primary, functions: Floats, target: Gaussian) -> Primary:
    """The output at the target's level, times the one factor that best matches the covariances."""
    variance = best_factor(Gaussian.fit(functions).covariance, target.covariance)
    return replace(standard, y_centre=float(target.mean.mean()), y_scale=float(np.sqrt(variance)))


def sliced_wasserstein(first: Floats, second: Floats, rng: np.random.Generator) -> float:
    """The root mean square, over random directions, of W₂ between two samples (count, points)."""
    directions = rng.standard_normal((SLICES, first.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return float(np.sqrt(np.square(np.sort(directions @ first.T) - np.sort(directions @ second.T)).mean()))


def _standardised(samples: np.ndarray) -> tuple[Floats, np.ndarray]:
    """The columns that vary by more than rounding, at mean 0 and variance 1, and which they are."""
    centred = samples - samples.mean(axis=0, dtype=np.float64)
    sd = centred.std(axis=0)
    varies = sd > 1e-5 * sd.max()
    return centred[:, varies] / sd[varies], varies


def normal_distance(functions: Floats) -> float:
    """Kolmogorov's distance of each point's values from the normal fitted to them, averaged over points."""
    values, varies = _standardised(functions)
    if not varies.any():
        return np.nan
    midpoints = (np.arange(len(values)) + 0.5) / len(values)
    return float(np.abs(special.ndtr(np.sort(values.T)) - midpoints).max(axis=1).mean() + 0.5 / len(values))


@dataclass(frozen=True)
class FunctionDistances:
    """`mean_error` and `sliced_wasserstein` are in units of the target's root mean square deviation."""

    error: float
    shape_error: float  # the error once the covariance is multiplied by the best factor
    mean_error: float
    variance_ratio: float
    sliced_wasserstein: float
    normal_distance: float

    @classmethod
    def of(cls, functions: Floats, target: Gaussian, examples: Floats, seed: int) -> "FunctionDistances":
        """`target` has the exact moments; `examples`, drawn from it, are as many as `functions`."""
        fit, spread = Gaussian.fit(functions), float(np.sqrt(target.mean_variance))
        resized = best_factor(fit.covariance, target.covariance) * fit.covariance
        return cls(
            covariance_error(fit.covariance, target.covariance),
            covariance_error(resized, target.covariance),
            float(np.sqrt(np.square(fit.mean - target.mean).mean())) / spread,
            float(fit.mean_variance) / spread**2,
            sliced_wasserstein(functions, examples, np.random.default_rng(seed)) / spread,
            normal_distance(functions),
        )


@dataclass(frozen=True, eq=False)
class WeightShapes:
    """A value for each weight; NaN where it does not vary, or the draws are too few."""

    skewness: Floats
    excess_kurtosis: Floats
    normality: Floats  # D'Agostino and Pearson's K², which is χ² with 2 degrees of freedom for a Gaussian
    skewed_p: Floats
    heavy_tailed_p: Floats
    multimodal_p: Floats
    next_correlation: Floats  # with the next weight of the flat vector

    @classmethod
    def of(cls, weights: np.ndarray) -> "WeightShapes":
        """From (draws, size)."""
        columns = np.full((7, weights.shape[1]), np.nan)
        values, varies = _standardised(weights)
        if len(values) >= LEAST_DRAWS and varies.any():
            skew, tails = stats.skewtest(values), stats.kurtosistest(values).statistic
            squares = np.square(values)
            excess = np.square(squares).mean(axis=0) - 3
            # For very light tails, as of two modes, the test's cube root changes sign and finds them heavy.
            tails = np.where(excess < -0.5, -np.abs(tails), tails)
            adjacent = np.where(np.diff(np.flatnonzero(varies)) == 1, 1.0, np.nan)
            columns[:, varies] = (
                (squares * values).mean(axis=0),
                excess,
                skew.statistic**2 + tails**2,
                skew.pvalue,
                special.ndtr(-tails),
                unimodality_p_value(values),
                np.append(adjacent * (values[:, 1:] * values[:, :-1]).mean(axis=0), np.nan),
            )
        return cls(*columns)

    def summary(self) -> dict[str, float]:
        """The shares of weights that each test flags, and the mean size of adjacent weights' correlation."""
        p_values = {
            "non_normal": stats.chi2.sf(self.normality, 2),
            "skewed": self.skewed_p,
            "heavy_tailed": self.heavy_tailed_p,
            "multimodal": self.multimodal_p,
        }
        each = {name: p[np.isfinite(p)] < LEVEL for name, p in p_values.items()}
        each["adjacent_correlation"] = np.abs(self.next_correlation[np.isfinite(self.next_correlation)])
        return {name: float(values.mean()) if len(values) else np.nan for name, values in each.items()}
