"""Saved models of formats 1 and 2."""

import re
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bnnexp.data.archives import Contents
from bnnexp.data.dataset.schema import typed
from bnnexp.numerics.model.module import trainable
from bnnexp.numerics.model.module_weights import matrix_fan_ins
from bnnexp.reasons import Code, Reason, reason_json

PROBED_ROWS, MOST_INPUTS = 13, 10**6


def _from_format_1(description: dict[str, Any]) -> dict[str, Any]:
    """Of a file, it kept True and 0.5 as text, and named t and T as "t (column 1)" and "T (column 2)"."""
    origin, encoding = description["origin"], description["origin"]["encoding"]
    bare = [re.sub(r" \(column \d+\)$", "", name) for name in origin["columns"]]
    folded = [name.casefold() for name in bare]
    names = {
        old: (new if bare.count(new) == 1 < folded.count(new.casefold()) else old) or f"column {position}"
        for position, (old, new) in enumerate(zip(origin["columns"], bare, strict=True), 1)
    }
    *features, target = (
        code | {"name": names.get(code["name"], code["name"])}
        for code in (*encoding["features"], encoding["target"])
    )
    from_file = encoding["target"]["name"] in origin["columns"]
    origin = origin | {
        "columns": list(names.values()),
        "encoding": {"features": features, "target": target},
        "classes": typed(target["labels"]) if from_file else origin["classes"],
    }
    return description | {"origin": origin, "recipe": description["recipe"] | {"scaling": "plain"}}


def _likelihood(description: dict[str, Any]) -> dict[str, Any]:
    """The settings of every kind stood side by side."""
    name, noise, robust = description["likelihood"], description["noise"], description.get("robust", {})
    if name == "gaussian":
        name = "learned_noise" if noise is None else "fixed_noise"
    fields = {
        "categorical": {"classes": len(description["origin"]["classes"])},
        "fixed_noise": {"sd": noise},
        "student": {key: value for key, value in robust.items() if key != "common"},
        "hurdle": robust,
    }
    return {"name": name, "fields": fields.get(name, {})}


def _irregular(*shape: int) -> Tensor:
    return torch.tensor(1.4 * np.sin(np.arange(1, np.prod(shape) + 1) ** 2.0)).reshape(shape).float()


def _probe(architecture: dict[str, Any]) -> dict[str, NDArray[np.float32]]:
    """The user's network was known by its outputs on fixed rows. Their weights are `probe_weights`."""
    if "probed" not in architecture:
        return {}
    inputs, outputs = architecture["sizes"]
    if not 0 < inputs <= MOST_INPUTS:
        raise ValueError("no table gave so many inputs")
    return {
        "probe_x": (_irregular(PROBED_ROWS, inputs) * torch.logspace(-1, 1.5, PROBED_ROWS)[:, None]).numpy(),
        "probe_outputs": np.array(architecture["probed"], np.float32).reshape(PROBED_ROWS, outputs),
    }


def probe_weights(module: nn.Module, x: Tensor) -> Tensor:
    """(1, size). Those formats did not store them, since they followed from the module's fan-ins."""
    fan_in = np.repeat(
        [*matrix_fan_ins(module, x).values()], [own.numel() for own in trainable(module).values()]
    )
    return _irregular(1, len(fan_in) + 100)[:, 100:] * torch.from_numpy(fan_in**-0.5).float()


def migrate(version: int, stored: Contents) -> Contents:
    description = _from_format_1(stored.description) if version == 1 else stored.description
    text = str(stored.arrays["reason"])
    reason = Reason(Code.STATED, {"text": text}) if text else None
    today = {
        "settings": description["recipe"],
        "schema": description["origin"],
        "architecture": {key: value for key, value in description["architecture"].items() if key != "probed"},
        "likelihood": _likelihood(description),
        "learned_scales": description.get("learned_scales", False),
    }
    return Contents(
        today, stored.arrays | _probe(description["architecture"]) | {"reason": np.array(reason_json(reason))}
    )
