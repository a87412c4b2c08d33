"""Saved models of formats 1 and 2."""

import re
from typing import Any

import numpy as np

from bnnexp.data.archives import Contents
from bnnexp.data.dataset.schema import typed
from bnnexp.reasons import Code, Reason, reason_json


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


def migrate(version: int, stored: Contents) -> Contents:
    description = _from_format_1(stored.description) if version == 1 else stored.description
    text = str(stored.arrays["reason"])
    reason = Reason(Code.STATED, {"text": text}) if text else None
    today = {
        "settings": description["recipe"],
        "schema": description["origin"],
        "architecture": description["architecture"],
        "likelihood": _likelihood(description),
        "learned_scales": description.get("learned_scales", False),
    }
    return Contents(today, stored.arrays | {"reason": np.array(reason_json(reason))})
