"""What a run hands out: the rows for the user's own code, and the models that it compared."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnexp.data.dataset.encoding import Encoding
from bnnexp.data.dataset.new_rows import USERS_OWN
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.inputs import Inputs
from bnnexp.fitting.building import settled
from bnnexp.fitting.files import model_bytes
from bnnexp.fitting.fitted import Fitted
from bnnexp.fitting.keys import MAX_DEPTH, FitSettings, ModelKeys
from bnnexp.inference.methods import REFERENCE
from bnnexp.inference.registry import Method
from bnnexp.numerics.gaussian import Floats
from bnnexp.runner.tables import csv_text
from bnnexp.runner.unit import Results

OURS = ("split", "row")


def _as_given(encoding: Encoding, split: int, numbers: NDArray[np.int64], rows: Floats) -> pd.DataFrame:
    """In the user's columns, units and labels, with the gaps left open. Shifted rows have no target."""
    frame = pd.DataFrame({"split": split, "row": numbers})
    for code, values in zip((*encoding.features, encoding.target), rows.T, strict=False):
        name = code.name + USERS_OWN if code.name.casefold() in OURS else code.name
        frame[name] = pd.Series(values).map(dict(enumerate(code.labels))) if code.labels else values
    return frame


def _rows(inputs: Inputs) -> dict[str, bytes]:
    parts: dict[str, list[pd.DataFrame]] = {"train": [], "test": [], "shifted": []}
    for number, split in enumerate(inputs.splits):
        data = split.data
        parts["train"].append(_as_given(data.encoding, number, data.train_lines, data.train))
        parts["test"].append(_as_given(data.encoding, number, data.test_lines, data.test))
        parts["shifted"].append(_as_given(data.encoding, number, -data.test_lines, split.shifted))
    return {f"rows/{name}.csv": csv_text(pd.concat(frames)).encode() for name, frames in parts.items()}


def make_files(config: Config, results: Results) -> dict[str, bytes]:
    inputs = results.plan.inputs
    origin, files = inputs.splits[0].data.origin, _rows(inputs)
    keys = settled(config, REFERENCE, bool(origin.classes))
    shared = {name: getattr(keys, name) for name in ModelKeys.model_fields}
    for attempt in inputs.attempts:
        if attempt.split == 0 and attempt.method not in config.own_methods:
            depth = attempt.model.network.depth
            recipe = FitSettings(
                **shared, method=attempt.method, depth=min(depth, MAX_DEPTH), seed=config.seed
            )
            posterior = Method(attempt.method).load(attempt.model, results.load(attempt.unit.needs[0]))
            fitted = Fitted(recipe, origin, posterior, config.network_name)
            files[f"models/{attempt.method}_depth{depth}.npz"] = model_bytes(fitted)
    return files
