"""`bnnexp predict`: a saved model on the rows of a table."""

import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import pandas as pd

from bnnexp.commands.destination import check_destination
from bnnexp.data.dataset.loading import as_read
from bnnexp.data.table.reader import read_table
from bnnexp.models.files import read_model
from bnnexp.models.fitted import Fitted, prediction_columns
from bnnexp.models.keys import PredictKeys
from bnnexp.models.rows import read_rows
from bnnexp.numerics.gaussian import Floats
from bnnexp.runner.files import write
from bnnexp.runner.pool import Task
from bnnexp.runner.progress import Progress
from bnnexp.runner.tables import csv_text

INTERVAL = 0.05, 0.95
PART_ROWS = 1000
PART_SECONDS = 0.1


def _part(fitted: Fitted, rows: Floats) -> pd.DataFrame:
    found = fitted.predict(rows, levels=INTERVAL)
    columns = prediction_columns(found, fitted.origin.encoding.target.labels)
    if "quantiles" in found:
        columns["low"], columns["high"] = found["quantiles"].T
    return pd.DataFrame(columns)


def _parts(fitted: Fitted, rows: Floats) -> Iterator[pd.DataFrame]:
    tasks = [
        Task(str(start), "", partial(_part, fitted, rows[start : start + PART_ROWS]), seconds=PART_SECONDS)
        for start in range(0, len(rows), PART_ROWS)
    ]
    with closing(Progress(tasks, 1)) as progress:
        for task in tasks:
            progress.tick([task])
            yield task.call()
            progress.advance(task)


def predict(model: Path, path: Path, keys: PredictKeys, to: Path | None) -> int:
    if to:
        check_destination(to, model, path)
    fitted, table = read_model(model), read_table(path, keys.data.options("data"))
    notes = [as_read(table)]
    rows = read_rows(fitted.origin, table, notes)
    print(*notes, *([f"Warning: {fitted.warning}"] if fitted.warning else []), sep="\n", file=sys.stderr)
    frame = pd.concat(_parts(fitted, rows), ignore_index=True)
    frame.insert(0, "row", table.lines)
    if to:
        write(to, csv_text(frame))
        print(f"Saved {len(frame):,} predictions in {to}")
    else:
        sys.stdout.buffer.write(csv_text(frame, "\n").encode())
    return 0
