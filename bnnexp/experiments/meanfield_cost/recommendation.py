"""The `bnnexp fit` command for the method and depth that a run recommends."""

import shlex
from typing import Any

from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.prose import PROSE
from bnnexp.experiments.meanfield_cost.views import Outcome
from bnnexp.fitting.keys import DataKeys, FitSettings, ModelKeys
from bnnexp.fitting.prepared import PreparedFit
from bnnexp.inference.methods import REFERENCE, approximations


def _word(name: str, value: Any) -> str:
    """As the command line takes it."""
    if isinstance(value, tuple):
        value = f"[{','.join(map(_item, value))}]"
    elif value is None or isinstance(value, bool):
        value = {None: "null", True: "true", False: "false"}[value]
    return shlex.quote(f"{name}={value}")


def _item(name: str | float | None) -> str:
    if not isinstance(name, str):
        return "null" if name is None else str(name)
    quote = "'" if '"' in name else '"'
    return name if name.isalnum() and name != "null" else quote + name + quote


def fit_command(config: Config, keys: FitSettings, depth: int) -> str:
    """It names every key in which this run's model differs from the defaults of `bnnexp fit`."""
    words = ["bnnexp", "fit"]
    data = {name: getattr(config.data, name) for name in DataKeys.model_fields}
    words += [
        _word(f"data.{name}", value) for name, value in data.items() if value != getattr(DataKeys(), name)
    ]
    words += [_word("method", keys.method), *[_word("depth", depth)] * config.has_depths]
    idle = () if config.has_depths else ("width", "activation")
    own = {name: getattr(keys, name) for name in ModelKeys.model_fields if name not in idle}
    words += [_word(name, value) for name, value in own.items() if value != getattr(ModelKeys(), name)]
    return " ".join([*words, *[f"seed={config.seed}"] * bool(config.seed), "--to", "model.npz"])


def recommendation(config: Config, outcome: Outcome, fit: PreparedFit) -> str:
    """At the depth where a trusted reference predicts best: the cheapest of it and all that agree."""
    references = outcome.trusted_references
    if references.empty or config.data.path is None or config.budget == "smoke":
        return ""
    depth = int(references.test_nll.idxmin())
    cheaper = outcome.worth_using(depth, *outcome.aspects)
    built_in = next((name for name in cheaper if name in approximations()), REFERENCE)
    return PROSE.text(
        "recommendation",
        has_depths=len(outcome.references) > 1,
        all_trusted=len(references) == len(outcome.references),
        depth=depth,
        best=[*cheaper, REFERENCE][0],
        cheaper=cheaper,
        others_agree=len(outcome.agreeing(depth, *outcome.aspects)),
        built_in=built_in,
        command=fit_command(config, fit.by(built_in).settings, depth),
    )
