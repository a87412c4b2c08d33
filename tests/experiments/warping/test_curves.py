from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bnnexp.data.table.options import Options
from bnnexp.errors import UserError
from bnnexp.experiments.warping.curves.reader import read_curves

X = np.arange(8) / 4 - 0.5
FILES = Path(__file__).parent / "files"  # made up, each of a kind that is easy to misread
VALUES = np.sort(np.random.default_rng(0).normal(2000, 900, (6, 8)).round(2), axis=0)
COLUMNS = pd.DataFrame(VALUES.T, pd.Index(X, name="x"), list("abcdef"))
ROWS = COLUMNS.T.rename_axis("curve")
LONG = ROWS.stack().rename("y").reset_index()
NUMBERED = LONG.assign(curve=np.repeat(np.arange(6), 8))
CSV = {"index": False}


@pytest.fixture
def read(tmp_path):
    def read(text, layout=None, x=None, grid=None, **options):
        (tmp_path / "curves.csv").write_text(text)
        found = read_curves(tmp_path / "curves.csv", Options("target", **options), layout, x, grid)
        return SimpleNamespace(x=found.curves.x, values=found.curves.values, notes=" ".join(found.notes))

    return read


FORMS = {
    "columns": COLUMNS.to_csv(),
    "columns, no header": COLUMNS.to_csv(header=False),
    "columns, x as pandas' index": COLUMNS.rename_axis(None).to_csv(),
    "columns, x as the index and numbered curves": pd.DataFrame(VALUES.T, X).to_csv(),
    "columns, numbered curves": COLUMNS.set_axis(range(1, 7), axis=1).to_csv(),
    "columns, all numbered": pd.DataFrame(np.c_[X, VALUES.T]).to_csv(**CSV),
    "columns, row numbers": COLUMNS.reset_index().to_csv(),
    "columns, shuffled": COLUMNS.sample(frac=1, random_state=0).to_csv(),
    "columns, a title and decimal commas": "Growth\n\n" + COLUMNS.to_csv(sep=";", decimal=","),
    "columns, as numpy saves them": "# x a b c d e f\n" + COLUMNS.to_csv(sep=" ", header=False),
    "columns, x last": COLUMNS.reset_index().iloc[:, ::-1].to_csv(**CSV),
    "columns, named row numbers": COLUMNS.reset_index().rename_axis("no").to_csv(),
    "columns, remarks": COLUMNS.assign(remarks=["checked", ""] * 4).to_csv(),
    "columns, lettered to X": COLUMNS.rename_axis("hour").set_axis(list("STUVWX"), axis=1).to_csv(),
    "columns, one named as x might be": COLUMNS.rename_axis("hour").rename(columns={"c": "T"}).to_csv(),
    "columns, time after row numbers": COLUMNS.rename_axis("time").reset_index().rename_axis("lfd").to_csv(),
    "long, names that differ in case": LONG.replace({"curve": {"b": "A"}}).to_csv(**CSV),
    "rows, remarks": ROWS.assign(remarks=["checked", ""] * 3).to_csv(),
    "rows": ROWS.to_csv(),
    "rows, no names": ROWS.to_csv(**CSV),
    "rows, pandas' index": pd.DataFrame(VALUES, columns=X).to_csv(),
    "rows, falling x": ROWS.iloc[::-1, ::-1].to_csv(),
    "long": LONG.to_csv(**CSV),
    "long, row numbers": LONG.to_csv(),
    "long, no header": LONG.to_csv(header=False, **CSV),
    "long, numbered curves and no header": NUMBERED.to_csv(header=False, **CSV),
    "long, shuffled": NUMBERED[["y", "curve", "x"]].sample(frac=1, random_state=0).to_csv(**CSV),
    "long, other names": LONG[["x", "y", "curve"]].to_csv(header=["dose", "mass", "plant"], **CSV),
    "long, another column": LONG.assign(site="north").to_csv(**CSV),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_curves(read, form):
    curves = read(FORMS[form])
    np.testing.assert_array_equal(curves.x, X)
    np.testing.assert_array_equal(curves.values, VALUES)


def with_line(text, number, change):
    lines = text.splitlines()
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(filter(None, lines))


def with_last_cell(text, number, cell):
    return with_line(text, number, lambda line: line.rpartition(",")[0] + cell)


FAULTS = {
    "line 4: 6 cells": with_last_cell(FORMS["columns"], 4, ""),
    "line 3: 10 cells": with_last_cell(FORMS["rows"], 3, ",1,2"),
    "line 5.*'oops'.*number": with_last_cell(FORMS["columns"], 5, ",oops"),
    "line 2.*missing": with_last_cell(FORMS["rows"], 2, ",NA"),
    "line 6.*infinite": with_last_cell(FORMS["long"], 6, ",inf"),
    "line 1.*'end'.*number": with_last_cell(FORMS["rows"], 1, ",end"),
    "line 1: x = 1 comes twice": with_last_cell(FORMS["rows"], 1, ",1.0"),
    "line 3: x = -0.5.*line 2": FORMS["columns"].replace("-0.25,", "-0.5,"),
    "line 10: the curve 'b'.*lacks x = 0.0": with_line(FORMS["long"], 12, lambda _: ""),
    r"line 12.*'b'.*x = 0\.1\b": FORMS["long"].replace("b,0.0,", "b,0.1,"),
    "line 13.*'b'.*x = 0.25.*line 12": FORMS["long"].replace("b,0.0,", "b,0.25,"),
    "line 12.*names no curve": FORMS["long"].replace("b,0.0,", ",0.0,"),
    "4 curves of 8 points": COLUMNS.iloc[:, :4].to_csv(),
    "2 curves of 8 points": COLUMNS.iloc[:, :2].to_csv(),
    "too few rows": COLUMNS[:0].to_csv(),
    "too few columns": COLUMNS["a"].to_csv(),
    "the same.*differ": (0 * COLUMNS).to_csv(),
    "Change their unit": (1e40 * COLUMNS).to_csv(),
    "which column": NUMBERED.assign(x=(4 * LONG["x"]).astype(int)).to_csv(header=False, **CSV),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_line(read, message):
    with pytest.raises(UserError, match=message):
        read(FAULTS[message])


RISING = np.sort(VALUES, axis=1)
NO_GRID = {
    "rising curves alone": pd.DataFrame(RISING).to_csv(header=False, **CSV),
    "pandas' numbers both ways": pd.DataFrame(RISING).to_csv(),
    "names above": pd.DataFrame(RISING).add_prefix("day").to_csv(**CSV),
    "names above and numbers beside": pd.DataFrame(RISING).add_prefix("day").rename_axis("id").to_csv(),
}


@pytest.mark.parametrize("form", NO_GRID)
def test_a_curve_or_a_count_is_not_taken_for_x(read, form):
    with pytest.raises(UserError, match=r"target\.layout.*target\.x"):
        read(NO_GRID[form])


def test_years_by_months_need_the_layout(read):
    text = pd.DataFrame(VALUES, range(1990, 1996), range(1, 9)).to_csv()
    with pytest.raises(UserError, match=r"target\.layout"):
        read(text)
    assert read(text, "rows").x.tolist() == list(range(1, 9))
    assert read(text, "columns").x.tolist() == list(range(1990, 1996))


def assert_holds(curves, x, values):
    np.testing.assert_array_equal(curves.x, x)
    assert sorted(curves.values.tolist()) == sorted(np.asarray(values).tolist())


def test_the_curve_t_is_not_taken_for_x_and_the_column_is_named(read):
    frame = pd.read_csv(FILES / "curves-letters.csv", index_col="hour")
    curves = read(frame.to_csv())
    assert_holds(curves, frame.index, frame.T)
    assert "Took x from 'hour'" in curves.notes


def test_two_columns_that_could_be_x_need_the_key(read):
    frame = COLUMNS.set_axis(pd.RangeIndex(8, name="hour")).rename(columns={"c": "T"})
    with pytest.raises(UserError, match=r"'hour' or 'T'.*target\.x"):
        read(frame.to_csv())
    assert_holds(read(frame.to_csv(), x="hour"), range(8), VALUES)


def test_years_by_named_months_need_the_layout(read):
    frame = pd.read_csv(FILES / "curves-year-by-month.csv", index_col="year")
    for table in (
        frame,
        frame.rename(columns="M. {}".format),
        frame.set_axis(range(12), axis=1).add_prefix("week"),
    ):
        with pytest.raises(UserError, match=r"target\.layout"):
            read(table.to_csv())
    assert_holds(read(frame.to_csv(), "rows"), range(1, 13), frame)
    assert_holds(read(frame.to_csv(), "columns"), frame.index, frame.T)


def test_months_serve_as_x_in_every_layout(read):
    frame = pd.read_csv(FILES / "curves-named-rows-month-header.csv", index_col="site")
    long = frame.rename_axis(columns="month").stack().rename("warmth")
    for table in (frame, frame.T, long):
        curves = read(table.to_csv())
        assert_holds(curves, range(1, 13), frame)
        assert "'Jan' is 1 and 'Dec' is 12" in curves.notes
    assert_holds(read(frame.to_csv(**CSV), "rows"), range(1, 13), frame)


@pytest.mark.parametrize("name", ["day {}", "{}h", "t={}"])
def test_numbered_names_stand_for_their_numbers(read, name):
    x = [-2, 0, 1, 2.5, 4, 8, 16, 32]
    assert_holds(read(ROWS.set_axis(map(name.format, x), axis=1).to_csv(), "rows"), x, VALUES)


def test_names_in_no_order_are_told_what_the_header_must_hold(read):
    text = ROWS.set_axis(["Oct", "Nov", "Dec", "Jan", "Feb", "Mar", "Apr", "May"], axis=1).to_csv()
    with pytest.raises(UserError, match=r"must hold x.*target\.grid=false"):
        read(text)
    assert_holds(read(text, "rows", grid=False), range(1, 9), VALUES)


def test_a_long_file_with_other_names_is_told_which_to_use(read):
    long = LONG.assign(site="north").set_axis(["plant", "dose", "mass", "site"], axis=1)
    with pytest.raises(UserError, match="curve, x and y"):
        read(long.to_csv(**CSV))


def test_classed_rows_with_no_grid_are_offered_a_count(read):
    text = (FILES / "curves-rows-no-grid.txt").read_text()
    with pytest.raises(UserError, match=r"no grid.*target\.grid=false"):
        read(text, "rows")
    curves = read(text, "rows", grid=False)
    assert_holds(curves, range(1, 11), np.loadtxt(text.splitlines())[:, 1:])
    assert "Left out 'column 1'" in curves.notes


@pytest.mark.parametrize("values", [VALUES, RISING], ids=["wandering", "rising"])
@pytest.mark.parametrize(("layout", "names"), [("rows", False), ("rows", True), ("columns", False)])
def test_the_first_curve_does_not_become_the_grid(read, values, layout, names):
    frame = pd.DataFrame(values[[2, 0, 1, 3, 4, 5]], list("abcdef"))
    text = (frame if layout == "rows" else frame.T).to_csv(header=False, index=names)
    with pytest.raises(UserError, match="no grid"):
        read(text, layout)
    assert_holds(read(text, layout, grid=False), range(1, 9), values)
    assert read(text, layout, grid=True).x.tolist() == sorted(values[2])
