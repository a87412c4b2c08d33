"""`bnnexp predict`: a saved model on the rows of a table."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

import pandas as pd

from bnnexp.data.arrays import read_arrays
from bnnexp.data.dataset.from_arrays import rows_like
from bnnexp.data.dataset.loading import as_read
from bnnexp.data.dataset.new_rows import read_for, rows_of
from bnnexp.data.dataset.schema import TableSchema
from bnnexp.data.table.cells import so_many
from bnnexp.data.table.options import names_arrays
from bnnexp.errors import UserError
from bnnexp.fitting.building import builder_of
from bnnexp.fitting.files import read_model
from bnnexp.fitting.fitted import Fitted
from bnnexp.fitting.keys import PredictKeys
from bnnexp.numerics.gaussian import Floats
from bnnexp.runner.containment import contained
from bnnexp.runner.destination import check_destination, check_replaceable
from bnnexp.runner.files import write_over
from bnnexp.runner.pool import Step
from bnnexp.runner.progress import Progress
from bnnexp.runner.tables import csv_text
from bnnexp.runner.user_code import blamed

PART_ROWS = 1000
PART_SECONDS = 0.1
# Of what this command writes, with no column added since.
HEADER = re.compile(
    rb'row,(?:mean,sd,epistemic_sd,low,high|(?:p_[^,\n]*,|"p_(?:[^"]|"")*",)+epistemic_sd)\r?\n'
)


def _parts(fitted: Fitted, rows: Floats) -> Iterator[pd.DataFrame]:
    steps = [
        Step(str(start), "", partial(fitted.table, rows[start : start + PART_ROWS]), seconds=PART_SECONDS)
        for start in range(0, len(rows), PART_ROWS)
    ]
    with closing(Progress(steps, 1)) as progress:
        for step in steps:
            progress.tick([step])
            yield step.call()
            progress.advance(step)


def _check_is_predictions(path: Path) -> None:
    check_replaceable(path, "a file of predictions", lambda head: bool(HEADER.match(head)))


def _print(content: bytes) -> None:
    """An unbuffered stdout may take a part of what it is given, and raise nothing."""
    rest = memoryview(content)
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]


def _rows(
    schema: TableSchema, path: Path, keys: PredictKeys, notes: list[str]
) -> tuple[Floats, Sequence[int]]:
    """And the number of each."""
    if not names_arrays(path):
        if schema.encoding.shape:
            raise UserError(f"The model was fitted to arrays. Give an .npz file with x, and not {path.name}.")
        table = read_for(schema, path, keys.data.options("data"))
        notes.append(as_read(table))
        return rows_of(schema, table, notes), table.lines
    if not schema.encoding.shape:
        raise UserError(
            f"The model was fitted to a table. Give a table with its columns, and not {path.name}."
        )
    file = read_arrays(path, [name := keys.data.array])
    if others := [own for own in ("x", "x_test", "x_away") if own in file.others]:
        advice = f"To predict {others[0]}, set data.array={others[0]}."
        if name not in file.arrays:
            raise UserError(f"{file.name} has no array {name!r}. {advice}")
        notes.append(f"Warning: {file.name} has several arrays of rows, and this predicts {name}. {advice}")
    file.needs(name)
    notes.append(f"Read {len(file.arrays[name]):,} rows from {file.name}.")
    rows = rows_like(schema, f"{file.name}: {name}", file.arrays[name], notes)
    return rows, range(1, len(rows) + 1)


def predict(model: Path, path: Path, keys: PredictKeys, to: Path | None) -> int:
    if to:
        check_destination(to, ".csv", model, path)
        _check_is_predictions(to)
    with contained():
        fitted = read_model(model, builder_of(keys.network))
    notes = list[str]()
    rows, lines = _rows(fitted.schema, path, keys, notes)
    print(*notes, *([f"Warning: {fitted.warning}"] if fitted.warning else []), sep="\n", file=sys.stderr)
    with blamed(f"The network {fitted.network}") if fitted.network else nullcontext():
        frame = pd.concat(_parts(fitted, rows), ignore_index=True)
    frame.insert(0, "row", lines)
    if to:
        write_over(to, csv_text(frame).encode())
        print(f"Saved {so_many(len(frame), 'prediction')} in {to}")
    else:
        _print(csv_text(frame, "\n").encode())
    return 0
