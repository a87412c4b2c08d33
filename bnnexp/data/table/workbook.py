"""From an .xlsx workbook to rows of cells."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from bnnexp.data.table.cells import TWO_READINGS, fold, quoted
from bnnexp.data.table.dialect import FileRow
from bnnexp.data.table.options import MAX_BYTES, Options, check_size_early
from bnnexp.data.table.source import SAVE_AS
from bnnexp.errors import UserError


def is_zip(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04")


def _open(content: bytes, *, values: bool) -> Any:
    import openpyxl  # slow to import, and most tables are text

    return closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values))


def _text(value: Any) -> str:
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # A stored number has one reading, and a fourth decimal says which.
        return text + "0" if TWO_READINGS.fullmatch(text) else text
    return "" if value is None else str(value).strip()


def _rows(sheet: Any) -> Iterator[FileRow]:
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut the table short
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = [_text(value) for value in values]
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


def _check_formulas(file: str, content: bytes, title: str) -> None:
    """A formula that no spreadsheet has calculated would pass for an empty cell."""
    with _open(content, values=False) as formulas, _open(content, values=True) as values:
        for written, stored in zip(formulas[title].iter_rows(), values[title].iter_rows(), strict=True):
            for formula, value in zip(written, stored, strict=True):
                if formula.data_type == "f" and value.value is None and value.data_type == "n":
                    raise UserError(
                        f"{file}, cell {formula.coordinate}: the formula has no stored value. "
                        "Open the file in a spreadsheet and save it again."
                    )


def _read(file: str, content: bytes, options: Options, notes: list[str]) -> list[FileRow]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise UserError(f"{file} unpacks to over the limit of {MAX_BYTES // 10**6} MB. Save it as CSV.")
        with _open(content, values=True) as book:
            sheet = _choose(file, book, options)
            if len(book.worksheets) > 1:
                notes.append(f"Read the sheet {quoted(sheet.title)}.")
            # Searching the sheet's XML takes a moment, and reading its cells can take minutes.
            xml = archive.read(sheet._worksheet_path)
            filled_rows = xml.count(b"</c></row>")
            check_size_early(file, filled_rows, xml.count(b"</c>") // max(1, xml.count(b"</row>")))
            rows = [row for row in _rows(sheet) if row.line > (options.skip or 0)]
    if b"</f>" in xml:
        _check_formulas(file, content, sheet.title)
    width = max((len(row.cells) for row in rows), default=0)
    check_size_early(file, len(rows), width)
    return [FileRow(row.line, row.cells + [""] * (width - len(row.cells))) for row in rows]


def read_workbook(file: str, content: bytes, options: Options, notes: list[str]) -> list[FileRow]:
    """The filled rows of one sheet, equally wide."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no values
            return _read(file, content, options, notes)
    except UserError:
        raise
    except Exception:  # openpyxl has no error of its own for a damaged or foreign archive
        raise UserError(f"{file} is a zip archive but no readable .xlsx workbook. {SAVE_AS}") from None
