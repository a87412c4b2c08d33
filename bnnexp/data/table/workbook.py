"""From an .xlsx workbook to rows of cells."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import time
from itertools import islice
from typing import Any

from bnnexp.data.table.cells import fold, quoted, written
from bnnexp.data.table.dialect import FileRow
from bnnexp.data.table.footer import footer_start
from bnnexp.data.table.options import MAX_BYTES, MAX_CELLS, Options, check_size_early
from bnnexp.data.table.source import SAVE_AS
from bnnexp.errors import UserError

LAST_ROW = 1_048_576  # of any sheet
FORMULA = re.compile(rb"</(?:\w+:)?f>")
MERGED = re.compile(rb"<(?:\w+:)?mergeCell\s+ref=.([A-Z]+\d+:[A-Z]+\d+)")
UNCALCULATED = re.compile(rb"fullCalcOnLoad=.(?:1|true)")
STRICT = b"purl.oclc.org/ooxml/spreadsheetml"


def is_zip(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04")


def _open(content: bytes, *, values: bool) -> Any:
    import openpyxl  # slow to import, and most tables are text

    return closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values))


def _part_of(content: bytes, title: str) -> str:
    """The name of a sheet's XML within the archive."""
    from openpyxl.reader.excel import ExcelReader

    reader = ExcelReader(io.BytesIO(content), read_only=True)
    reader.read_manifest()
    reader.read_workbook()
    return next(link.target for sheet, link in reader.parser.find_sheets() if sheet.name == title)


def _cells(sheet: Any, *, values_only: bool = False) -> Iterator[Any]:
    """Row by row. openpyxl fills every gap, so one wrong row number could keep it going for ever."""
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut the table short
    count = 0
    for line, row in enumerate(sheet.iter_rows(values_only=values_only), start=1):
        count += len(row)
        if line > LAST_ROW or count > 3 * MAX_CELLS:
            raise OverflowError
        yield row


def _rows(sheet: Any) -> Iterator[FileRow]:
    for line, values in enumerate(_cells(sheet, values_only=True), start=1):
        cells = [written(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield FileRow(line, cells)


def _choose(file: str, book: Any, options: Options) -> Any:
    sheets = book.worksheets
    if options.sheet is None:
        found = [sheet for sheet in sheets if sheet.sheet_state == "visible" and next(_rows(sheet), None)]
        # A sheet of notes beside the data leaves no doubt.
        tables = [sheet for sheet in found if any(len(row.cells) > 1 for row in islice(_rows(sheet), 100))]
        found = tables or found
    else:
        found = [sheet for sheet in sheets if fold(sheet.title) == fold(options.sheet)]
        found = found or [sheet for n, sheet in enumerate(sheets, start=1) if str(n) == options.sheet]
    if len(found) == 1:
        return found[0]
    cause = (
        f"{len(found)} sheets with tables" if options.sheet is None else f"no sheet {quoted(options.sheet)}"
    )
    titles = ", ".join(quoted(sheet.title) for sheet in sheets[:10])
    raise UserError(f"{file} has {cause}. Set {options.group}.sheet to one of {titles}.")


def _check_formulas(file: str, content: bytes, title: str, suspect_lines: Sequence[int]) -> None:
    """A formula that no spreadsheet has calculated would pass for an empty cell.

    Some programs store 0 instead. So a column's formulas on `suspect_lines` must not all be 0.
    """
    blank, zeros, calculated, lines = [], [], set(), set(suspect_lines)
    with _open(content, values=False) as formulas, _open(content, values=True) as values:
        for typed, stored in zip(_cells(formulas[title]), _cells(values[title]), strict=True):
            for formula, value in zip(typed, stored, strict=True):
                if formula.data_type != "f":
                    continue
                if value.value is None and value.data_type == "n":
                    blank.append(formula)
                # A cell that is formatted as a date gives its 0 as midnight.
                elif formula.row in lines and value.value in (0, time()):
                    zeros.append(formula)
                elif formula.row in lines:
                    calculated.add(formula.column)
    if faulty := blank or [formula for formula in zeros if formula.column not in calculated]:
        raise UserError(
            f"{file}, cell {faulty[0].coordinate}: the formula has no stored value. "
            "Open the file in a spreadsheet, recalculate it and save it again."
        )


def _fill_merged(rows: Sequence[FileRow], xml: bytes) -> None:
    """A merged cell shows its value over all that it covers, but stores it in the first alone."""
    from openpyxl.utils.cell import range_boundaries

    lines = [row.line for row in rows]
    for merged in MERGED.findall(xml):
        left, top, right, bottom = range_boundaries(merged.decode())
        covered = rows[bisect_left(lines, top) : bisect_right(lines, bottom)]
        if not covered or covered[0].line != top or (left < right and len(covered[0].filled) == 1):
            continue  # it is empty, or a title or note on a line of its own
        shown = covered[0].cells[left - 1 : left] * len(covered[0].cells[left - 1 : right])
        for row in covered:
            row.cells[left - 1 : right] = shown


def _read(file: str, content: bytes, options: Options, notes: list[str]) -> list[FileRow]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise UserError(f"{file} unpacks to over the limit of {MAX_BYTES // 10**6} MB. Save it as CSV.")
        settings = b"".join(
            archive.read(part) for part in archive.namelist() if part.endswith("workbook.xml")
        )
        if STRICT in settings:
            raise UserError(f"{file} is a Strict Open XML workbook. Save it as an ordinary .xlsx, or as CSV.")
        with _open(content, values=True) as book:
            sheet = _choose(file, book, options)
            if len(book.worksheets) > 1:
                notes.append(f"Read the sheet {quoted(sheet.title)}.")
            # Searching the sheet's XML takes a moment, and reading its cells can take minutes.
            xml = archive.read(_part_of(content, sheet.title))
            filled_rows = xml.count(b"</c></row>")
            check_size_early(file, filled_rows, xml.count(b"</c>") // max(1, xml.count(b"</row>")))
            rows = list(_rows(sheet))
    width = max((len(row.cells) for row in rows), default=0)
    check_size_early(file, len(rows), width)
    rows = [FileRow(row.line, row.cells + [""] * (width - len(row.cells))) for row in rows]
    _fill_merged(rows, xml)
    rows = [row for row in rows if row.line > (options.skip or 0)]
    if FORMULA.search(xml):
        # Totals below the table are left out, so their zeros do no harm.
        suspects = rows[: footer_start(file, rows, width, options)] if UNCALCULATED.search(settings) else []
        _check_formulas(file, content, sheet.title, [row.line for row in suspects])
    return rows


def read_workbook(file: str, content: bytes, options: Options, notes: list[str]) -> list[FileRow]:
    """The filled rows of one sheet, equally wide."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no values
            return _read(file, content, options, notes)
    except UserError:
        raise
    except OverflowError:
        raise UserError(f"{file} has cells far outside its table. Clear them, or save it as CSV.") from None
    except Exception:  # openpyxl has no error of its own for a damaged or foreign archive
        raise UserError(f"{file} is a zip archive but no readable .xlsx workbook. {SAVE_AS}") from None
