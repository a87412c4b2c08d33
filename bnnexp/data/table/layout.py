"""From rows to a header and a body: titles, comments, totals and padding are set aside."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bnnexp.data.table.cells import NO_NUMBER, is_word, quoted
from bnnexp.data.table.dialect import COMMENT, FileRow
from bnnexp.data.table.footer import footer_start, possible_summaries
from bnnexp.data.table.header import names_columns
from bnnexp.data.table.options import Options, check_size
from bnnexp.errors import UserError


@dataclass(frozen=True)
class HeaderAndBody:
    header: FileRow | None
    body: list[FileRow]  # as wide as each other and as the header


def some_lines(lines: Sequence[int]) -> str:
    """For a message: "line 3", "lines 3, 8", or the first five and a count."""
    listed = ", ".join(map(str, lines[:5])) + (f" and {len(lines) - 5:,} more" if len(lines) > 5 else "")
    return f"lines {listed}" if len(lines) > 1 else f"line {listed}"


def _is_comment(row: FileRow) -> bool:
    return bool(COMMENT.match(row.cells[0] + " ")) and row.cells[0].casefold() != "#n/a"


def _is_wordy(row: FileRow) -> bool:
    return 2 * sum(map(is_word, row.cells)) > len(row.filled)


def _width(rows: Sequence[FileRow]) -> int:
    """The commonest number of cells, less those that only a trailing separator makes."""
    plain = [row for row in rows if not _is_comment(row)] or rows
    counts = Counter(len(row.cells) for row in plain)
    usual = max(counts, key=lambda width: (counts[width], width))
    return max(row.extent for row in plain if len(row.cells) <= usual)


def _first_row(rows: Sequence[FileRow], width: int) -> int:
    """The position of the header, or of the first row of data where there is none."""
    # "#FF0000" or "#12" down the first column are values.
    hashes_are_values = sum(_is_comment(row) and row.fits(width) for row in rows[-20:]) > min(
        10, len(rows) / 2
    )

    def is_title(row: FileRow) -> bool:
        filled = row.filled
        if _is_comment(row) and not hashes_are_values:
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
    if not above or not _is_comment(above[-1]):
        return None
    line, cells = above[-1]
    first = COMMENT.sub("", cells[0] + " ", count=1).strip()
    if cells[0].startswith(("% ", "# of ")):  # "% fat" and "# of rooms" are names
        first = cells[0]
    for names in ([first, *cells[1:]],) if first else (cells[1:], cells):
        row = FileRow(line, names)
        if len(row.filled) == width and row.fits(width) and _is_wordy(row):
            return FileRow(line, names[:width])
    return None


def _with_row_names(rows: Sequence[FileRow], width: int, notes: list[str]) -> Sequence[FileRow]:
    """R's write.table names or numbers the rows, and gives that column no cell in the header."""
    first, *rest = rows
    if len(first.cells) != width - 1 or not _is_wordy(first):
        return rows
    names = [row.cells[0] for row in rest]
    numbered = names[:2] == ["1", "2"] and all(name.isdecimal() for name in names)
    if len(set(names)) == len(names) > 1 and (numbered or 2 * sum(map(is_word, names)) > len(names)):
        notes.append(f"Line {first.line} is one name short, so the first column was taken for row names.")
        return [FileRow(first.line, ["", *first.cells]), *rest]
    return rows


def _without_footer(file: str, rows: Sequence[FileRow], width: int, notes: list[str]) -> Sequence[FileRow]:
    start = footer_start(file, rows, width)
    if footer := [f"{quoted(row.filled[0])} on line {row.line}" for row in rows[start:]]:
        more = f" and {len(footer) - 20:,} more" if len(footer) > 20 else ""
        notes.append(f"Skipped summary rows or notes below the table: {', '.join(footer[:20])}{more}.")
    for row in possible_summaries(rows[1:start]):
        notes.append(
            f"Warning: {quoted(row.filled[0])} on line {row.line} is read as data. If not, remove it."
        )
    return rows[:start]


def _rectangle(
    file: str, rows: Sequence[FileRow], width: int, options: Options, notes: list[str]
) -> list[FileRow]:
    kept, comments = [], []
    for row in rows:
        if row.fits(width):
            kept.append(row if len(row.cells) == width else FileRow(row.line, row.cells[:width]))
        elif _is_comment(row):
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
                if count == width - 1 and _is_wordy(row):
                    fix = f"If the first column holds row names, give it a name on that line. {fix}"
            raise UserError(f"{file}, line {row.line}: {cells} where most rows have {width}. {fix}")
    if comments:
        notes.append(f"Skipped comments on {some_lines(comments)}.")
    return kept


def _without_extras(header: FileRow | None, body: list[FileRow], notes: list[str]) -> list[FileRow]:
    """Drops rows of placeholders, and the header where joined files repeat it."""
    if blank := {row.line for row in body if all(cell.casefold() in NO_NUMBER for cell in row.cells)}:
        notes.append(f"Skipped {some_lines(sorted(blank))}, where every cell is missing.")
        body = [row for row in body if row.line not in blank]
    names = header.cells if header and _is_wordy(header) else None
    if repeats := [row.line for row in body if row.cells == names]:
        notes.append(f"Skipped the repeated header on {some_lines(repeats)}.")
        body = [row for row in body if row.cells != names]
    return body


def arrange(file: str, rows: Sequence[FileRow], options: Options, notes: list[str]) -> HeaderAndBody:
    """Finds the table among a file's rows."""
    empty = UserError(f"{file} has no rows of data. Check that it is the right file.")
    if not rows:
        raise empty
    width = _width(rows)
    start = _first_row(rows, width) if options.skip is None else 0
    above, rows = rows[:start], rows[start:]
    if not rows:
        raise empty
    width = _width(rows) if above else width
    rows = _with_row_names(_without_footer(file, rows, width, notes), width, notes)
    body = _rectangle(file, rows, width, options, notes)
    if not body:
        raise empty
    check_size(file, len(body), width)
    header = None
    commented = _commented_header(above, width)
    if options.header and commented and not _is_wordy(body[0]):
        header = commented
    elif options.header or (options.header is None and names_columns(file, body, options.group)):
        header, *body = body
    elif options.header is None:
        header = commented
    if skipped := [row.line for row in above if not header or row.line != header.line]:
        notes.append(f"Skipped a title or comments on {some_lines(skipped)}.")
    body = _without_extras(header, body, notes)
    if not body:
        raise empty
    return HeaderAndBody(header, body)
