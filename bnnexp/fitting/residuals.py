"""Whether a fit has missed a pattern in its training rows: neighbouring rows then have like residuals."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import spatial, stats

from bnnexp.data.dataset.encoding import Encoding, input_count
from bnnexp.data.table.cells import quoted
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.prediction import ValuePrediction
from bnnexp.numerics.target import Target
from bnnexp.reasons import Code, Reason

MOST_ROWS = 2000
# A correlation must be so large to matter, and so many standard errors from 0 to be more than chance.
MATTERS, ERRORS = 0.4, 5.0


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
