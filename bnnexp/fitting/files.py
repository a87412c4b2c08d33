"""Saved models."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import TemplateError
from pydantic import ConfigDict, TypeAdapter, ValidationError

from bnnexp.data.archives import Archive
from bnnexp.data.dataset.schema import TableSchema
from bnnexp.errors import UserError
from bnnexp.fitting.fitted import Fitted
from bnnexp.fitting.keys import FitSettings
from bnnexp.fitting.new_units import Units
from bnnexp.fitting.signature import PROBE_ARRAYS, Signature, probe_arrays
from bnnexp.inference.registry import Method
from bnnexp.migrations.models import migrate
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.likelihoods import likelihoods_of, noises
from bnnexp.numerics.model import Model, perceptron_of
from bnnexp.numerics.model.likelihood import PLAIN_LIKELIHOODS, Classification, Likelihood
from bnnexp.numerics.model.module import Builder
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior, LearnedScales
from bnnexp.report.reasons import in_words
from bnnexp.runner.destination import check_replaceable
from bnnexp.runner.files import write_over
from bnnexp.runner.unit import Arrays

MODELS = Archive(
    "model", 3, "bnnexp fit", "bnnexp fit, or from models/ of a run of experiment=meanfield_cost", migrate
)


@dataclass(frozen=True)
class SavedLikelihood:
    name: str
    fields: dict[str, Any]

    def loaded(self) -> Likelihood:
        kinds = [*PLAIN_LIKELIHOODS, *(kind for noise in noises() for kind in likelihoods_of(noise))]
        return TypeAdapter({kind.name: kind for kind in kinds}[self.name]).validate_python(self.fields)


@dataclass(frozen=True)
class ModelDescription:
    """All of a model but its arrays. The network is stated, so no later reading of `settings` changes it."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    settings: dict[str, Any]
    schema: TableSchema
    architecture: Perceptron | Signature
    likelihood: SavedLikelihood
    learned_scales: bool
    units: Units | None = None

    def prior(self, network: Network, sd: Floats) -> GaussianPrior | LearnedScales:
        return LearnedScales(sd, groups=network.groups) if self.learned_scales else GaussianPrior(sd)


def model_bytes(fitted: Fitted) -> bytes:
    model = fitted.posterior.model
    settings = {name: getattr(fitted.settings, name) for name in FitSettings.model_fields}
    # A file that is shared names no folder.
    settings |= {"network": None, "prior": Path(fitted.settings.prior).name}
    network = model.network
    description = ModelDescription(
        settings,
        fitted.schema,
        Signature(fitted.network, (network.inputs, network.outputs), network.size)
        if fitted.network
        else perceptron_of(model),
        SavedLikelihood(model.likelihood.name, asdict(model.likelihood)),
        isinstance(model.prior, LearnedScales),
        fitted.units,
    )
    # Draws are weights, so a prior's own coordinates are not needed again.
    factor = model.prior.factor
    prior_sd = model.prior.sd if factor is None else np.linalg.norm(factor.reshape(len(factor), -1), axis=1)
    probe = probe_arrays(fitted) if fitted.network else {}
    return MODELS.pack(description, {"prior_sd": prior_sd, **probe, **fitted.posterior.saved()})


def check_is_model(path: Path) -> None:
    check_replaceable(path, "a saved model", MODELS.begins)


def save_model(fitted: Fitted, path: Path) -> None:
    check_is_model(path)
    write_over(path, model_bytes(fitted))


def _holds_together(fitted: Fitted) -> bool:
    schema, posterior = fitted.schema, fitted.posterior
    features, target = schema.encoding.features, schema.encoding.target
    if (
        len(schema.ranges) != len(features)
        or math.prod(schema.encoding.shape or [len(features)]) != len(features)
        or len(set(schema.classes)) != len(target.labels)
        or any(code.labels and code.fill not in range(len(code.labels)) for code in features)
        or not {feature.name for feature in features} <= set(schema.columns)
        or min(code.scaling.scale for code in (*features, target)) <= 0
        or isinstance(posterior.model.likelihood, Classification) != bool(target.labels)
        or (
            fitted.units
            and not (fitted.units.known and len(fitted.units.sds) == posterior.model.network.outputs)
        )
        or not isinstance(posterior.diagnostics, dict)
        or ("draws" in posterior.arrays and posterior.arrays["draws"].shape[-1] != posterior.model.size)
    ):
        return False
    with np.errstate(all="ignore"):
        found = fitted.predict(np.full((1, len(features)), np.nan))
    in_words(posterior.reason)  # raises if it lacks a fact
    finite = all(np.isfinite(array).all() for array in found.columns(target.labels).values())
    return finite and found.mean.shape == (1, len(target.labels) or 1)


def _network(
    path: Path, description: ModelDescription, build: Builder | None, probe: Arrays
) -> tuple[Network, str]:
    """And its name, if it is the user's own."""
    stated = description.architecture
    if isinstance(stated, Perceptron):
        if build:
            raise UserError(f"{path} was not fitted with a network of your own. Leave network out.")
        return stated, ""
    if not build:
        raise UserError(
            f"{path} was fitted with your own network {stated.name}, and a model holds no code. Name it "
            f"again: network=FILE.py:{stated.name} on the command line, or network={stated.name} in Python."
        )
    if not stated.suits(probe):
        raise MODELS.damaged(path, "it lacks the outputs by which its network is known")
    return stated.matching(build, probe, description.schema.encoding.shape), stated.name


def read_model(path: Path, build: Builder | None = None) -> Fitted:
    """Raises `UserError` for a file that is missing, foreign, damaged or of a newer format."""
    description, arrays = MODELS.read(path, ModelDescription, ("prior_sd", "diagnostics", "reason"))
    try:
        settings = FitSettings.model_validate(description.settings)
        likelihood = description.likelihood.loaded()
    except (ValidationError, KeyError):
        raise MODELS.damaged(path, "it has a method or a setting that this bnnexp does not know") from None
    probe = {name: arrays.pop(name) for name in PROBE_ARRAYS if name in arrays}
    network, name = _network(path, description, build, probe)
    settings = settings.model_copy(update={"network": None})  # whatever the file says, it names no code
    try:
        model = Model(network, likelihood, description.prior(network, arrays.pop("prior_sd")))
        posterior = Method(settings.method).load(model, arrays)
        fitted = Fitted(settings, description.schema, posterior, name, description.units)
        if _holds_together(fitted):
            return fitted
    except (ValueError, LookupError, TypeError, RuntimeError, ArithmeticError, TemplateError):
        pass
    raise MODELS.damaged(path, "its arrays, its network and its columns do not fit together")
