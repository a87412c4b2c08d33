"""What a model knows of a table before it is read. It takes the place of the reader's guesses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bnnexp.data.table import layout
from bnnexp.data.table.cells import fold, is_number, is_word, quoted
from bnnexp.data.table.dialect import COMMENT, FileRow, sample_of
from bnnexp.data.table.options import Marks, Options
from bnnexp.errors import UserError

MAX_TITLES = 100


@dataclass(frozen=True)
class Expected:
    """Names and labels are folded."""

    names: frozenset[str]  # of the columns that it needs
    labels: frozenset[str]
    marks: Marks
    fractional: bool  # whether its target is, so that "1,5" is not a feature beside its target

    def with_one_column(self, file: str, lines: Sequence[str], options: Options) -> Options:
        """The options that keep lines whole, where each is a cell of the model's only feature."""
        cells = [fold(line.strip('"')) for line in sample_of(lines[options.skip or 0 :])]
        if len(self.names) > 1 or options.separator:
            return options
        if (self.names | self.labels).intersection(cells):
            return replace(options, separator="tab")
        commas = any("," in cell for cell in cells) and all(
            re.fullmatch(r"[-+\d.]+(,\d+)?", c) for c in cells
        )
        if not commas or options.decimal == "point" or self.labels:
            return options
        whole = self.fractional and "." not in "".join(cells)
        if options.decimal or self.marks.decimal == "comma" or whole:
            return replace(options, separator="tab", decimal="comma")
        raise UserError(
            f"{file}: {quoted(cells[0])} may be one number, or the feature and the target. "
            f"Set {options.group}.decimal=comma for one number, or {options.group}.decimal=point for two."
        )

    def _header_among(self, rows: Sequence[FileRow]) -> int | None:
        """The place of the first row that holds the most of the model's names, if one holds any."""
        found = [
            len(self.names.intersection(map(fold, [COMMENT.sub("", row.cells[0], count=1), *row.cells])))
            for row in rows[:MAX_TITLES]
        ]
        return found.index(max(found)) if any(found) else None

    def _check_is_data(self, file: str, row: FileRow, group: str) -> None:
        """Of the first row of a table that lacks the model's names. pandas numbers the columns from 0."""
        foreign = not any(is_number(cell) or fold(cell) in self.labels for cell in row.filled)
        numbered = len(row.cells) > 2 and row.filled == list(map(str, range(len(row.filled))))
        if numbered or (foreign and any(map(is_word, row.cells))):
            raise UserError(
                f"{file}, line {row.line}: cannot tell whether this row ({quoted(row.filled[0])}) "
                f"is names or data. Set {group}.header=true or {group}.header=false, "
                f"or pass over titles with {group}.skip."
            )

    def _first_data(self, rows: Sequence[FileRow], width: int) -> int:
        """The place of the first row that is wide enough, since any such may be a row to predict."""
        for place, row in enumerate(rows):
            if len(row.cells) >= width and (fold(row.cells[0]) in self.labels or not row.is_comment):
                return place
        return len(rows)

    def find_layout(
        self, file: str, rows: Sequence[FileRow], options: Options, notes: list[str]
    ) -> layout.HeaderAndBody:
        """Finds the table among a file's rows, by the model's names. A row of gaps is one to predict."""
        layout.require_rows(file, len(rows))
        header, usual = None, layout.usual_width(rows)
        start = None if options.header is False else self._header_among(rows)
        if start is not None:
            names = layout.commented_header(rows[: start + 1], usual) or rows[start]
            body, width = layout.table_rows(file, [names, *rows[start + 1 :]], options, self.labels, notes)
            header = body.pop(0)
        else:
            start = self._first_data(rows, usual) if options.skip is None else 0
            body, width = layout.table_rows(file, rows[start:], options, self.labels, notes)
            if options.header:
                header = layout.pop_header(rows[:start], body)
            elif options.header is None:
                self._check_is_data(file, body[0], options.group)
        body = layout.without_headings(rows[:start], header, body, notes)
        layout.require_rows(file, len(body))
        if header and not "".join(body[0].cells).strip("-–—") and "-" not in self.labels:
            fix = "If it is a row of units, remove it; if it is a row to predict, write NA for them."
            raise UserError(f"{file}, line {body[0].line} holds only dashes. {fix}")
        return layout.HeaderAndBody(header, body, width)
