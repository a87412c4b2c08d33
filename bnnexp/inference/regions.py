"""The rows at which posteriors are compared."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import UNSCALED, predict
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.prediction import Prediction
from bnnexp.numerics.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Regions:
    """Inputs are the network's, and `test_y` is in the user's own units."""

    test_x: NDArray[Any]  # the region `data`: held-out rows
    test_y: Floats
    away_x: NDArray[Any]  # the region `away`
    grid_x: NDArray[Any]  # the region `grid`, which is only drawn and may have no rows
    scaling: Scaling = UNSCALED

    def predictions(self, posterior: Posterior) -> dict[str, Prediction]:
        """By region."""
        found = {
            "data": predict(posterior, self.test_x, self.test_y, self.scaling),
            "away": predict(posterior, self.away_x, scaling=self.scaling),
        }
        if len(self.grid_x):
            found["grid"] = predict(posterior, self.grid_x, scaling=self.scaling)
        return found
