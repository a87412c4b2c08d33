"""A model's draws as ArviZ takes them."""

from typing import Any

import numpy as np

from bnnexp.data.dataset.encoding import ColumnCode
from bnnexp.models.fitted import Fitted
from bnnexp.numerics.model import perceptron_of
from bnnexp.numerics.model.likelihood import LearnedNoise
from bnnexp.numerics.model.student import LEAST_FREEDOM, StudentNoise


def _input_names(feature: ColumnCode) -> list[str]:
    """Of two categories, the second is the one that gives a 1."""
    labels = feature.labels if len(feature.labels) > 2 else feature.labels[1:]
    return [f"{feature.name}={label}" for label in labels] or [feature.name]


def inference_data(fitted: Fitted) -> Any:
    try:
        import arviz
    except ImportError:
        raise ImportError("to_arviz needs ArviZ: pip install arviz, or bnnexp's extra `arviz`") from None
    model, encoding, draws = fitted.posterior.model, fitted.origin.encoding, fitted.posterior.arrays["draws"]
    draws = draws if draws.ndim == 3 else draws[None]
    dims: dict[str, list[str]] = {}
    named, start, before = {}, 0, "input"
    for number, (units, inputs) in enumerate(perceptron_of(model).shapes, 1):
        layer, end = f"layer{number}", start + units * inputs
        named[f"{layer}_weight"] = draws[..., start:end].reshape(*draws.shape[:2], units, inputs)
        named[f"{layer}_bias"] = draws[..., end : end + units]
        dims |= {f"{layer}_weight": [f"{layer}_unit", before], f"{layer}_bias": [f"{layer}_unit"]}
        start, before = end + units, f"{layer}_unit"
    if isinstance(model.likelihood, LearnedNoise):
        named["noise"] = encoding.target.scaling.scale * np.exp(draws[..., -1])
    if isinstance(model.likelihood, StudentNoise):
        named["freedom"] = LEAST_FREEDOM + np.exp(draws[..., -1])
    coords = {"input": [name for feature in encoding.features for name in _input_names(feature)]}
    # ArviZ 1 renamed it.
    convert = getattr(arviz, "convert_to_datatree", None) or arviz.convert_to_inference_data
    return convert(named, coords=coords, dims=dims)
