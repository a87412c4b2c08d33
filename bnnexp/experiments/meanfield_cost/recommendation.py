"""The `bnnexp fit` command for the method and depth that a run recommends."""

import shlex
from typing import Any

import pandas as pd

from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.verdicts import ONE_FEATURE, YOURS, trusted_references
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.models.building import settled
from bnnexp.models.keys import DataKeys, ModelKeys
from bnnexp.report.methods import look_of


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
    words += [_word("method", method), _word("depth", depth)]
    own = {name: getattr(keys, name) for name in ModelKeys.model_fields}
    words += [_word(name, value) for name, value in own.items() if value != getattr(ModelKeys(), name)]
    return " ".join([*words, *[f"seed={config.seed}"] * bool(config.seed), "--to", "model.npz"])


def recommendation(config: Config, verdicts: pd.DataFrame, summary: pd.DataFrame) -> str:
    """At the depth where a trusted reference predicts best: the cheapest of it and all that agree."""
    references = trusted_references(summary)
    if references.empty or config.data.path is None or config.budget == "smoke":
        return ""
    depth = int(references.depth[references.test_nll.idxmin()])
    judged = verdicts[(verdicts.depth == depth) & ~verdicts.reason.str.contains(ONE_FEATURE, regex=False)]
    agreeing = (judged.verdict == "agrees").groupby(judged.method).all()
    choices = {REFERENCE, *agreeing.index[agreeing]} - {YOURS, CONTROL}
    rows = summary[(summary.depth == depth) & summary.method.isin(choices)]
    method = str(rows.method[rows.gradients.idxmin()])
    why = (
        "no cheaper method is shown to agree with it"
        if method == REFERENCE
        else "it is the cheapest that agrees"
    )
    return (
        f"NUTS predicts best at depth {depth}. Use {look_of(method).label} there, since {why} in "
        "predictions and "
        "uncertainty. To fit it to all rows, run: "
        f"{fit_command(config, method, depth, 'accuracy' in summary)}"
    )
