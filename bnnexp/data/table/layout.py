"""From rows to a header and a body: titles, comments, totals and padding are set aside."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bnnexp.data.table.cells import NO_NUMBER, fold, is_word, quoted
from bnnexp.data.table.dialect import COMMENT, FileRow
from bnnexp.data.table.expected import Expected
from bnnexp.data.table.footer import footer_start, possible_summaries
from bnnexp.data.table.header import names_columns
from bnnexp.data.table.options import Options, check_size
from bnnexp.errors import UserError


@dataclass(frozen=True)
class HeaderAndBody:
    header: FileRow | None
    body: list[FileRow]  # as wide as each other and as the header
    width: int  # with the empty cells that end every row


def some_lines(lines: Sequence[int]) -> str:
    """For a message: "line 3", "lines 3, 8", or the first five and a count."""
    listed = ", ".join(map(str, lines[:5])) + (f" and {len(lines) - 5:,} more" if len(lines) > 5 else "")
    return f"lines {listed}" if len(lines) > 1 else f"line {listed}"


def _is_wordy(row: FileRow) -> bool:
    return 2 * sum(map(is_word, row.cells)) > len(row.filled)


def _width(rows: Sequence[FileRow]) -> int:
    """The commonest number of cells, less those that only a trailing separator makes."""
    plain = [row for row in rows if not row.is_comment] or rows
    counts = Counter(len(row.cells) for row in plain)
    usual = max(counts, key=lambda width: (counts[width], width))
    return max(row.extent for row in plain if len(row.cells) <= usual)


def _first_row(rows: Sequence[FileRow], width: int) -> int:
    """The position of the header, or of the first row of data where there is none."""
    # "#FF0000" or "#12" down the first column are values.
    hashes_are_values = sum(row.is_comment and row.fits(width) for row in rows[-20:]) > min(10, len(rows) / 2)

    def is_title(row: FileRow) -> bool:
        filled = row.filled
        if row.is_comment and not hashes_are_values:
            return True
        return is_word(filled[0]) and (len(filled) == 1 < width)

    start = next((n for n, row in enumerate(rows) if not is_title(row)), len(rows))
    # Lines such as "Author:, Ada" are titles only if a full header follows them.
    for n, row in enumerate(rows[start : start + 50], start):
        filled = row.filled
        if is_title(row):
            continue
        if row.fits(width) and len(filled) >= max(width - 1, min(width, 3)):
            wordier = all(
                sum(map(is_word, row.cells)) > sum(map(is_word, r.cells)) for r in rows[n + 1 : n + 6]
            )
            return n if _is_wordy(row) and wordier else start
        if not is_word(filled[0]):
            break
    return start


def _commented_header(above: Sequence[FileRow], width: int) -> FileRow | None:
    """The names in a comment just above the data, as numpy.savetxt writes them."""
    if not above or not above[-1].is_comment:
        return None
    line, cells, _ = above[-1]
    first = COMMENT.sub("", cells[0] + " ", count=1).strip()
    if cells[0].startswith(("% ", "# of ")):  # "% fat" and "# of rooms" are names
        first = cells[0]
    for names in ([first, *cells[1:]],) if first else (cells[1:], cells):
        row = FileRow(line, names)
        if len(row.filled) == width and row.fits(width) and _is_wordy(row):
            return FileRow(line, names[:width])
    return None


def _with_row_names(
    file: str, rows: Sequence[FileRow], width: int, options: Options, notes: list[str]
) -> Sequence[FileRow]:
    """R and pandas can give the rows' names or numbers no cell in the header; or its last name is lost."""
    first, *rest = rows
    if len(first.cells) != width - 1 or not _is_wordy(first) or not rest:
        return rows
    names = [row.cells[0] for row in rest]
    numbered = names[:2] in (["0", "1"], ["1", "2"]) and all(name.isdecimal() for name in names)
    plain = len(set(names)) == len(names) and (numbered or all(row.quoted for row in rest))
    if options.row_names is None and not plain:
        key = f"{options.group}.row_names"
        raise UserError(
            f"{file}, line {first.line}: {width - 1} names for {width} columns. If the first "
            "column holds row "
            f"names, set {key}=true; if the last column lacks its name, set {key}=false. "
            f"If the line is a title, set {options.group}.skip={first.line}."
        )
    if options.row_names is False:
        return [FileRow(first.line, [*first.cells, ""]), *rest]
    notes.append(f"Line {first.line} is one name short, so the first column was taken for row names.")
    return [FileRow(first.line, ["", *first.cells]), *rest]


def _rectangle(
    file: str, rows: Sequence[FileRow], width: int, options: Options, notes: list[str]
) -> list[FileRow]:
    kept, comments = [], []
    for row in rows:
        if row.fits(width):
            kept.append(row if len(row.cells) == width else FileRow(row.line, row.cells[:width]))
        elif row.is_comment:
            comments.append(row.line)
        else:
            count = len(row.cells) if len(row.cells) < width else row.extent
            cells = f"{count} cells" if count > 1 else "1 cell"
            fix = "Mend or remove that line."
            if not kept:
                fix = (
                    f"If it is a title, set {options.group}.skip={row.line}; "
                    f"if not, check {options.group}.separator and that cells which hold it are quoted."
                )
            raise UserError(f"{file}, line {row.line}: {cells} where most rows have {width}. {fix}")
    if comments:
        notes.append(f"Skipped comments on {some_lines(comments)}.")
    return kept


def _without(rows: list[FileRow], lines: set[int], what: str, notes: list[str]) -> list[FileRow]:
    if lines:
        notes.append(f"Skipped {what} on {some_lines(sorted(lines))}.")
    return [row for row in rows if row.line not in lines]


def _start(
    rows: Sequence[FileRow], width: int, options: Options, expected: Expected | None
) -> tuple[int, FileRow | None]:
    """How many rows are titles, and the header if a model's names show it. It follows them."""
    found = expected.header_among(rows) if expected and options.header is not False else None
    if found is not None:
        return found, _commented_header(rows[: found + 1], width) or rows[found]
    if options.skip is not None:
        return 0, None
    if not expected:
        return _first_row(rows, width), None
    # Whatever is wide enough may be a row to predict.
    data = (
        len(row.cells) >= width and (fold(row.cells[0]) in expected.labels or not row.is_comment)
        for row in rows
    )
    return next((n for n, is_data in enumerate(data) if is_data), len(rows)), None


def arrange(
    file: str, rows: Sequence[FileRow], options: Options, expected: Expected | None, notes: list[str]
) -> HeaderAndBody:
    """Finds the table among a file's rows."""
    empty = UserError(f"{file} has no rows of data. Check that it is the right file.")
    if not rows:
        raise empty
    start, known = _start(rows, _width(rows), options, expected)
    above, rows = rows[:start], [known, *rows[start + 1 :]] if known else rows[start:]
    if not rows or len(rows) <= (options.footer or 0):
        raise empty
    width = _width(rows)
    end = footer_start(file, rows, width, options, expected)
    if footer := [f"{quoted(row.filled[0])} on line {row.line}" for row in rows[end:]]:
        more = f" and {len(footer) - 20:,} more" if len(footer) > 20 else ""
        notes.append(f"Skipped summary rows or notes below the table: {', '.join(footer[:20])}{more}.")
    for row in possible_summaries(rows[1:end], expected):
        notes.append(
            f"Warning: {quoted(row.filled[0])} on line {row.line} is read as data. If not, remove it."
        )
    body = _rectangle(file, _with_row_names(file, rows[:end], width, options, notes), width, options, notes)
    if not body:
        raise empty
    check_size(file, len(body), width)
    header, commented = None, _commented_header(above, width)
    if options.header and commented and not known and not _is_wordy(body[0]):
        header = commented
    elif known or options.header:
        header, *body = body
    elif options.header is None and expected:
        expected.check_is_data(file, body[0], options.group)
    elif options.header is None:
        header = body.pop(0) if names_columns(file, body, options.group) else commented
    if skipped := [row.line for row in above if not header or row.line != header.line]:
        notes.append(f"Skipped a title or comments on {some_lines(skipped)}.")
    if header and _is_wordy(header):  # joined files repeat it
        body = _without(
            body, {row.line for row in body if row.cells == header.cells}, "the repeated header", notes
        )
    if not expected:
        gaps = {row.line for row in body if all(cell.casefold() in NO_NUMBER for cell in row.cells)}
        body = _without(body, gaps, "rows in which every cell is missing", notes)
    elif header and body and not "".join(body[0].cells).strip("-–—") and "-" not in expected.labels:
        fix = "If it is a row of units, remove it; if it is a row to predict, write NA for them."
        raise UserError(f"{file}, line {body[0].line} holds only dashes. {fix}")
    if not body:
        raise empty
    return HeaderAndBody(header, body, len(rows[end - 1].cells))
