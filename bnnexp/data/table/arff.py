"""From the lines of a Weka .arff file to rows of cells."""

import io
import re
from dataclasses import replace

from bnnexp.data.table.dialect import FileRow, split_rows
from bnnexp.data.table.options import Options, check_size
from bnnexp.data.table.source import SAVE_AS
from bnnexp.errors import UserError

# scipy refuses attributes of text and some dates; their cells show what they are.
TEXT_TYPE = re.compile(r"(?i)^(@attribute\s+(?:'[^']*'|\"[^\"]*\"|\S+)\s+)(?:string|date)\b.*")


def is_arff(lines: list[str]) -> bool:
    first = next((text for line in lines if (text := line.strip()) and not text.startswith("%")), "")
    return first.lower().startswith("@relation")


def read_arff(file: str, lines: list[str], options: Options) -> tuple[list[FileRow], frozenset[int]]:
    """The names and then the data, and the positions (from 1) of the columns that are declared nominal.

    scipy reads the declarations. The data are split as any text is: scipy would pass over surplus cells,
    refuses accents, and names no line at fault.
    """
    from scipy.io import arff  # slow to import, and few tables need it

    lines = ["" if line.lstrip().startswith("%") else line.strip() for line in lines]
    start = next((n for n, line in enumerate(lines, 1) if line.lower().startswith("@data")), 0)
    declared = [TEXT_TYPE.sub(r"\1numeric", line) for line in lines[:start] if line]
    check_size(file, 0, len(declared) - 2)
    try:
        _, attributes = arff.loadarff(io.StringIO("\n".join(declared)))
    except Exception:  # scipy raises many kinds of error on declarations that it does not know
        raise UserError(f"{file} is ARFF, but its lines up to @data cannot be read. {SAVE_AS}") from None
    names = [name.strip("'\"") for name in attributes.names()]
    if not any(names) or any(line.startswith("{") for line in lines[start:]):
        raise UserError(f"{file} is sparse ARFF, or declares no attribute. {SAVE_AS}")
    rows, _ = split_rows(file, lines, replace(options, skip=start, separator=options.separator or "comma"))
    for row in rows:
        if not row.fits(len(names)):
            raise UserError(
                f"{file}, line {row.line}: {len(row.cells)} cells for {len(names)} attributes. Mend the line."
            )
    nominal = frozenset(n for n, kind in enumerate(attributes.types(), 1) if kind == "nominal")
    return [FileRow(start, names), *rows], nominal
