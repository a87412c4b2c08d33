"""A model's record of its training table decides how further rows are read."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bnnexp.data.dataset.loading import load_whole
from bnnexp.data.dataset.new_rows import read_for, rows_of
from bnnexp.data.dataset.roles import Choices
from bnnexp.data.table.options import Options
from bnnexp.data.table.reader import parse_table
from bnnexp.errors import UserError
from bnnexp.runner.tables import csv_text

X, Y = (np.random.default_rng(0).uniform(0, 9, (2, 30)) + 0.001).round(4)
NAN = np.nan


def csv(header=True, sep=",", decimal=".", **columns):
    frame = pd.DataFrame(
        {name: np.resize(cells, 30) for name, cells in (columns | {"y": columns.get("y", Y)}).items()}
    )
    return frame.to_csv(index=False, header=header, sep=sep, decimal=decimal)


@pytest.fixture
def read(tmp_path):
    def read(train, new, target=None, **options):
        origin = load_whole(parse_table("t.csv", train.encode()), Choices(target)).schema
        (tmp_path / "new.csv").write_text(new)
        return rows_of(origin, read_for(origin, tmp_path / "new.csv", Options(**options)), [])

    return read


RATINGS = csv(rating=["average", "good", "total"], x=X)
TOWNS = csv(town=["Los Angeles", "NA", "New York"])
NAMED = csv(name=[f"p{n}" for n in range(30)], x=X)
BARE = csv(False, x=X)
COLOURS = csv(False, colour=["blue", "red", "#0f0"], x=X)
SIGNS = pd.DataFrame({"-x": X, "test": np.resize(["+ve", "-ve", "=0"], 30), "y": Y})

CASES = {
    "a label that names a statistic": (
        RATINGS,
        "rating,x\ngood,1\ngood,1\naverage,1",
        [[1, 1], [1, 1], [0, 1]],
    ),
    "a label that names a sum": (RATINGS, "rating,x\ngood,1\ngood,1\ntotal,7", [[1, 1], [1, 1], [2, 7]]),
    "a true total": (NAMED, "name,x\na,1\nb,2\nTotal,3\nSource: us,", [[1], [2]]),
    "a name that starts like a total": (
        csv(name=[f"p{n}" for n in range(30)], x=X, z=-X),
        "name,x,z\na,1,2\nb,0,3\nTotal Wine,1,4\nc,0,5",
        [[1, 2], [0, 3], [1, 4], [0, 5]],
    ),
    "a row of gaps": (RATINGS, "rating,x\ngood,1\nNA,?\ngood,2", [[1, 1], [NAN, NAN], [1, 2]]),
    "one column of phrases": (TOWNS, "town\nNew York\nNA\nLos Angeles", [[2], [1], [0]]),
    "a last row like a note": (
        csv(town=["Oslo", "New York"], x=X),
        "town,x\nOslo,1\nOslo,2\nNew York,",
        [[1, 1], [1, 2], [0, NAN]],
    ),
    "one row and no header": (COLOURS, "red,1.5", [[2, 1.5]]),
    "a first row like a title": (COLOURS, "red,\nblue,2\nred,3", [[2, NAN], [1, 2], [2, 3]]),
    "a first row like a comment": (COLOURS, "#0f0,1\nblue,2", [[0, 1], [1, 2]]),
    "a first row like years": (
        csv(False, a=X, b=X[::-1], c=X**2, d=-X),
        "1,2,3,4\n.5,.5,.5,.5",
        [[1, 2, 3, 4], [0.5] * 4],
    ),
    "a title above no header": (COLOURS, "New rows\nred,1.5\nblue,2", [[2, 1.5], [1, 2]]),
    "a header below a title": (csv(a=X, b=X**2), "Title\nB,a\n1,2", [[2, 1]]),
    "labels as they are typed": (RATINGS, "rating,x\nGood.,1\n\uff47ood,2", [[1, 1], [1, 2]]),
    "a commented header": (RATINGS, "# rating,x\ngood,1", [[1, 1]]),
    "decimal commas alone": (BARE, "1,5\n2,9\n3,250", [[1.5], [2.9], [3.25]]),
    "decimal commas under a name": (csv(x=X), "x\n1,5\n2,9", [[1.5], [2.9]]),
    "the feature with its target": (BARE, "1,5.5\n2,9", [[1], [2]]),
    "the model's decimal comma": (csv(sep=";", decimal=",", x=X, z=-X), "x;z\n1,234;1.234", [[1.234, 1234]]),
    "the model's decimal point": (csv(sep=";", x=X, z=-X), "x;z\n1,234;1.234", [[1234, 1.234]]),
    "the model's mark in one column": (csv(x=X), "x\n1.234", [[1.234]]),
    "guarded text": (SIGNS.to_csv(index=False), csv_text(SIGNS[:3]), np.column_stack([X[:3], range(3)])),
    "a run's own column of that name": (csv(Row=X), "split,row,Row (yours)\n0,7,1.5", [[1.5]]),
    "names that differ in case": (csv(t=X, T=-X), "T,t\n1,2", [[2, 1]]),
    "numbers for truth values": (csv(on=[True, False], x=X), "on,x\n0,1\n1.0,1", [[0, 1], [1, 1]]),
    "truth values for numbers": (csv(on=[1, 0], x=X), "on,x\nFALSE,1\nTrue,1", [[0, 1], [1, 1]]),
    "a blank that training had": (csv(c=["a", "", "b"], x=X), "c,x\n,1\nb,1", [[0, 1], [2, 1]]),
}


@pytest.mark.parametrize("case", CASES)
def test_every_row_is_read_as_the_model_knows_it(read, case):
    train, new, expected = CASES[case]
    np.testing.assert_array_equal(read(train, new), expected)


@pytest.mark.parametrize(
    ("train", "new", "said", "key", "expected"),
    [
        (NAMED, "name,x\na,1\nb,2\nMean,9", r"line 4.*data\.footer=1", {"footer": 1}, [1, 2]),
        (NAMED, "name,x\na,1\nb,2\nAnn Lee,", r"line 4.*data\.footer=0", {"footer": 0}, [1, 2, NAN]),
        (csv(False, x=X, y=[0, 1]), "1,1\n2,0", r"data\.decimal", {"decimal": "comma"}, [1.1, 2]),
        (csv(False, x=X, y=[0, 1]), "1,1\n2,0", r"data\.decimal", {"decimal": "point"}, [1, 2]),
        (csv(x=X, z=-X), "x;z\n1,234;2", r"data\.decimal", {"decimal": "comma"}, [1.234]),
        (NAMED, "name,x\na,1\nb,2\n1 May 13:00,", r"line 4.*footer", {"footer": 0}, [1, 2, NAN]),
        (BARE, "size\n1\n2", r"line 1.*data\.header", {"header": True}, [1, 2]),
        (csv(False, a=X, b=-X, c=X**2), "0,1,2\n5,6,7", r"line 1.*data\.header", {"header": True}, [5]),
        (
            TOWNS,
            "town\nLA\nNY\nNY\nNA",
            r"line 2.*most.*data\.new_labels",
            {"new_labels": True},
            [NAN] * 3 + [1],
        ),
    ],
    ids=range(9),
)
def test_what_the_record_cannot_settle_is_asked(read, train, new, said, key, expected):
    with pytest.raises(UserError, match=said):
        read(train, new)
    np.testing.assert_array_equal(read(train, new, **key)[:, 0], expected)


def test_one_column_does_not_stand_in_for_another_of_the_same_letters(read):
    with pytest.raises(UserError, match=r"lacks.*'T'"):
        read(csv(t=X, T=-X), "t,z\n1,2")


def test_an_empty_last_cell_that_would_move_the_columns_is_refused(read):
    with pytest.raises(UserError, match="has 2 or 3 columns"):
        read(csv(False, y=Y, a=X, b=-X), "1.5,2.5,", target="1")


@pytest.mark.parametrize(
    ("train", "new", "said"),
    [
        (RATINGS, "rating,x\n-,-\ngood,1", "line 2 holds only dashes"),
        (csv(False, a=X, b=-X), "#DIV/0!,1\n1,2", "line 1"),
    ],
    ids=["a row of units", "a spreadsheet's error"],
)
def test_a_first_row_that_is_no_data_is_neither_predicted_nor_passed_over(read, train, new, said):
    with pytest.raises(UserError, match=said):
        read(train, new)


def test_a_row_of_empty_cells_among_the_rows_is_named(tmp_path):
    origin = load_whole(parse_table("t.csv", RATINGS.encode()), Choices()).schema
    (tmp_path / "new.csv").write_text("rating,x\ngood,1\n,\ngood,2\n,\n")
    assert re.search(r"line 3\D*empty", read_for(origin, tmp_path / "new.csv", Options()).notes[0])


def test_a_model_of_format_1_does_not_take_a_blank_for_its_label_none():
    origin = load_whole(parse_table("t.csv", csv(wall=["Brick", "Brick", "None"]).encode()), Choices()).schema
    older = replace(origin.encoding, features=(replace(origin.encoding.features[0], spread=()),))
    table = parse_table("new.csv", b"wall,x\n,1\n")
    np.testing.assert_array_equal(
        [rows_of(own, table, [])[0, 0] for own in (origin, replace(origin, encoding=older))], [1, NAN]
    )
