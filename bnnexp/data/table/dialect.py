"""From lines of text to rows of cells: the separator and the quote mark."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from bnnexp.data.table.cells import DATE, is_number
from bnnexp.data.table.options import MAX_COLUMNS, MAX_ROWS, Options, Separator, check_size_early
from bnnexp.errors import UserError

# In the order that breaks a tie: the later a mark, the likelier it is to stand inside a cell.
SEPARATORS: dict[Separator, str] = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
COMMENT = re.compile(r"\s*(?:#+|//|% )\s*")
SHEET_ERROR = re.compile(r"#n/a|#[a-z/0]+[!?]", re.IGNORECASE)
SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 200_000


class FileRow(NamedTuple):
    line: int  # where it starts in the file, from 1
    cells: list[str]
    quoted: bool = False  # whether its first cell is

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def extent(self) -> int:
        """The cells up to the last filled one."""
        count = len(self.cells)
        return count if self.cells[-1] else next(n for n in range(count, 0, -1) if self.cells[n - 1])

    @property
    def is_comment(self) -> bool:
        return bool(COMMENT.match(self.cells[0] + " ")) and not SHEET_ERROR.fullmatch(self.cells[0])

    def fits(self, width: int) -> bool:
        return len(self.cells) == width or len(self.cells) > width >= self.extent


def _quote_mark(lines: Sequence[str], mark: str) -> str:
    text, edge = "\n".join(lines), re.escape(mark)

    def wrapped(quote: str) -> int:
        cell = rf"(?:^|{edge}) *{quote}[^{quote}\n]*{quote} *(?={edge}|$)"
        return len(re.findall(cell, text, re.MULTILINE))

    return max("\"'", key=wrapped)


def _rows(lines: Sequence[str], mark: str, quote: str, first: int = 1) -> Iterator[FileRow]:
    """The rows that hold anything; `first` is the number of the first line."""

    def prepared(line: str) -> str:
        line = (" ".join(line.split()) if mark == " " else line) + "\n"
        # An open quote in a comment must not swallow the lines below it.
        if reader.line_num == start and COMMENT.match(line) and "\n" in next(records([line]))[-1]:
            return line.replace(quote, "")
        return line

    start = 0
    records = partial(csv.reader, delimiter=mark, quotechar=quote, skipinitialspace=True)
    reader = records(map(prepared, lines))
    for record in reader:
        cells = [cell.strip() for cell in record]
        if any(cells):
            yield FileRow(first + start, cells, lines[start].startswith(quote))
        start = reader.line_num


def _merit(lines: Sequence[str], mark: str) -> float:
    """High where rows come out equally wide from the top, and their digits fall into numbers and dates."""
    try:
        rows = [row.cells for row in _rows(lines, mark, _quote_mark(lines, mark))]
    except csv.Error:
        return -1.0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return -1.0
    width, count = widths.most_common(1)[0]
    cells = [cell for row in rows[-20:] for cell in row[:MAX_COLUMNS]]
    digits = [(len(re.findall(r"\d", cell)), bool(is_number(cell) or DATE.fullmatch(cell))) for cell in cells]
    understood = sum(n for n, whole in digits if whole) / max(1, sum(n for n, _ in digits))
    merit = count / len(rows) + understood
    if len(rows[0]) != width:
        merit -= 0.3
    return merit - 0.25 if mark == " " else merit


def sample_of(lines: Sequence[str]) -> list[str]:
    sample: list[str] = []
    size = 0
    for line in lines:
        if len(sample) >= SAMPLE_LINES or (size > SAMPLE_CHARACTERS and len(sample) > 2):
            break
        if line.strip() and not COMMENT.match(line):
            sample.append(line)
            size += len(line)
    return sample


def split_rows(file: str, lines: list[str], options: Options) -> tuple[list[FileRow], Separator]:
    """The rows below the skipped lines, and what separates their cells."""
    skip, separator = options.skip or 0, options.separator
    # Excel's own way to state the separator.
    stated = next((name for name, mark in SEPARATORS.items() if lines[0].strip('"') == f"sep={mark}"), None)
    if stated:
        skip, separator = max(skip, 1), separator or stated
    lines = lines[skip:]
    sample = sample_of(lines)
    separator = separator or max(SEPARATORS, key=lambda name: _merit(sample, SEPARATORS[name]))
    mark = SEPARATORS[separator]
    quote = _quote_mark(sample, mark)
    # With no quotes a line is a row, and counting lines is far quicker than splitting them.
    if len(lines) > MAX_ROWS and not any(quote in line for line in lines):
        filled = (line for line in lines if line.strip(f"{mark} \t") and not COMMENT.match(line))
        check_size_early(file, sum(1 for _ in islice(filled, 2 * MAX_ROWS)), 1)
    rows: list[FileRow] = []
    try:
        for row in _rows(lines, mark, quote, first=skip + 1):
            rows.append(row)
            if len(rows) % 100 == 0:
                check_size_early(file, len(rows), len(row.cells))
            elif len(row.cells) > MAX_COLUMNS:
                check_size_early(file, len(rows), row.extent)
    except csv.Error:
        line = rows[-1].line + 1 if rows else skip + 1
        raise UserError(f"{file}, line {line}: a cell has no end. Close its quote mark.") from None
    _check_quotes(file, rows, mark)
    return rows, separator


def _check_quotes(file: str, rows: Sequence[FileRow], mark: str) -> None:
    """A quote that is never closed swallows whole rows into one cell."""
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0
    if mark == " " or width < 2:
        width = 1
    for row in rows:
        if "\n" in (text := mark.join(row.cells)) and all(
            piece.count(mark) >= width - 1 for piece in text.split("\n") if piece
        ):
            raise UserError(f"{file}, line {row.line}: a quote mark opens a cell that runs on. Close it.")
