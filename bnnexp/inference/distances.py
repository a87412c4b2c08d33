"""How far apart two posteriors' predictions are, and how near counts as agreeing."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.prediction import Prediction

# Two posteriors agree within these distances.
TOLERANCES = {"prediction": 0.05, "spread": 0.2}


def distances(
    fit: Prediction, reference: Prediction, mean: Callable[[Floats], Any] = np.mean
) -> dict[str, Any]:
    """The two distances, and the ratio that says which way the spread errs. `mean` averages over the rows.

    Spreads are compared as sums over the rows, so that rows which both call certain count for little.
    """
    own, true = fit.epistemic_sd, reference.epistemic_sd
    total = np.maximum(mean(true), np.finfo(np.float32).tiny)
    return {
        "prediction_distance": mean(fit.total_variation(reference)),
        "spread_distance": mean(np.abs(own - true)) / total,
        "spread_ratio": mean(own) / total,
    }


class Floor(NamedTuple):
    """How near two halves of a reference's chains must be."""

    region: str
    measure: str
    share: float  # of the measure's tolerance

    def is_met(self, first: Prediction, second: Prediction) -> bool:
        return distances(first, second)[f"{self.measure}_distance"] < self.share * TOLERANCES[self.measure]
