"""Random tables and curves in the documented forms come back as they were written, or are refused."""

import gzip
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from bnnexp.data.dataset.loading import load_whole, split_at_random
from bnnexp.data.dataset.roles import Choices
from bnnexp.data.table.options import Options
from bnnexp.data.table.reader import parse_table
from bnnexp.errors import UserError
from bnnexp.experiments.warping.curves.reader import read_curves

TRIALS = 100
TITLES = ["", "", "Survey\n", "Results of May\n\n", "# made by us\n# in May\n"]
NOTES = ["", "", "Source: our lab\n", "\n# the end\n"]
MARKS = [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", "."), (" ", ".")]


def random_values(rng, *shape):
    normal = np.random.default_rng(rng.getrandbits(32)).normal(rng.choice([0, 5]), 1, shape)
    return (normal * rng.choice([1, 30, 1000])).round(rng.choice([0, 1, 2, 4]))


def saved(rng, frame, summaries=(), **how):
    """The frame as some program might save it, with a title and a footer."""
    separator, decimal = rng.choice(MARKS)
    if summaries:
        frame = pd.concat([frame, frame.agg(list(summaries)).round(4).rename({"sum": "Total"})])
    text = rng.choice(TITLES) + frame.to_csv(sep=separator, decimal=decimal, **how) + rng.choice(NOTES)
    content = text.replace("\n", rng.choice(["\n", "\r\n"])).encode(rng.choice(["utf-8", "cp1252", "utf-16"]))
    return gzip.compress(content) if rng.random() < 0.1 else content


def random_table(rng):
    values = random_values(rng, rng.randint(3, 30), rng.randint(2, 5))
    frame = pd.DataFrame(values, columns=["länge", "mass", "t", "x2", "y"][: values.shape[1]])
    if rng.random() < 0.3:
        return values, saved(rng, frame, index=False, header=rng.random() < 0.6)
    frame.index = [f"plot_{n}" for n in frame.index]
    summaries = rng.sample(["sum", "mean", "median", "std"], rng.randint(0, 3))
    return values, saved(rng, frame, summaries, index_label=rng.choice(["plot", False]))


def random_curves(rng):
    values = random_values(rng, rng.randint(5, 26), rng.randint(4, 12))
    count, points = values.shape
    steps = rng.choices([0.5, 1, 4], k=points) if rng.random() < 0.3 else [rng.choice([0.25, 2])] * points
    x = np.cumsum(steps) + rng.choice([-3, 0, 400])
    values = np.sort(values) if rng.random() < 0.3 else values
    names = rng.choice([[chr(65 + n) for n in range(count)], [f"run{n}" for n in range(count)]])
    across = pd.Index(x, name=rng.choice(["x", "time", "hour"]))
    frame = pd.DataFrame(values, pd.Index(names, name=rng.choice(["curve", "site"])), across)
    named = rng.random() < 0.7
    match rng.choice(["columns", "rows", "long"]):
        case "columns":
            content = saved(rng, frame.T, header=named)
        case "rows":
            content = saved(rng, frame, ["mean"] if named and rng.random() < 0.3 else [], index=named)
        case _:
            content = saved(rng, frame.stack().rename("y").to_frame(), header=named)
    return x, values, content


@pytest.mark.slow
def test_a_random_table_gives_its_values_or_a_users_error():
    read = 0
    for seed in range(TRIALS):
        values, content = random_table(random.Random(seed))
        try:
            table = parse_table("t.csv", content, Options(row_names=True))
            found = table.matrix(n for n, cells in enumerate(table.columns) if cells[0] != "plot_0")
        except UserError:
            continue
        np.testing.assert_array_equal(found, values, err_msg=f"seed {seed}")
        read += 1
    assert read > 0.8 * TRIALS


@pytest.mark.slow
def test_random_curves_give_their_values_or_a_users_error(tmp_path):
    read = 0
    for seed in range(TRIALS):
        x, values, content = random_curves(random.Random(seed))
        (tmp_path / "curves").write_bytes(content)
        try:
            curves = read_curves(tmp_path / "curves", Options("target")).curves
        except UserError:
            continue
        assert (curves.x.tolist(), curves.values.tolist()) == (x.tolist(), sorted(values.tolist())), seed
        read += 1
    assert read > 0.7 * TRIALS


def damaged(rng, content):
    pieces = [b"", b"\n", b'"', b",", b"-", b"1e308", b"NA", b"Total", b"\n@data\n", rng.randbytes(3)]
    for _ in range(rng.randint(1, 4)):
        place = rng.randrange(len(content) + 1)
        content = content[:place] + rng.choice(pieces) + content[place + rng.choice([0, 1, 200]) :]
    return content


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_random_bytes_and_damaged_files_give_finite_numbers_or_a_users_error(files, tmp_path):
    curves = files.parents[1] / "experiments/warping/files"
    samples = [path.read_bytes() for path in sorted(curves.iterdir()) + sorted(files.iterdir())]
    reached = set()
    for seed in range(TRIALS):
        rng = random.Random(seed)
        content = damaged(rng, rng.choice([*samples, rng.randbytes(rng.randint(0, 200))]))
        (tmp_path / "curves").write_bytes(content)
        with suppress(UserError):
            data = split_at_random(load_whole(parse_table("t.csv", content), Choices()), Choices(), 0)
            assert np.isfinite(data.encoded(data.test)[0]).all()
            reached.add("table")
        with suppress(UserError):
            layout, grid = rng.choice([None, "rows", "columns", "long"]), rng.choice([None, None, False])
            found = read_curves(tmp_path / "curves", Options("target"), layout, grid=grid)
            assert np.isfinite(found.curves.values).all()
            reached.add("curves")
    assert reached == {"table", "curves"}
