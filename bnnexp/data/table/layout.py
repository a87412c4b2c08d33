"""From rows to a header and a body: titles, comments, totals and padding are set aside."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bnnexp.data.table.cells import NO_NUMBER, is_word, quoted, so_many
from bnnexp.data.table.dialect import COMMENT, FileRow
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


def require_rows(file: str, count: int) -> None:
    if count < 1:
        raise UserError(f"{file} has no rows of data. Check that it is the right file.")


def _is_wordy(row: FileRow) -> bool:
    return 2 * sum(map(is_word, row.cells)) > len(row.filled)


def usual_width(rows: Sequence[FileRow]) -> int:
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
        if row.is_comment and not hashes_are_values:
            return True
        return is_word(row.filled[0]) and len(row.filled) == 1 < width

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


def commented_header(above: Sequence[FileRow], width: int) -> FileRow | None:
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
            f"{file}, line {first.line}: {width - 1} names for {width} columns. If the first column holds "
            f"row names, set {key}=true; if the last column lacks its name, set {key}=false. "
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
            cells = so_many(len(row.cells) if len(row.cells) < width else row.extent, "cell")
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


def table_rows(
    file: str, rows: Sequence[FileRow], options: Options, known: frozenset[str] | None, notes: list[str]
) -> tuple[list[FileRow], int]:
    """From the rows below the titles: those above the footer, equally wide, and their width with padding.

    `known` is as `footer_start` takes it.
    """
    require_rows(file, len(rows) - (options.footer or 0))
    width = usual_width(rows)
    end = footer_start(file, rows, width, options, known)
    if footer := [f"{quoted(row.filled[0])} on line {row.line}" for row in rows[end:]]:
        more = f" and {len(footer) - 20:,} more" if len(footer) > 20 else ""
        notes.append(f"Skipped summary rows or notes below the table: {', '.join(footer[:20])}{more}.")
    for row in possible_summaries(rows[1:end], known):
        notes.append(
            f"Warning: {quoted(row.filled[0])} on line {row.line} is read as data. If not, remove it."
        )
    kept = _rectangle(file, _with_row_names(file, rows[:end], width, options, notes), width, options, notes)
    require_rows(file, len(kept))
    check_size(file, len(kept), width)
    return kept, len(rows[end - 1].cells)


def pop_header(titles: Sequence[FileRow], rows: list[FileRow]) -> FileRow:
    """Of a table that has a header: its first row, unless that is data and a comment above has the names."""
    commented = commented_header(titles, len(rows[0].cells))
    return commented if commented and not _is_wordy(rows[0]) else rows.pop(0)


def without_headings(
    titles: Sequence[FileRow], header: FileRow | None, body: list[FileRow], notes: list[str]
) -> list[FileRow]:
    """Notes the titles as skipped, and leaves out the repeats of the header that joined files have."""
    if skipped := [row.line for row in titles if not header or row.line != header.line]:
        notes.append(f"Skipped a title or comments on {some_lines(skipped)}.")
    if not header or not _is_wordy(header):
        return body
    repeats = {row.line for row in body if row.cells == header.cells}
    return _without(body, repeats, "the repeated header", notes)


def guess_layout(file: str, rows: Sequence[FileRow], options: Options, notes: list[str]) -> HeaderAndBody:
    """Finds the table among a file's rows, by their look alone."""
    require_rows(file, len(rows))
    start = _first_row(rows, usual_width(rows)) if options.skip is None else 0
    titles, header = rows[:start], None
    body, width = table_rows(file, rows[start:], options, None, notes)
    if options.header:
        header = pop_header(titles, body)
    elif options.header is None:
        named = names_columns(file, body, options.group)
        header = body.pop(0) if named else commented_header(titles, len(body[0].cells))
    body = without_headings(titles, header, body, notes)
    gaps = {row.line for row in body if all(cell.casefold() in NO_NUMBER for cell in row.cells)}
    body = _without(body, gaps, "rows in which every cell is missing", notes)
    require_rows(file, len(body))
    return HeaderAndBody(header, body, width)
