"""From a path to the file's bytes, and from bytes to lines of text."""

import gzip
import io
import math
import re
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from bnnexp.data.table.options import MAX_BYTES, MAX_LINE_LENGTH, MAX_LINES, MAX_ROWS, Options
from bnnexp.errors import UserError
from bnnexp.paths import typed_path

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# Offered only for text full of zero bytes: any short table would pass for UTF-16 without a byte-order mark.
WIDE_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook",
    b"\x93NUMPY": "a NumPy array",
    b"\xfd7zXZ": "an xz archive",
    b"BZh91AY": "a bzip2 archive",
    b"PAR1\x15": "a Parquet file",
    b"%PDF-": "a PDF document",
}
MARKUP = re.compile(r'\s*(<[?!]|<html|<table|\[\s*[\[{]|\{\s*")', re.IGNORECASE)
SAVE_AS = "Save the table as CSV or .xlsx, or arrays as .npz."


def opened(path: str | Path) -> io.BufferedReader:
    place = typed_path(path)
    try:
        return place.open("rb")
    except FileNotFoundError:
        raise UserError(f"There is no file {place.absolute()}. Check the path.") from None
    except OSError as error:
        raise UserError(f"Cannot read {place}: {error.strerror}. Give the path of a readable file.") from None


def read_bytes(path: str | Path) -> bytes:
    """The file as it is stored."""
    with opened(path) as stream:
        return _within_limit(Path(path).name, stream.read(MAX_BYTES + 1))


def _within_limit(file: str, content: bytes) -> bytes:
    if len(content) > MAX_BYTES:
        raise UserError(f"{file} is over the limit of {MAX_BYTES // 10**6} MB. Save a smaller part of it.")
    return content


def unpack(file: str, content: bytes) -> bytes:
    """The content out of its gzip wrapper, if it has one."""
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        return _within_limit(file, gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1))
    except (OSError, EOFError, zlib.error):
        raise UserError(f"{file} is a damaged or incomplete gzip file. Copy or compress it again.") from None


def _text(file: str, content: bytes, options: Options, notes: list[str]) -> str:
    key = f"{options.group}.encoding"
    if options.encoding:
        try:
            return content.decode(options.encoding)
        except LookupError:
            raise UserError(f"{key}={options.encoding} is no known encoding. Try cp1250 or utf-8.") from None
        except UnicodeError:
            raise UserError(f"{file} is not {options.encoding} text. Change {key}. {SAVE_AS}") from None
    wide = 4 * content[:4000].count(0) > len(content[:4000])
    # A table is not prose, so only the byte order is judged as prose: what counts is that all of it decodes.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=512 if wide else 1,
        threshold=math.inf,
        cp_isolation=WIDE_ENCODINGS if wide else ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise UserError(f"{file} is not UTF-8 or Windows-1252. If it is a text file, set {key}. {SAVE_AS}")
    if match.encoding == "cp1252":
        notes.append(f"It is not UTF-8, so it was read as Windows-1252; if names look wrong, set {key}.")
    return str(match)


def decode(file: str, content: bytes, options: Options, notes: list[str]) -> list[str]:
    """The lines of a text file, without their ends."""
    for start, kind in OTHER_FORMATS.items():
        if content.startswith(start):
            raise UserError(f"{file} is {kind}. {SAVE_AS}")
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_LINES:
        raise UserError(
            f"{file} has over {MAX_LINES:,} lines, and the limit is {MAX_ROWS:,} rows. Save a smaller part."
        )
    text = _text(file, content, options, notes).replace("\ufeff", "").rstrip("\x00\x1a")
    if "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        raise UserError(f"{file}, line {line}: a NUL byte, as in a binary file. {SAVE_AS}")
    if MARKUP.match(text):
        raise UserError(f"{file} is JSON or markup, and not a table of rows. {SAVE_AS}")
    # str.splitlines would also split at form feeds and other marks that a cell may hold.
    lines = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if max(map(len, lines)) > MAX_LINE_LENGTH:
        raise UserError(f"{file} has a line over the limit of {MAX_LINE_LENGTH:,} characters. {SAVE_AS}")
    return lines
