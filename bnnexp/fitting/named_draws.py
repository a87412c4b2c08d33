"""A model's draws as ArviZ takes them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from bnnexp.data.dataset.encoding import ColumnCode
from bnnexp.fitting.fitted import Fitted
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.mcmc.settings import TALLIED
from bnnexp.numerics.model import perceptron_of
from bnnexp.numerics.model.module import ModuleNetwork
from bnnexp.numerics.torch_settings import standard_torch

PART_ROWS = 500


class Observed(NamedTuple):
    rows: Floats  # these two as `Fitted.predict` takes them
    y: Floats
    shown: NDArray[Any]  # y, with classes numbered as the user knows them


def _input_names(feature: ColumnCode) -> list[str]:
    """Of two categories, the second is the one that gives a 1."""
    labels = () if feature.as_code else feature.labels if len(feature.labels) > 2 else feature.labels[1:]
    return [f"{feature.name}={label}" for label in labels] or [feature.name]


def _weights(fitted: Fitted, draws: Floats) -> tuple[dict[str, Floats], dict[str, list[str]]]:
    """By name, and the names of their axes."""
    model, dims = fitted.posterior.model, dict[str, list[str]]()
    if isinstance(model.network, ModuleNetwork):
        shapes = dict(model.network.shapes)
    else:
        shapes, before = {}, "input"
        for number, (units, inputs) in enumerate(perceptron_of(model).shapes, 1):
            layer = f"layer{number}"
            shapes |= {f"{layer}_weight": (units, inputs), f"{layer}_bias": (units,)}
            dims |= {f"{layer}_weight": [f"{layer}_unit", before], f"{layer}_bias": [f"{layer}_unit"]}
            before = f"{layer}_unit"
    pieces = np.split(draws, np.cumsum([math.prod(shape) for shape in shapes.values()]), axis=-1)
    named = {
        name: piece.reshape(*draws.shape[:2], *shape)
        for (name, shape), piece in zip(shapes.items(), pieces, strict=False)
    }
    scaling = fitted.schema.encoding.target.scaling
    own = model.likelihood.named_parameters(pieces[-1], scaling)
    return named | {f"likelihood_{name}" if name in named else name: own[name] for name in own}, dims


def _statistics(arrays: Mapping[str, Floats]) -> dict[str, Floats]:
    """Under ArviZ's names. A thinned draw stands for all of the transitions since the one before."""
    if "log_density" not in arrays:
        return {}
    found = {"lp": arrays["log_density"]}
    found["step_size"] = np.broadcast_to(arrays["step_size"][:, None], found["lp"].shape)
    if "tally" in arrays:
        since = dict(
            zip(TALLIED, np.diff(arrays["tally"], axis=1, prepend=0).transpose(2, 0, 1), strict=True)
        )
        found |= {
            "acceptance_rate": since["acceptance"] / since["transitions"],
            "diverging": since["diverged"] > 0,
            "reached_max_treedepth": since["hit_limit"] > 0,
            "n_steps": since["gradients"].astype(int),
        }
    return found


@standard_torch()
def _log_likelihood(fitted: Fitted, rows: Floats, y: Floats) -> Floats:
    """(draws, rows), in the target's own units. Gaps are filled as they were in training."""
    posterior, encoding, parts = fitted.posterior, fitted.schema.encoding, []
    parameters, scaled = torch.tensor(posterior.parameters()).double(), encoding.target.scaling(y)
    for own in np.array_split(np.arange(len(y)), math.ceil(len(y) / PART_ROWS)):
        outputs = torch.tensor(posterior.outputs(encoding.inputs(rows[own]))).double()
        parts.append(posterior.model.likelihood.log_density(outputs, parameters, torch.tensor(scaled[own])))
    has_units = ~posterior.model.likelihood.has_probability(torch.tensor(scaled)).numpy()
    return torch.hstack(parts).numpy() - has_units * math.log(encoding.target.scaling.scale)


def inference_data(fitted: Fitted, observed: Observed | None = None) -> Any:
    try:
        import arviz
    except ImportError:
        raise ImportError("to_arviz needs ArviZ: pip install arviz, or bnnexp's extra `arviz`") from None
    encoding, draws = fitted.schema.encoding, fitted.posterior.arrays["draws"]
    draws = draws if draws.ndim == 3 else draws[None]
    named, dims = _weights(fitted, draws)
    groups: dict[str, Any] = {"posterior": named, "sample_stats": _statistics(fitted.posterior.arrays)}
    if observed:
        groups["log_likelihood"] = {
            "y": _log_likelihood(fitted, observed.rows, observed.y).reshape(*draws.shape[:2], -1)
        }
        groups["observed_data"] = {"y": observed.shown}
    groups = {name: group for name, group in groups.items() if group}
    coords = {"input": [name for feature in encoding.features for name in _input_names(feature)]}
    coords["input"] += [f"{feature.name} is blank" for feature in encoding.features if feature.marked]
    options: dict[str, Any] = {"coords": coords, "dims": dims | {"y": ["row"]}}
    # ArviZ 1 takes the groups as one argument.
    if not arviz.__version__.startswith("0."):
        return arviz.from_dict(groups, **options)
    return arviz.from_dict(**groups, **options)
