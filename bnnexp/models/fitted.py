"""A posterior with all that takes the user's rows to it, and its predictions back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnnexp.data.dataset.encoding import Encoding
from bnnexp.data.dataset.origin import Origin
from bnnexp.inference.distances import epistemic_sd
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.inference.settings import Effort
from bnnexp.models.building import effort_for, model_for
from bnnexp.models.keys import Recipe
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import Prediction
from bnnexp.numerics.target import Target
from bnnexp.numerics.torch_settings import standard_torch


@dataclass(frozen=True, eq=False)
class Fitted:
    recipe: Recipe
    origin: Origin
    posterior: Posterior

    @property
    def warning(self) -> str:
        """Why it is not to be trusted, or is not what its method's name promises."""
        if self.posterior.reason:
            return f"This model is not to be trusted: {self.posterior.reason}."
        if self.posterior.diagnostics.get("reference") == "pooled":
            return (
                "The chains did not mix, so this model pools many short ones, and is not the exact posterior."
            )
        return ""

    def predict(self, rows: Floats, y: Floats | None = None, levels: Sequence[float] = ()) -> Prediction:
        """Rows (rows, features) and y are numbers in the user's units, or labels' places."""
        encoding = self.origin.encoding
        return predict(self.posterior, encoding.inputs(rows), y, encoding.target.scaling, levels)


def target_for(recipe: Recipe, encoding: Encoding, rows: Floats) -> tuple[Target, Effort]:
    """`rows` end in the column to predict. With none held out, mixing is watched on them."""
    model = model_for(recipe, encoding, recipe.depth)  # refuses too many inputs before they take up memory
    x, y = encoding.inputs(rows[:, :-1]), encoding.target.scaling(rows[:, -1])
    return Target(model, x, y), effort_for(recipe, x)


@standard_torch()
def finished(recipe: Recipe, origin: Origin, target: Target, posterior: Posterior) -> Fitted:
    if not np.isfinite(posterior.outputs(target.x[:1])).all():
        raise FloatingPointError(f"The fit is not finite. {posterior.reason.capitalize()}")
    return Fitted(recipe, origin, posterior)


def prediction_columns(
    found: Mapping[str, Floats], labels: Sequence[str], prefix: str = ""
) -> dict[str, Any]:
    """As every table of predictions has them."""
    mean = found[f"{prefix}mean"]
    if labels:
        values = {f"p_{label}": p for label, p in zip(labels, mean.T, strict=True)}
    else:
        values = {"mean": mean[:, 0], "sd": found[f"{prefix}sd"][:, 0]}
    return values | {"epistemic_sd": epistemic_sd(found[f"{prefix}spread"])}
