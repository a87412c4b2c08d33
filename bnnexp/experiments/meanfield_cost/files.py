"""What a run hands out: the rows for the user's own code, and the models that it compared."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnexp.comparison.cells import Cell
from bnnexp.data.dataset.encoding import Encoding
from bnnexp.data.dataset.new_rows import USERS_OWN
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.fitting.files import model_bytes
from bnnexp.inference.methods import REFERENCE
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


def _rows(splits: Iterable[Cell]) -> dict[str, bytes]:
    parts: dict[str, list[pd.DataFrame]] = {"train": [], "test": [], "shifted": []}
    for cell in splits:
        data, number = cell.fit.data, cell.repeat
        parts["train"].append(_as_given(data.encoding, number, data.train_lines, data.train))
        parts["test"].append(_as_given(data.encoding, number, data.test_lines, data.test))
        parts["shifted"].append(_as_given(data.encoding, number, -data.test_lines, cell.split.away))
    return {f"rows/{name}.csv": csv_text(pd.concat(frames)).encode() for name, frames in parts.items()}


def make_files(config: Config, results: Results) -> dict[str, bytes]:
    cells: Sequence[Cell] = results.plan.inputs.cells
    files = _rows(cell for cell in cells if cell.labels == cells[0].labels)
    for cell in (cell for cell in cells if not cell.repeat):
        for method in (REFERENCE, *cell.methods):
            fit = cell.fit.by(method)
            posterior = fit.method.load(fit.target.model, results.load(cell.units[method].needs[0]))
            with suppress(FloatingPointError):  # it is no model, and the summary says so
                files[f"models/{method}_depth{cell.labels['depth']}.npz"] = model_bytes(
                    fit.finished(posterior)
                )
    return files
