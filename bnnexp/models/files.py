"""Saved models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import ConfigDict, ValidationError

from bnnexp.data.archives import Archive
from bnnexp.inference.registry import Method
from bnnexp.models.fitted import Fitted, Origin
from bnnexp.models.keys import Recipe
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import Model, perceptron_of
from bnnexp.numerics.model.likelihood import (
    Bernoulli,
    Categorical,
    FixedNoise,
    LearnedNoise,
    Likelihood,
    VaryingNoise,
)
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior

MODELS = Archive(
    "model", 1, "bnnexp fit", "bnnexp fit, or from models/ of a run of experiment=meanfield_cost"
)
SAVED_AS: dict[type[Likelihood], Any] = {
    Bernoulli: "bernoulli",
    Categorical: "categorical",
    FixedNoise: "gaussian",
    LearnedNoise: "gaussian",
    VaryingNoise: "varying",
}


@dataclass(frozen=True)
class ModelDescription:
    """All of a model but its arrays. The network is stated, so no later reading of `recipe` changes it."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    recipe: dict[str, Any]
    origin: Origin
    architecture: Perceptron
    likelihood: Literal["bernoulli", "categorical", "gaussian", "varying"]
    noise: float | None  # of a gaussian likelihood, unless it is learned

    def model(self, prior_sd: Floats) -> Model:
        likelihoods = {
            "bernoulli": Bernoulli(),
            "categorical": Categorical(self.architecture.outputs),
            "gaussian": LearnedNoise() if self.noise is None else FixedNoise(self.noise),
            "varying": VaryingNoise(),
        }
        return Model(self.architecture, likelihoods[self.likelihood], GaussianPrior(prior_sd))


def model_bytes(fitted: Fitted) -> bytes:
    model, likelihood = fitted.posterior.model, fitted.posterior.model.likelihood
    recipe = {name: getattr(fitted.recipe, name) for name in Recipe.model_fields}
    noise = likelihood.sd if isinstance(likelihood, FixedNoise) else None
    description = ModelDescription(
        recipe, fitted.origin, perceptron_of(model), SAVED_AS[type(likelihood)], noise
    )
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
    description, arrays = MODELS.read(path, ModelDescription, ("prior_sd", "diagnostics", "reason"))
    try:
        recipe = Recipe.model_validate(description.recipe)
    except ValidationError:
        raise MODELS.damaged(path, "it has a method or a setting that this bnnexp does not know") from None
    try:
        model = description.model(arrays.pop("prior_sd"))
        fitted = Fitted(recipe, description.origin, Method(recipe.method).load(model, arrays))
        if _holds_together(fitted):
            return fitted
    except (ValueError, LookupError, TypeError, RuntimeError, ArithmeticError):
        pass
    raise MODELS.damaged(path, "its arrays, its network and its columns do not fit together")
