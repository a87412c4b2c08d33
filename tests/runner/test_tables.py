import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bnnexp.runner.tables import guard, load_run_table, save_run_table, unguard

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6) | st.text(
    "'=+-@ \t\r\n1,\""
)


def round_trip(folder, parts, labels=None):
    path = folder / "table.csv"
    labels = labels or [{"budget": "quick"}] * len(parts)
    return load_run_table(path, save_run_table(path, parts, labels), labels)


@settings(max_examples=300)
@given(TEXT)
def test_guarding_can_be_undone(text):
    assert unguard(guard(text)) == text


@given(st.lists(st.tuples(TEXT, st.floats(), st.integers(-(2**62), 2**62), st.booleans()), min_size=1))
@example(
    [("NA", 0.1, 2**62 - 1, True), ("007", float("nan"), 0, False), ("", -0.0, 1, True), ("a\rb", 1, 1, True)]
)
def test_a_table_reads_back_exactly(tmp_path_factory, rows):
    frame = pd.DataFrame(rows, columns=["=text", "real", "whole", "flag"])
    [read] = round_trip(tmp_path_factory.mktemp("table"), [frame])
    pd.testing.assert_frame_equal(read, frame, check_exact=True)


def test_missing_cells_and_narrow_types(tmp_path):
    frame = pd.DataFrame(
        {
            "text": ["NA", None],
            "flag": [True, None],
            "count": pd.array([None, 3], dtype="Int64"),
            "single": np.float32([0.1, 1e-30]),
            "category": pd.Categorical(["1", "2"]),
        }
    )
    [read] = round_trip(tmp_path, [frame])
    assert read.isna().equals(frame.isna())
    assert [read["text"][0], read["flag"][0], read["count"][1], read["category"][1]] == ["NA", True, 3, "2"]
    assert read["single"].equals(frame["single"])


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"])
def test_no_cell_or_name_starts_a_formula(tmp_path, text):
    round_trip(tmp_path, [pd.DataFrame({text: [text], "number": [-1.5]})], [{"swept": text}])
    with (tmp_path / "table.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [[f"'{text}", "number", "swept"], [f"'{text}", "-1.5", f"'{text}"]]


def test_variants_keep_their_own_columns_and_a_label_overwrites_none(tmp_path):
    parts = [pd.DataFrame({"draws": [10, 20], "a": [1, 2]}), None, pd.DataFrame({"draws": [40], "b": ["x"]})]
    first, second, third = round_trip(tmp_path, parts, [{"draws": 20}, {"draws": 30}, {"draws": 40}])
    assert first.equals(parts[0]) and second is None and third.equals(parts[2])
    written = pd.read_csv(tmp_path / "table.csv")
    assert list(written["draws"]) == [10, 20, 40] and list(written["config.draws"]) == [20, 20, 40]


@settings(max_examples=100)
@given(TEXT | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.lists(st.floats()))
def test_any_label_passes_its_own_check(tmp_path_factory, value):
    frame = pd.DataFrame({"a": [1, 2]})
    [read] = round_trip(tmp_path_factory.mktemp("table"), [frame], [{"swept": value}])
    assert read.equals(frame)


def test_a_table_without_rows_keeps_its_columns(tmp_path):
    [read] = round_trip(tmp_path, [pd.DataFrame(columns=["id", "value"])])
    assert read.empty and list(read) == ["id", "value"]
