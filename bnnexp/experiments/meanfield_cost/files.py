"""What a run hands out: the rows for the user's own code, and the models that it compared."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnexp.comparison.cells import Cell
from bnnexp.data.dataset.encoding import Encoding
from bnnexp.data.dataset.new_rows import USERS_OWN
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.fitting.files import model_bytes
from bnnexp.numerics.gaussian import Floats
from bnnexp.runner.tables import csv_text
from bnnexp.runner.unit import Results

OURS = ("split", "row")
Files = Iterator[tuple[str, bytes]]


def _as_given(encoding: Encoding, split: int, numbers: NDArray[np.int64], rows: Floats) -> pd.DataFrame:
    """In the user's columns, units and labels, with the gaps left open. Shifted rows have no target."""
    frame = pd.DataFrame({"split": split, "row": numbers})
    for code, values in zip((*encoding.features, encoding.target), rows.T, strict=False):
        name = code.name + USERS_OWN if code.name.casefold() in OURS else code.name
        frame[name] = pd.Series(values).map(dict(enumerate(code.labels))) if code.labels else values
    return frame


def _tables(splits: Iterable[Cell]) -> Files:
    parts: dict[str, list[pd.DataFrame]] = {"train": [], "test": [], "shifted": []}
    for cell in splits:
        data, number = cell.fit.data, cell.repeat
        parts["train"].append(_as_given(data.encoding, number, data.train_lines, data.train))
        parts["test"].append(_as_given(data.encoding, number, data.test_lines, data.test))
        parts["shifted"].append(_as_given(data.encoding, number, cell.split.away_lines, cell.split.away))
    return ((f"rows/{name}.csv", csv_text(pd.concat(frames)).encode()) for name, frames in parts.items())


def _arrays(splits: Iterable[Cell]) -> Files:
    """Each split as `data.path` takes it, with the number of each held-out row."""
    for cell in splits:
        data, file = cell.fit.data, io.BytesIO()
        inputs = {"x": data.train[:, :-1], "x_test": data.test[:, :-1], "x_away": cell.split.away}
        arrays: dict[str, Any] = {name: own.reshape(-1, *data.encoding.shape) for name, own in inputs.items()}
        for name, y in ("y", data.train[:, -1]), ("y_test", data.test[:, -1]):
            arrays[name] = np.array(classes)[y.astype(int)] if (classes := data.schema.classes) else y
        np.savez_compressed(file, **arrays, row_test=data.test_lines, row_away=cell.split.away_lines)
        yield f"rows/split{cell.repeat}.npz", file.getvalue()


def make_files(config: Config, results: Results) -> Files:
    cells: Sequence[Cell] = results.plan.inputs
    splits = (cell for cell in cells if cell.labels == cells[0].labels)
    yield from (_arrays if cells[0].fit.data.encoding.shape else _tables)(splits)
    for cell in (cell for cell in cells if not cell.repeat):
        for method in cell.built_in:
            fit = cell.fit.by(method)
            posterior = fit.method.load(fit.target.model, results.load(cell.units[method].needs[0]))
            with suppress(FloatingPointError):  # it is no model, and the summary says so
                yield f"models/{method}_depth{cell.labels['depth']}.npz", model_bytes(fit.finished(posterior))
