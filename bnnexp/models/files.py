"""Saved models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, ValidationError

from bnnexp.data.archives import Archive
from bnnexp.inference.registry import Method
from bnnexp.models.fitted import Fitted, Origin
from bnnexp.models.keys import DEFAULTS, Recipe
from bnnexp.numerics.model import Architecture, Likelihood, Model, WeightPrior

MODELS = Archive(
    "model", 1, "bnnexp fit", "bnnexp fit, or from models/ of a run of experiment=meanfield_cost"
)


@dataclass(frozen=True)
class Description:
    """All of a model but its arrays. The network is stated, so no later reading of `recipe` changes it."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    recipe: dict[str, Any]
    origin: Origin
    architecture: Architecture
    likelihood: Likelihood
    noise: float | None


def model_bytes(fitted: Fitted) -> bytes:
    model, recipe = (
        fitted.posterior.model,
        {name: getattr(fitted.recipe, name) for name in Recipe.model_fields},
    )
    description = Description(recipe, fitted.origin, model.architecture, model.likelihood, model.noise)
    return MODELS.pack(description, {"prior_sd": model.prior.sd, **fitted.posterior.saved()})


def _holds_together(fitted: Fitted) -> bool:
    origin, posterior = fitted.origin, fitted.posterior
    features, target = origin.encoding.features, origin.encoding.target
    if (
        len(origin.ranges) != len(features)
        or len(origin.classes) != len(target.labels)
        or not {feature.name for feature in features} <= set(origin.columns)
        or min(code.scaling.scale for code in (*features, target)) <= 0
        or not isinstance(posterior.diagnostics, dict)
        or ("draws" in posterior.arrays and posterior.arrays["draws"].shape[-1] != posterior.model.size)
    ):
        return False
    with np.errstate(all="ignore"):
        found = fitted.predict(np.full((1, len(features)), np.nan))
    finite = all(np.isfinite(array).all() for array in found.values())
    return (
        finite
        and found["mean"].shape == (1, len(target.labels) or 1)
        and ("sd" in found) != bool(target.labels)
    )


def read_model(path: Path) -> Fitted:
    """Raises `UserError` for a file that is missing, foreign, damaged or of a newer format."""
    description, arrays = MODELS.read(path, Description, ("prior_sd", "diagnostics", "reason"))
    try:
        recipe = Recipe.model_validate(DEFAULTS | description.recipe)
    except ValidationError:
        raise MODELS.damaged(path, "it has a method or a setting that this bnnexp does not know") from None
    try:
        prior = WeightPrior(arrays.pop("prior_sd"))
        model = Model(description.architecture, description.likelihood, prior, description.noise)
        fitted = Fitted(recipe, description.origin, Method(recipe.method).load(model, arrays))
        if _holds_together(fitted):
            return fitted
    except (ValueError, LookupError, TypeError, RuntimeError, ArithmeticError):
        pass
    raise MODELS.damaged(path, "its arrays, its network and its columns do not fit together")
