import numpy as np
import pytest

from bnnexp.data.table.columns import read_column, reason_to_leave_out, resembles_identifier
from bnnexp.data.table.reader import parse_table
from bnnexp.errors import UserError

ROWS = range(24)


def first_column(name, cells):
    table = parse_table("t.csv", (f"{name};y\n" + "".join(f"{cell};0.5\n" for cell in cells)).encode())
    return table, read_column(table, 0)


def test_labels_that_differ_in_case_or_spaces_are_one_category():
    _, column = first_column("town", ["Oslo", " oslo ", "Oslo", "New  York", "NEW YORK"])
    assert (column.kind, column.labels) == ("category", ("New York", "Oslo"))
    np.testing.assert_array_equal(column.values, [1, 1, 1, 0, 0])


def test_among_words_na_is_a_label_and_a_blank_is_a_category_of_its_own():
    column = first_column("region", ["EU", "NA", "", "None", "EU", "?"])[1].with_blank()
    assert column.labels == ("", "?", "EU", "NA", "None")
    assert column.values.tolist() == [2, 3, 0, 4, 2, 1]


def test_numbers_as_labels_are_merged_by_value_and_keep_their_zeros():
    table, column = first_column("code", ["10", "007", "2.0", "2", ""])
    labelled = column.as_categories(table.columns[0])
    assert labelled.labels == ("2", "007", "10")
    np.testing.assert_array_equal(labelled.values, [2, 1, 0, 0, np.nan])


def test_one_word_among_numbers_is_an_error_and_no_category():
    with pytest.raises(UserError, match=r"line 4, 'doors'.*'five'.*data\.categorical"):
        first_column("doors", ["2", "4", "five", "2", "4"])


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("x", ["3" for _ in ROWS], "constant"),
        ("x", ["" for _ in ROWS], "empty"),
        ("x", [f"it rained {n} times" for n in ROWS], "free text"),
        ("x", [f"AB-{n:03}" for n in ROWS], "an identifier"),
        ("patient_id", list(ROWS), "an identifier"),
        ("x", [f"2024-01-0{1 + n % 3}" for n in ROWS], "dates or times"),
        ("x", [f"{1 + n % 3}.02.2024 10:30" for n in ROWS], "dates or times"),
        ("x", [f"{1 + n % 3} Jan 2024" for n in ROWS], "dates or times"),
        ("order date", [45000 + n % 3 for n in ROWS], "dates or times"),
        ("x", ["NA" if n % 2 else "" for n in ROWS], "empty"),
        ("x", ["NA" if n > 8 else f"AB-{n}" for n in ROWS], "an identifier"),
        ("ticked", ["x" if n % 3 else "" for n in ROWS], ""),
        ("revenue_per_day", [45000 + n % 3 for n in ROWS], ""),
        ("acid", list(ROWS), ""),
        ("month", [("May", "June")[n % 2] for n in ROWS], ""),
        ("age", [("10-19", "20-29")[n % 2] for n in ROWS], ""),
    ],
)
def test_a_column_is_left_out_with_its_reason(name, cells, reason):
    table, column = first_column(name, cells)
    assert reason_to_leave_out(table, 0, column) == reason


SIZES = np.random.default_rng(0).lognormal(8, 1, 24).astype(int)


@pytest.mark.parametrize(
    ("name", "cells", "resembles"),
    [
        ("x", [1000 + 7 * n for n in ROWS], True),
        ("x", [5 * n % 24 for n in ROWS], True),
        ("customer no.", SIZES, True),
        ("site_id", [n % 5 for n in ROWS], True),
        ("population", SIZES, False),
        ("population", sorted(SIZES), False),
        ("x", [n % 5 for n in ROWS], False),
        ("x", [n + 0.5 for n in ROWS], False),
    ],
)
def test_whole_numbers_resemble_an_identifier_by_their_name_or_by_counting_rows(name, cells, resembles):
    table, column = first_column(name, cells)
    assert resembles_identifier(table, 0, column) == resembles
