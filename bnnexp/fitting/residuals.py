"""Whether a fit suits its own training rows: their mean, their spread, and any pattern that is left."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import spatial, stats

from bnnexp.data.dataset.encoding import Encoding, input_count
from bnnexp.data.table.cells import quoted
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.likelihoods.mixture import MixtureNoise
from bnnexp.numerics.model.prediction import ValuePrediction
from bnnexp.numerics.scaling import Scaling
from bnnexp.numerics.target import Target
from bnnexp.reasons import Code, Reason

MOST_ROWS = 2000
# A correlation must be so large to matter, and so many standard errors from 0 to be more than chance.
MATTERS, ERRORS = 0.4, 5.0
# The mean may be off by so many standard errors, or by this share of the error.
BIAS_ERRORS, BIAS_MATTERS = 4.0, 0.1
# The sd may be so many times too small or too large. A fit is closer to its own rows than to new ones.
TOO_NARROW, TOO_WIDE = 2.0, 5.0
MOMENT_ROWS = 5000


def _residuals(posterior: Posterior, x: Floats, y: Floats) -> Floats:
    """(rows, classes or 1). A regression's are normal scores, so that no few rows decide."""
    found = predict(posterior, x, y)
    if isinstance(found, ValuePrediction):
        return stats.norm.ppf(found.cdf.clip(0.001, 0.999))[:, None]
    return (y[:, None] == np.arange(found.mean.shape[1])) - found.mean


def _neighbours(x: Floats, encoding: Encoding) -> dict[str, NDArray[np.intp]]:
    """Pairs of rows (2, pairs) that are next to each other along each numeric feature, and over them all."""
    found, start = {}, 0
    for code in encoding.features:
        if not code.labels:
            order = np.argsort(x[:, start], kind="stable")
            found[quoted(code.name)] = np.array([order[1:], order[:-1]])
        start += input_count(code)
    if len(encoding.features) > len(found) or len(found) > 1:
        found["the features together"] = spatial.KDTree(x).query(x, 2)[1].T
    return found


def residual_reason(posterior: Posterior, target: Target, encoding: Encoding) -> Reason | None:
    # Rows with equal inputs may be copies, and a file's order must not choose among ties.
    distinct = np.unique(target.x, axis=0, return_index=True)[1]
    rows = np.random.default_rng(0).permutation(distinct)[:MOST_ROWS]
    if len(rows) <= ERRORS**2:
        return None
    residuals = _residuals(posterior, target.x[rows], target.y[rows])
    # Residuals far below the noise that the model expects do no harm, whatever their pattern.
    size = max(np.square(residuals).sum(axis=1).mean(), 0.1 if encoding.target.labels else 1.0)
    found = {
        name: residuals[pairs].prod(axis=0).sum(axis=1).mean() / size
        for name, pairs in _neighbours(target.x[rows], encoding).items()
    }
    name = max(found, key=found.__getitem__)
    if not found[name] > max(MATTERS, ERRORS / math.sqrt(len(rows))):
        return None
    return Reason(Code.RESIDUALS, {"along": name, "correlation": float(found[name])})


def moment_reason(posterior: Posterior, target: Target, scaling: Scaling) -> Reason | None:
    """Whether a regression's `mean` and `sd` are out of keeping with the rows that it was fitted to."""
    rows = np.random.default_rng(0).permutation(target.rows)[:MOMENT_ROWS]
    if not isinstance(found := predict(posterior, target.x[rows], scaling=scaling), ValuePrediction):
        return None
    y, mean = scaling.centre + scaling.scale * target.y[rows], found.mean[:, 0]
    error, sd = (float(np.sqrt(np.mean(values**2))) for values in (y - mean, found.sd))
    facts = {"mixture": isinstance(posterior.model.likelihood, MixtureNoise)}
    if abs(np.mean(y - mean)) > max(error, sd) * max(BIAS_MATTERS, BIAS_ERRORS / math.sqrt(len(y))):
        return Reason(Code.WRONG_MEAN, {**facts, "predicted": float(mean.mean()), "real": float(y.mean())})
    # One wild row says nothing of the others.
    too_narrow = np.sqrt(np.sort(np.square(y - mean))[:-1].sum() / len(y)) > TOO_NARROW * sd
    # Where the fit is all but exact, an sd far below the target's own does no harm.
    if too_narrow or (np.ptp(y) and sd > max(TOO_WIDE * error, y.std())):
        return Reason(Code.WRONG_SPREAD, {**facts, "sd": sd, "error": error})
    return None
