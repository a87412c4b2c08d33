"""Each way of saving a table gives the clean file's values, or a message with the cause and the fix."""

import codecs
import gzip
import hashlib
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnexp.data.table import options as limits
from bnnexp.data.table import reader, source
from bnnexp.data.table.options import Options
from bnnexp.data.table.reader import parse_table, read_table
from bnnexp.errors import UserError

NAMES = ["länge", "net income", "share", "town"]
VALUES = [[-1.5 + 0.75 * n, 1234.5 + 1000 * n, (7 + 3 * n) / 100] for n in range(12)]
TOWNS = ["Zürich", "New York"] * 6
ROWS = [[*map(repr, values), town] for values, town in zip(VALUES, TOWNS, strict=True)]


def text(separator=",", quote="", cell=lambda column, value: value, rows=(NAMES, *ROWS)):
    def written(column, value):
        value = cell(column, value) if value[-1].isdigit() else value
        mark = quote or '"' * (separator[0] in value)
        return mark + value + mark

    return "".join(separator.join(written(*item) for item in enumerate(row)) + "\n" for row in rows)


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def parse(content, **options):
    return parse_table("t.csv", content.encode() if isinstance(content, str) else content, Options(**options))


def grouped(thousands, decimal):
    return lambda _, value: f"{float(value):,}".translate({ord(","): thousands, ord("."): decimal})


CLEAN = text()
HEAD, BODY = CLEAN.split("\n", 1)
SHEET = [NAMES, *([*values, town] for values, town in zip(VALUES, TOWNS, strict=True))]
FORMS = {
    "clean": CLEAN,
    "semicolons": text(";"),
    "decimal commas": text(";", cell=grouped("", ",")),
    "quoted decimal commas": text(cell=grouped("", ",")),
    "decimal commas between spaces": text(" ", cell=grouped("", ",")),
    "tabs": text("\t"),
    "bars": text("|"),
    "runs of spaces": text("   ").replace("\n", "  \n  "),
    "a space after each comma": text(", "),
    "double quotes": text(quote='"'),
    "single quotes": text(quote="'"),
    "single quotes between spaces": text(" ", quote="'"),
    "xlsx": workbook(data=SHEET),
    "xlsx with a title and a margin": workbook(data=[["Survey"], [], *([None, *row] for row in SHEET)]),
    "xlsx with numbers as text": workbook(data=[NAMES, *ROWS]),
    "xlsx beside a sheet of notes": workbook(notes=[["Read me"], ["Made in May"]], data=SHEET),
    "gzip": gzip.compress(CLEAN.encode()),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "a title": "Survey of towns\n\n" + CLEAN,
    "a padded title": "Survey of towns,,,\n,,,\n" + CLEAN,
    "a title with a comma": "Survey of towns, 2024\n" + CLEAN,
    "a title between spaces": "Survey of towns\n" + text(" "),
    "details of the export": "Author:,Ada,,\nRows:,12,,\n" + CLEAN,
    "comments": '# a, b, c, d\n# it is 5" wide,"\n' + CLEAN,
    "a comment between rows": CLEAN.replace("Zürich\n", "Zürich\n# checked\n", 1),
    "a commented header": "# " + CLEAN,
    "a line that states the separator": "sep=;\n" + text(";"),
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "a row of placeholders": f"{HEAD}\n-,-,-,\n{BODY}",
    "a trailing separator": CLEAN.replace("\n", ",\n"),
    "a trailing separator in the header": f"{HEAD},\n{BODY}",
    "a trailing separator in the rows": f"{HEAD}\n" + BODY.replace("\n", ",\n"),
    "the index of pandas": pd.DataFrame(ROWS, columns=NAMES).to_csv(),
    "the index of pandas, twice": pd.DataFrame(ROWS, columns=NAMES).reset_index(names="Unnamed: 0").to_csv(),
    "the index of pandas, with no label": pd.DataFrame(ROWS, columns=NAMES).to_csv(index_label=False),
    "the row names of R": text(" ", rows=[NAMES, *([str(n + 1), *row] for n, row in enumerate(ROWS))]),
    "ARFF": "% a survey\n@RELATION towns\n@attribute länge REAL\n@attribute 'net income' numeric\n"
    "@attribute share numeric\n@attribute town {Zürich,'New York'}\n\n@DATA\n%rows\n"
    + BODY.replace("New York", "'New York'"),
    "spaces around names": CLEAN.replace("share,", " share ,"),
    "a row of totals": CLEAN + "Total,80814,2.82,\n",
    "thousands commas": text(cell=grouped(",", ".")),
    "thousands points": text(";", cell=grouped(".", ",")),
    "thousands spaces": text(";", cell=grouped("\u202f", ",")),
    "thousands apostrophes": text(";", cell=grouped("'", ".")),
    "percent signs": text(cell=lambda column, value: f"{float(value) * 100:.0f}%" if column == 2 else value),
    "currency signs": text(cell=lambda column, value: "$" * (column == 1) + value),
    "typographic minus signs": CLEAN.replace("-", "−"),
    "negatives in brackets": text(cell=lambda _, value: f"({value[1:]})" if "-" in value else value),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_reads_as_the_clean_file(form):
    table = parse(FORMS[form])
    assert list(table.names) == NAMES
    assert table.matrix(range(3)).tolist() == VALUES
    assert list(table.columns[3]) == TOWNS


@pytest.mark.parametrize("above", ["", "Survey of towns\n", "# from the survey\n"])
def test_without_a_header_the_first_row_is_data(above):
    table = parse(above + BODY)
    assert table.header is None
    assert table.names == ("column 1", "column 2", "column 3", "column 4")
    assert table.matrix(range(3)).tolist() == VALUES


def test_rows_keep_their_lines_and_the_file_its_checksum(tmp_path, monkeypatch):
    content = gzip.compress(b'Title\n\nx,note\n1,"two\nlines"\n\n2,b\n3,c\n')
    (tmp_path / "a (1).gz").write_bytes(content)
    monkeypatch.setenv("HOME", str(tmp_path))
    table = read_table("~/a (1).gz")
    assert (table.header_line, table.lines) == (3, (4, 7, 8))
    assert table.sha256 == hashlib.sha256(content).hexdigest()
    [note] = table.notes
    assert "title" in note and "line 1" in note


def test_a_repeated_header_is_skipped_and_named():
    table = parse(CLEAN + CLEAN)
    assert table.matrix(range(3)).tolist() == VALUES * 2
    assert "line 14" in table.notes[0]


def test_a_hash_that_starts_every_row_is_a_value():
    assert parse("colour,x\n" + "#ff0000,1\n#00ff00,2\n" * 3).columns[0][:2] == ("#ff0000", "#00ff00")


@pytest.mark.parametrize("cell", ["", "NA", "nan", "?", "null", "N/A", "NULL", "#N/A"])
def test_a_missing_cell_is_nan_or_an_error_as_asked(cell):
    table = parse(CLEAN.replace("-0.75", cell))
    assert np.isnan(table.numbers(0)).tolist() == [False, True] + [False] * 10
    with pytest.raises(UserError, match=r"line 3.*missing"):
        table.numbers(0, missing=False)


def test_columns_are_found_by_name_in_any_case_or_by_their_number_in_the_file():
    table = parse(FORMS["the index of pandas"])
    assert table.find(" NET  Income", "key") == table.find("3", "key") == 1
    with pytest.raises(UserError, match=r"key: .*no column 'incom'.*'net income'"):
        table.find("incom", "key")


@pytest.mark.parametrize("name", ["#", "# of rooms", "% fat"])
def test_a_name_may_start_like_a_comment(name):
    assert parse(f"{name},y\n1,2\n3,5\n").names == (name, "y")


def test_equal_names_are_told_apart():
    table = parse("x,x,t,T\n1,2,3,4\n")
    assert table.names == ("x (column 1)", "x (column 2)", "t", "T")
    assert [table.find(name, "key") for name in "tT"] == [2, 3]


YEARS = "town,2019,2020,2021\n" + "".join(f"t{n},0.{n}1,0.{n}2,0.{n}3\n" for n in range(8))
GRID = "400;410,5;420\n" + "0,1;0,3;0,2\n0,2;0,1;0,4\n" * 4


@pytest.mark.parametrize(
    ("content", "message", "key", "first_value"),
    [
        ("a;b\n1;1.234\n2;2.345\n", r"line 2.*data\.decimal", {"decimal": "comma"}, 1234),
        ("a;b\n1;1,234\n2;2,345\n", r"line 2.*data\.decimal", {"decimal": "comma"}, 1.234),
        ('a,b\n1,"1,234"\n2,500\n', r"line 2.*data\.decimal", {"decimal": "point"}, 1234),
        (YEARS, r"line 1.*data\.header", {"header": True}, 0.01),
        (GRID, r"line 1.*data\.header", {"header": True}, 0.3),
        ("0,1,2\n7,3,0\n9,1,1\n", r"line 1.*data\.header", {"header": True}, 3),
        ("0,1\n0.5,0\n0.7,1\n", r"line 1.*data\.header", {"header": True}, 0),
        ("Survey, May\nx,y\n1,2\n3,4\n5,6\n", r"line 2.*data\.skip=1", {"skip": 1}, 2),
        ("x,5\n1,2\n3,4\n", r"line 1.*data\.header", {"header": True}, 2),
        ("id,x\nS1,2,5\nS2,3,6\n", r"line 1.*data\.row_names=true.*row_names=false", {"row_names": False}, 2),
        ("x,y\nS1,2,5\nS2,3,6\n", r"line 1.*data\.row_names", {"row_names": True}, 2),
        ("My own long title\n1 2\n3 4\n5 6\n", r"line 1.*data\.skip=1", {"skip": 1}, 2),
        (workbook(a=SHEET[:3], b=[["x", "y"], [1, 2]]), r"data\.sheet.*'a', 'b'", {"sheet": "2"}, 2),
        ("x,y,ア\n1,2,、\n".encode("shift_jis"), r"data\.encoding", {"encoding": "shift_jis"}, 2),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, dict) else "",
)
def test_an_ambiguous_file_names_the_key_that_settles_it(content, message, key, first_value):
    with pytest.raises(UserError, match=message):
        parse(content).numbers(1)
    assert parse(content, **key).numbers(1)[0] == first_value


def test_a_header_can_hold_a_grid():
    assert parse(GRID, header=True).header_numbers() == [400, 410.5, 420]


def test_other_columns_settle_the_decimal_mark_and_a_workbook_needs_none():
    assert parse("a;b\n0,5;1.234\n1,5;2.345\n").numbers(1).tolist() == [1234, 2345]
    assert parse(workbook(a=[["x", "y"], [1, 1.234], [2, 2.345]])).numbers(1).tolist() == [1.234, 2.345]


def foreign_zip():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("t.csv", CLEAN)
    return stream.getvalue()


FAULTS = {
    "a short row": (CLEAN.replace("-0.75,", ""), r"line 3: 3 cells\D*4"),
    "a long row": (CLEAN.replace("-0.75,", "-0,75,"), r"line 3: 5 cells\D*4"),
    "a short first row": (BODY.replace("-1.5,", ""), "line 1: 3 cells"),
    "unquoted decimal commas": (CLEAN.replace(".", ","), r"line 1: 4 cells\D*7"),
    "a stray word": (CLEAN.replace("-0.75", "low"), "line 3, 'länge'.*'low'.*number"),
    "a stray word in the first row": (BODY.replace("-1.5", "low"), "line 1.*'low'"),
    "an infinity": (CLEAN.replace("-0.75", "-Inf"), "line 3.*infinite"),
    "an overflow": (CLEAN.replace("-0.75", "1e999"), "line 3.*infinite"),
    "two decimal marks": (text(";").replace("-0.75", "-0,75"), "line 3.*one decimal mark"),
    "a lone percent sign": (CLEAN.replace("0.13", "13%"), "line 4.*unit"),
    "an open quote": (CLEAN.replace(",New York", ',"New York', 1), "line 3.*quote"),
    "an empty file": ("", "no rows"),
    "only a header": (HEAD, "no rows"),
    "a cut gzip": (FORMS["gzip"][:40], "gzip"),
    "a zip of something else": (foreign_zip(), "no readable .xlsx"),
    "an old workbook": (b"\xd0\xcf\x11\xe0" + bytes(100), "encrypted"),
    "json": ('[{"x": 1, "y": 2}]', "JSON"),
    "a row of units": (f"{HEAD}\ncm,€,-,\n{BODY}", "line 2.*row of units"),
    "a row with one unit": (f"{HEAD}\ncm,,,\n{BODY}", "line 2.*row of units"),
    "row numbers or a short header": ("a,b\n7,1,2\n3,4,5\n9,6,8\n", "line 1.*row_names"),
    "a surplus cell in ARFF": (FORMS["ARFF"].replace("-0.75,", "-0,75,"), "line 11: 5 cells for 4"),
    "ARFF with no data": ("@relation r\n@attribute a numeric\n", "ARFF.*cannot be read"),
    "sparse ARFF": ("@relation r\n@attribute a numeric\n@data\n{0 1}\n", "sparse"),
    "a formula without a value": (workbook(a=[["x", "y"], [1, "=A2*2"], [2, 4]]), "cell B2"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_place(fault):
    content, message = FAULTS[fault]
    with pytest.raises(UserError, match=message):
        parse(content).matrix(range(3))


def test_a_missing_file_or_a_folder_is_the_users_mistake(tmp_path):
    with pytest.raises(UserError, match="no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(UserError, match="Cannot read"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("limit", "unit"), [("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns"), ("MAX_CELLS", "cells")]
)
def test_a_table_at_a_limit_is_read_and_one_past_it_refused(monkeypatch, limit, unit):
    size = {"rows": 12, "columns": 4, "cells": 48}[unit]
    monkeypatch.setattr(limits, limit, size)
    assert len(parse(CLEAN).lines) == 12
    monkeypatch.setattr(limits, limit, size - 1)
    with pytest.raises(UserError, match=f"limit of {size - 1} {unit}"):
        parse(CLEAN)


def test_the_limit_on_bytes_counts_what_gzip_unpacks_to(monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    with pytest.raises(UserError, match="limit"):
        parse(gzip.compress((CLEAN * 10).encode()))


@pytest.mark.parametrize(
    ("piece", "limit"), [(b"1\n", "2,000,000 lines"), (b"1\r", "2,000,000 lines"), (b"1,", "characters")]
)
def test_too_many_lines_or_too_long_a_line_is_refused_before_any_is_split(monkeypatch, piece, limit):
    monkeypatch.delattr(reader, "split_rows")
    with pytest.raises(UserError, match=limit):
        parse(gzip.compress(piece * 2_000_001, 1))


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1, max_size=6),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", ".")]),
)
def test_what_pandas_writes_is_read_back_exactly(rows, marks):
    rows = [(0.5, 0.25, 0.125), *rows]
    written = pd.DataFrame(rows, columns=list("abc")).to_csv(sep=marks[0], decimal=marks[1], index=False)
    assert parse(written).matrix().tolist() == list(map(list, rows))


@given(st.text("12a,;. \t\n\"'#%-e", max_size=60) | st.binary(max_size=30))
def test_any_content_is_a_rectangle_or_a_users_error(content):
    try:
        table = parse(content)
    except UserError as error:
        assert "t.csv" in str(error)
    else:
        assert {len(column) for column in table.columns} == {len(table.lines)}


def test_a_short_header_names_the_columns_that_the_key_says():
    content = "site,depth\nS1,2,5\nS2,3,6\n"
    assert parse(content, row_names=False).names == ("site", "depth", "column 3")
    assert parse(content, row_names=True).names == ("column 1", "site", "depth")
    assert parse('"site" "depth"\n"S1" 2 5\n"S2" 3 6\n').names == ("column 1", "site", "depth")


def test_the_key_for_a_footer_takes_the_place_of_its_detection():
    assert len(parse(FORMS["a row of totals"], footer=0).lines) == 13
    assert len(parse(CLEAN, footer=2).lines) == 10


def test_a_row_of_empty_cells_is_noted_since_row_numbers_leave_it_out(tmp_path):
    (file := tmp_path / "t.csv").write_text("a,b\n1,2\n,\n3,4\n5,7\n")
    table = read_table(file)
    assert table.lines == (2, 4, 5) and "line 3" in table.notes[0]
