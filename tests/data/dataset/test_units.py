import numpy as np
import pandas as pd
import pytest

from bnnexp.data.dataset.loading import load_whole, split_at_random
from bnnexp.data.dataset.roles import Choices
from bnnexp.data.dataset.units import unit_features
from bnnexp.data.table.reader import read_table

RNG = np.random.default_rng(0)
WEEK, RAIN, Y = np.tile(np.arange(10), 30), *RNG.normal(size=(2, 300))
SOIL, SLOPE = RNG.normal(size=(2, 30)).round(2).repeat(10, axis=1)
AGE, HEIGHT = RNG.integers(20, 45, (2, 30)).repeat(10, axis=1)
CASES = {
    "plots": ([WEEK, SOIL, RAIN, SLOPE], (1, 3)),
    "one measurement": ([WEEK, SOIL], (1,)),
    "whole numbers": ([AGE, HEIGHT, WEEK], (0, 1)),
    "replicates": ([SOIL, SLOPE], (0, 1)),
    "independent whole numbers": (RNG.integers(0, 30, (4, 300)), ()),
    "a rounded measurement": ([RAIN.round(1), RNG.normal(size=300).round(2)], ()),
    "a measurement whose digits tell a label": ([(RAIN * 30).round() ** 3, (RAIN * 30).round() % 3], ()),
    "a week and what follows from it": ([WEEK, WEEK // 4, WEEK**2, RAIN], ()),
    "a factorial design": ([WEEK, np.arange(30).repeat(10)], ()),
}


@pytest.mark.parametrize(("features", "expected"), CASES.values(), ids=list(CASES))
def test_units_are_found_in_any_order_of_the_rows_and_only_where_there_are_some(features, expected):
    rows = np.column_stack([*features, Y])
    assert unit_features(rows) == unit_features(RNG.permutation(rows)) == expected


def test_copies_of_rows_are_no_units():
    assert not unit_features(RNG.normal(size=(50, 3)).repeat(4, axis=0))


@pytest.mark.parametrize("y", [Y + WEEK, Y > 0], ids=["values", "classes"])
def test_a_split_holds_out_a_fifth_of_the_units_whole(tmp_path, y):
    pd.DataFrame({"soil": SOIL, "slope": SLOPE, "week": WEEK, "y": y}).to_csv(tmp_path / "t.csv", index=False)
    data = split_at_random(load_whole(read_table(tmp_path / "t.csv"), Choices()), Choices(), 0)
    train, test = ({*map(tuple, rows[:, :2])} for rows in (data.train, data.test))
    assert not train & test and 5 <= len(test) <= 7
