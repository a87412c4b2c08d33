"""Workbooks whose stored values cannot be trusted, and damaged ones."""

import io
import random
import re
import zipfile

import openpyxl
import pytest

from bnnexp.data.table.reader import parse_table, read_table
from bnnexp.errors import UserError

SHEET, BOOK = "xl/worksheets/sheet1.xml", "xl/workbook.xml"
ROWS = [["name", "x", "y"], *([f"s{n}", n, n * n] for n in range(1, 6))]


def parts_of(rows):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(stream)
    with zipfile.ZipFile(stream) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return stream.getvalue()


def parse(parts):
    return parse_table("t.xlsx", zipped(parts))


def with_formulas(rows, *stored):
    """openpyxl asks for a calculation on loading, as every program does that cannot calculate."""
    parts = parts_of(rows)
    for value in stored:
        parts[SHEET] = re.sub(rb"<v ?/>|<v></v>", f"<v>{value}</v>".encode(), parts[SHEET], count=1)
    return parts


def test_formulas_stored_as_zero_have_no_value(files):
    with pytest.raises(UserError, match=r"cell B26.*formula"):
        read_table(files / "formulas-stored-as-zero.xlsx")


def test_the_check_of_formulas_does_not_trust_the_stated_dimension():
    parts = parts_of([*ROWS, ["s6", 6, "=B7^2"]])
    assert b'ref="A1:C7"' in parts[SHEET]
    with pytest.raises(UserError, match="cell C7"):
        parse(parts | {SHEET: parts[SHEET].replace(b'ref="A1:C7"', b'ref="A1:B2"')})


def test_a_calculated_zero_is_a_value():
    parts = with_formulas([*ROWS, ["s0", 0, "=B7^2"]], 0)
    assert parse(parts | {BOOK: parts[BOOK].replace(b'fullCalcOnLoad="1"', b"")}).numbers(2)[-1] == 0
    parts = with_formulas([*ROWS, ["s0", 0, "=B7^2"], ["s6", 6, "=B8^2"]], 0, 36)
    assert parse(parts).numbers(2)[-2:].tolist() == [0, 36]


def test_uncalculated_totals_are_left_out_like_any_others():
    parts = with_formulas([*ROWS, ["Total", "=SUM(B2:B6)", "=SUM(C2:C6)"]], 0, 0)
    assert parse(parts).numbers(2).tolist() == [1, 4, 9, 16, 25]


def test_a_strict_workbook_is_told_how_to_be_saved():
    usual = b"schemas.openxmlformats.org/spreadsheetml/2006/main"
    strict = b"purl.oclc.org/ooxml/spreadsheetml/main"
    with pytest.raises(UserError, match=r"Strict Open XML.*ordinary \.xlsx"):
        parse({name: content.replace(usual, strict) for name, content in parts_of(ROWS).items()})


@pytest.mark.slow
def test_a_wild_row_number_does_not_hang():
    parts = parts_of(ROWS)
    with pytest.raises(UserError, match="far outside"):
        parse(parts | {SHEET: parts[SHEET].replace(b'<row r="6"', b'<row r="999999999999"')})


def test_a_damaged_workbook_is_read_or_refused():
    rng, parts, refused = random.Random(0), with_formulas([*ROWS, ["s6", 6, "=B7^2"]], 36), 0

    def damaged(content):
        place = rng.randrange(len(content))
        return content[:place] + rng.choice([b"", b"7", b"<", rng.randbytes(2)]) + content[place + 1 :]

    for part in [None, SHEET, SHEET, *rng.sample(sorted(parts), 3)] * 10:
        content = zipped(parts | {part: damaged(parts[part])}) if part else damaged(zipped(parts))
        try:
            table = parse_table("t.xlsx", content)
        except UserError as error:
            refused += 1
            assert "t.xlsx" in str(error)
        else:
            assert {len(column) for column in table.columns} == {len(table.lines)}
    assert refused > 10


def test_merged_cells_read_as_the_spreadsheet_shows_them():
    book, stream = openpyxl.Workbook(), io.BytesIO()
    rows = [["Trial"], ["site", "a", "b"], ["north", 1, 2], [None, 3, None], [None, 5, 6], ["south", 7, None]]
    for row in rows:
        book.active.append(row)
    for merged in ("A1:C1", "A3:A5", "C3:C4", "B6:C6"):
        book.active.merge_cells(merged)
    book.save(stream)
    table = parse_table("t.xlsx", stream.getvalue())
    assert (table.names, table.columns[0]) == (("site", "a", "b"), ("north", "north", "north", "south"))
    assert table.matrix([1, 2]).tolist() == [[1, 2], [3, 2], [5, 6], [7, 7]]
