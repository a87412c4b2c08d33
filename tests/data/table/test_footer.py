"""Summary rows below a table are left out and named, and rows that only resemble them are kept."""

import re

import numpy as np
import pandas as pd
import pytest

from bnnexp.data.table.reader import parse_table, read_table
from bnnexp.errors import UserError

FRAME = pd.DataFrame(
    np.random.default_rng(0).normal(50, 5, (30, 3)).round(1), [f"s{n}" for n in range(30)], list("aby")
).rename_axis("sample")


def parse(*parts):
    return parse_table("t.csv", "".join(parts).encode())


def summary(label, kind="sum", frame=FRAME):
    return ",".join([label, *frame.agg(kind).round(1).astype(str)]) + "\n"


def test_a_total_above_a_note_is_no_data(files):
    table = read_table(files / "footer-total-then-note.csv")
    assert len(table.lines) == 30
    assert table.numbers(3).mean() == pytest.approx(48.993, abs=1e-3)
    assert re.search(r"'Total'\D*32.*'Source: our lab'\D*33", table.notes[0])


@pytest.mark.parametrize(
    "footer",
    [
        summary("Total") + summary("Mean", "mean") + summary("Std. dev.", "std") + "n,30,30,30\n",
        summary("TOTAL (n=30):") + "Exported by Ada\nDate:,2024-01-01\n# checked\n",
        summary("Total") + "CV,0.1,0.1,0.1\n",
        summary("Min", "min") + summary("Max", "max"),
        "Summary statistics,,,\nMedian,50,-,\n",
        "Total,1500\n",
        summary("Gesamt"),
        summary("") + "Source: our lab\n",
        "Source: our lab, May\n",
        FRAME.describe().to_csv(header=False),
    ],
    ids=range(10),
)
def test_every_line_of_a_footer_is_left_out_and_named(footer):
    table = parse(FRAME.to_csv(), footer)
    np.testing.assert_array_equal(table.matrix([1, 2, 3]), FRAME)
    assert table.notes[0].count(" on line ") == footer.count("\n")


@pytest.mark.parametrize("labels", [["Max"], ["SD"], ["average"] * 4, ["Total Recall"], ["summer"]])
def test_last_rows_with_a_name_like_a_summary_are_data(labels):
    table = parse(FRAME.set_axis([*FRAME.index[len(labels) :], *labels]).rename_axis("name").to_csv())
    assert (len(table.lines), table.notes) == (30, ())


def test_a_row_named_total_that_totals_nothing_is_kept_with_a_warning():
    table = parse(FRAME.rename(index={"s27": "Total"}).to_csv())
    assert len(table.lines) == 30
    assert re.match(r"Warning: .*'Total'\D*29", table.notes[0])


def test_a_subtotal_among_the_data_is_an_error():
    top, bottom = FRAME[:25], FRAME[25:]
    with pytest.raises(UserError, match=r"line 27.*'Total'.*data\.footer=0"):
        parse(top.to_csv(), summary("Total", frame=top), bottom.to_csv(header=False), summary("Total"))
