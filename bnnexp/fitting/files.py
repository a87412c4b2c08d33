"""Saved models."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import ConfigDict, ValidationError

from bnnexp.data.archives import Archive
from bnnexp.data.dataset.schema import TableSchema, typed
from bnnexp.errors import UserError
from bnnexp.fitting.fitted import Fitted
from bnnexp.fitting.keys import FitSettings
from bnnexp.fitting.networks import Signature
from bnnexp.inference.registry import Method
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import Model, perceptron_of
from bnnexp.numerics.model.hurdle import Hurdle
from bnnexp.numerics.model.likelihood import (
    Bernoulli,
    Categorical,
    FixedNoise,
    LearnedNoise,
    Likelihood,
    VaryingNoise,
)
from bnnexp.numerics.model.module import Builder
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior, LearnedScales
from bnnexp.numerics.model.student import StudentNoise
from bnnexp.runner.destination import check_replaceable
from bnnexp.runner.files import write_over

MODELS = Archive(
    "model", 2, "bnnexp fit", "bnnexp fit, or from models/ of a run of experiment=meanfield_cost"
)
SAVED_AS: dict[type[Likelihood], Any] = {
    Bernoulli: "bernoulli",
    Categorical: "categorical",
    FixedNoise: "gaussian",
    LearnedNoise: "gaussian",
    VaryingNoise: "varying",
    StudentNoise: "student",
    Hurdle: "hurdle",
}


@dataclass(frozen=True)
class ModelDescription:
    """All of a model but its arrays. The network is stated, so no later reading of `recipe` changes it."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    recipe: dict[str, Any]
    origin: TableSchema
    architecture: Perceptron | Signature
    likelihood: Literal["bernoulli", "categorical", "gaussian", "varying", "student", "hurdle"]
    noise: float | None  # of a gaussian likelihood, unless it is learned
    robust: Hurdle = field(default_factory=Hurdle)  # the settings of a student or hurdle likelihood
    learned_scales: bool = False

    def model(self, network: Network, prior_sd: Floats) -> Model:
        likelihoods = {
            "bernoulli": Bernoulli(),
            "categorical": Categorical(network.outputs),
            "gaussian": LearnedNoise() if self.noise is None else FixedNoise(self.noise),
            "varying": VaryingNoise(),
            "student": StudentNoise(self.robust.floor, self.robust.link),
            "hurdle": self.robust,
        }
        prior = (
            LearnedScales(prior_sd, groups=network.groups) if self.learned_scales else GaussianPrior(prior_sd)
        )
        return Model(network, likelihoods[self.likelihood], prior)


def model_bytes(fitted: Fitted) -> bytes:
    model, likelihood = fitted.posterior.model, fitted.posterior.model.likelihood
    recipe = {name: getattr(fitted.recipe, name) for name in FitSettings.model_fields}
    recipe |= {
        "network": None,
        "prior": Path(fitted.recipe.prior).name,
    }  # a file that is shared names no folder
    noise = likelihood.sd if isinstance(likelihood, FixedNoise) else None
    robust = Hurdle(**vars(likelihood)) if isinstance(likelihood, StudentNoise) else Hurdle()
    stated = SAVED_AS[type(likelihood)], noise, robust, isinstance(model.prior, LearnedScales)
    network = Signature.of(model.network, fitted.network) if fitted.network else perceptron_of(model)
    description = ModelDescription(recipe, fitted.origin, network, *stated)
    # Draws are weights, so a prior's own coordinates are not needed again.
    factor = model.prior.factor
    prior_sd = model.prior.sd if factor is None else np.linalg.norm(factor.reshape(len(factor), -1), axis=1)
    return MODELS.pack(description, {"prior_sd": prior_sd, **fitted.posterior.saved()})


def check_is_model(path: Path) -> None:
    check_replaceable(path, "a saved model", MODELS.begins)


def save_model(fitted: Fitted, path: Path) -> None:
    check_is_model(path)
    write_over(path, model_bytes(fitted))


def _from_format_1(origin: TableSchema) -> TableSchema:
    """Of a file, it kept True and 0.5 as text, and named t and T as "t (column 1)" and "T (column 2)"."""
    bare = [re.sub(r" \(column \d+\)$", "", name) for name in origin.columns]
    folded = [name.casefold() for name in bare]
    names = {
        old: (new if bare.count(new) == 1 < folded.count(new.casefold()) else old) or f"column {position}"
        for position, (old, new) in enumerate(zip(origin.columns, bare, strict=True), 1)
    }
    *features, target = (
        replace(code, name=names.get(code.name, code.name))
        for code in (*origin.encoding.features, origin.encoding.target)
    )
    encoding = replace(origin.encoding, features=tuple(features), target=target)
    classes = typed(target.labels) if origin.from_file else origin.classes
    return replace(origin, columns=tuple(names.values()), encoding=encoding, classes=classes)


def _holds_together(fitted: Fitted) -> bool:
    origin, posterior = fitted.origin, fitted.posterior
    features, target = origin.encoding.features, origin.encoding.target
    if (
        len(origin.ranges) != len(features)
        or len(set(origin.classes)) != len(target.labels)
        or any(code.labels and code.fill not in range(len(code.labels)) for code in features)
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


def _network(path: Path, stated: Perceptron | Signature, build: Builder | None) -> tuple[Network, str]:
    """And its name, if it is the user's own."""
    if isinstance(stated, Perceptron):
        if build:
            raise UserError(f"{path} was not fitted with a network of your own. Leave network out.")
        return stated, ""
    if not build:
        raise UserError(
            f"{path} was fitted with your own network {stated.name}, and a model holds no code. Name it "
            f"again: network=FILE.py:{stated.name} on the command line, or network={stated.name} in Python."
        )
    return stated.matching(build), stated.name


def read_model(path: Path, build: Builder | None = None) -> Fitted:
    """Raises `UserError` for a file that is missing, foreign, damaged or of a newer format."""
    description, arrays, version = MODELS.read(path, ModelDescription, ("prior_sd", "diagnostics", "reason"))
    try:
        recipe = FitSettings.model_validate(
            description.recipe | ({"scaling": "plain"} if version == 1 else {})
        )
    except ValidationError:
        raise MODELS.damaged(path, "it has a method or a setting that this bnnexp does not know") from None
    network, name = _network(path, description.architecture, build)
    recipe = recipe.model_copy(update={"network": None})  # whatever the file says, it names no code
    try:
        model = description.model(network, arrays.pop("prior_sd"))
        origin = _from_format_1(description.origin) if version == 1 else description.origin
        fitted = Fitted(recipe, origin, Method(recipe.method).load(model, arrays), name)
        if _holds_together(fitted):
            return fitted
    except (ValueError, LookupError, TypeError, RuntimeError, ArithmeticError):
        pass
    raise MODELS.damaged(path, "its arrays, its network and its columns do not fit together")
