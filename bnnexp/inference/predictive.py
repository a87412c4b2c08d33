"""From a posterior to each row's prediction, its uncertainty and its score, in the user's own units."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from bnnexp.inference.posterior import Posterior
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.prediction import Prediction
from bnnexp.numerics.scaling import Scaling
from bnnexp.numerics.torch_settings import standard_torch

# Outputs held at once, so that memory does not grow with the rows.
CHUNK_VALUES = 2**19
UNSCALED = Scaling()


def _of_rows(
    posterior: Posterior, x: NDArray[np.floating], y: Floats | None, levels: Sequence[float]
) -> Prediction:
    outputs, parameters = (
        torch.from_numpy(array.astype(np.float64)) for array in (posterior.outputs(x), posterior.parameters())
    )
    return posterior.model.likelihood.predictive(outputs, parameters, y, levels)


@standard_torch()
def predict(
    posterior: Posterior,
    x: NDArray[np.floating],
    y: Floats | None = None,
    scaling: Scaling = UNSCALED,
    levels: Sequence[float] = (),
) -> Prediction:
    """In the units that `scaling` takes to the network's. y is a class's number, or such a value."""
    step, y = max(1, CHUNK_VALUES // posterior.outputs(x[:1]).size), None if y is None else scaling(y)
    chunks = (slice(start, start + step) for start in range(0, len(x), step))
    parts = (_of_rows(posterior, x[rows], None if y is None else y[rows], levels) for rows in chunks)
    likelihood = posterior.model.likelihood
    has_probability = False if y is None else likelihood.has_probability(torch.from_numpy(y)).numpy()
    return likelihood.prediction.joined(parts, len(x)).unscaled(scaling, has_probability)
