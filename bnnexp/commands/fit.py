"""`bnnexp fit`: one method on all rows of a table, saved as a model."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from bnnexp.commands.signals import unwinding
from bnnexp.data.arrays import read_arrays
from bnnexp.data.dataset.from_arrays import load_arrays
from bnnexp.data.dataset.loading import Dataset, load_whole
from bnnexp.data.table.options import names_arrays
from bnnexp.data.table.reader import read_table
from bnnexp.errors import UserError
from bnnexp.fitting.building import builder_of, choices_of
from bnnexp.fitting.files import check_is_model, save_model
from bnnexp.fitting.keys import FitKeys
from bnnexp.fitting.prepared import prepare
from bnnexp.report.methods import style_of
from bnnexp.runner import machine
from bnnexp.runner.cache import Cache
from bnnexp.runner.containment import contained
from bnnexp.runner.destination import check_destination
from bnnexp.runner.pool import execute, missing_steps
from bnnexp.runner.progress import Progress
from bnnexp.runner.unit import Arrays, Unit
from bnnexp.runner.worker import Failure


def _computed(unit: Unit, workers: int) -> Arrays:
    with unwinding(), tempfile.TemporaryDirectory() as folder:
        cache = Cache(Path(folder))
        steps = missing_steps([unit], cache)
        with (
            closing(Progress(steps, workers)) as progress,
            closing(execute(steps, workers, True, progress.tick)) as outcomes,
        ):
            for step, outcome in outcomes:
                if isinstance(outcome, Failure):
                    fix = ", or set TMPDIR to another folder" if outcome.fatal else ""
                    raise ChildProcessError(f"{step.label}: {outcome.message}{fix}")
                progress.advance(step)
        return cache.load(unit)


def _all_rows(path: str, keys: FitKeys) -> Dataset:
    choices = choices_of(keys.data, keys.network)
    if names_arrays(path):
        return load_arrays(read_arrays(path, ("x", "y")), choices)
    return load_whole(read_table(path, keys.data.options("data")), choices)


def fit(keys: FitKeys, to: Path) -> int:
    if keys.data.path is None:
        raise UserError("bnnexp fit needs a table: add data.path=FILE")
    check_destination(to, ".npz", keys.data.path)
    check_is_model(to)
    build = builder_of(keys.network)
    prepared = prepare(keys, _all_rows(keys.data.path, keys), build)
    data, target, method = prepared.data, prepared.target, prepared.method
    print(*data.notes, *prepared.assumptions, *prepared.network_notes, sep="\n", file=sys.stderr)
    saved = _computed(method.unit(target, prepared.budget, keys.seed), keys.workers or machine.cores())
    try:
        with contained():
            fitted = prepared.finished(method.load(target.model, saved))
    except FloatingPointError as error:
        print(f"bnnexp: {error}", file=sys.stderr)
        return 1
    save_model(fitted, to)
    sizes = f"{len(data.train):,} rows, with {target.size:,} parameters"
    print(f"Fitted by {style_of(method.name).label} to {sizes}. Saved {to}")
    if fitted.warning:
        print(f"Warning: {fitted.warning}", file=sys.stderr)
    return 0
