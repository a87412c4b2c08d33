"""The `bnnexp fit` command for the method and depth that a run recommends."""

import shlex
from typing import Any

import pandas as pd

from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.costs import agreeing, costs_at, open_aspects
from bnnexp.experiments.meanfield_cost.verdicts import trusted_references
from bnnexp.fitting.building import settled
from bnnexp.fitting.keys import DataKeys, ModelKeys
from bnnexp.inference.methods import REFERENCE
from bnnexp.report.methods import style_of


def _word(name: str, value: Any) -> str:
    """As the command line takes it."""
    if isinstance(value, tuple):
        value = f"[{','.join(map(_item, value))}]"
    elif value is None or isinstance(value, bool):
        value = {None: "null", True: "true", False: "false"}[value]
    return shlex.quote(f"{name}={value}")


def _item(name: str) -> str:
    quote = "'" if '"' in name else '"'
    return name if name.isalnum() and name != "null" else quote + name + quote


def fit_command(config: Config, method: str, depth: int, classify: bool) -> str:
    """It names every key in which this run's model differs from the defaults of `bnnexp fit`."""
    keys, words = settled(config, REFERENCE, classify), ["bnnexp", "fit"]
    data = {name: getattr(keys.data, name) for name in DataKeys.model_fields}
    words += [
        _word(f"data.{name}", value) for name, value in data.items() if value != getattr(DataKeys(), name)
    ]
    words += [_word("method", method), *[_word("depth", depth)] * config.has_depths]
    idle = () if config.has_depths else ("width", "activation")
    own = {name: getattr(keys, name) for name in ModelKeys.model_fields if name not in idle}
    words += [_word(name, value) for name, value in own.items() if value != getattr(ModelKeys(), name)]
    return " ".join([*words, *[f"seed={config.seed}"] * bool(config.seed), "--to", "model.npz"])


def recommendation(config: Config, verdicts: pd.DataFrame, summary: pd.DataFrame) -> str:
    """At the depth where a trusted reference predicts best: the cheapest of it and all that agree."""
    references = trusted_references(summary)
    if references.empty or config.data.path is None or config.budget == "smoke":
        return ""
    depth = int(references.depth[references.test_nll.idxmin()])
    costs = agreeing(verdicts, summary, depth, *open_aspects(summary))
    cheaper = [*costs.index[costs < costs_at(summary, depth)[REFERENCE]], REFERENCE]
    built_in = next(method for method in cheaper if method not in config.own_methods)
    if cheaper[1:]:
        why = "it is the cheapest that agrees with NUTS in predictions and uncertainty"
    elif len(costs):
        why = f"{style_of(costs.index[0]).label}, the cheapest method that agrees with it, costs more"
    else:
        why = "no other method is shown to agree with it in predictions and uncertainty"
    use = f"Use {style_of(cheaper[0]).label}"
    advice = f"NUTS predicts best at depth {depth}. {use} there" if summary.depth.nunique() > 1 else use
    which = "it" if built_in == cheaper[0] else f"{style_of(built_in).label}, the best built-in choice,"
    command = fit_command(config, built_in, depth, "accuracy" in summary)
    return f"{advice}, since {why}. To fit {which} to all rows, run: {command}"
