"""From a path to the file's bytes, and from bytes to lines of text."""

import codecs
import gzip
import io
import os
import re
import zlib
from pathlib import Path

from bnnexp.data.table.options import MAX_BYTES, Options
from bnnexp.errors import UserError

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook",
    b"\x93NUMPY": "a NumPy array",
    b"\xfd7zXZ": "an xz archive",
    b"BZh91AY": "a bzip2 archive",
    b"PAR1\x15": "a Parquet file",
    b"%PDF-": "a PDF document",
}
MARKUP = re.compile(r'\s*(<[?!]|<html|<table|\[\s*[\[{]|\{\s*")', re.IGNORECASE)
SAVE_AS = "Save the table as CSV or .xlsx."


def read_bytes(path: str | Path) -> bytes:
    """The file as it is stored."""
    # Path.expanduser raises for "~name" where no such user exists, and that may be a file's name.
    place = Path(os.path.expanduser(path))  # noqa: PTH111
    try:
        with place.open("rb") as stream:
            return _within_limit(place.name, stream.read(MAX_BYTES + 1))
    except FileNotFoundError:
        raise UserError(f"There is no file {place.absolute()}. Check the path.") from None
    except OSError as error:
        raise UserError(f"Cannot read {place}: {error.strerror}. Give the path of a readable file.") from None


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


def _encoding_of(content: bytes) -> str:
    for mark, encoding in MARKS:
        if content.startswith(mark):
            return encoding
    # Digits and separators have a zero byte in UTF-16, which gives away the byte order.
    head = content[:4000]
    for encoding, half in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
        if half.count(0) > len(half) / 2:
            return encoding
    try:
        content.decode("utf-8")
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def decode(file: str, content: bytes, options: Options, notes: list[str]) -> list[str]:
    """The lines of a text file, without their ends."""
    for start, kind in OTHER_FORMATS.items():
        if content.startswith(start):
            raise UserError(f"{file} is {kind}. {SAVE_AS}")
    key = f"{options.group}.encoding"
    encoding = options.encoding or _encoding_of(content)
    try:
        text = content.decode(encoding)
    except LookupError:
        raise UserError(f"{key}={encoding} is no known encoding. Try utf-8, cp1250 or shift_jis.") from None
    except UnicodeError:
        raise UserError(
            f"{file} is not {encoding} text. If it is a text file, set {key}. {SAVE_AS}"
        ) from None
    if encoding == "cp1252" and not options.encoding:
        notes.append(f"It is not UTF-8, so it was read as Windows-1252; if names look wrong, set {key}.")
    text = text.replace("\ufeff", "").rstrip("\x00\x1a")
    if "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        raise UserError(f"{file}, line {line}: a NUL byte, as in a binary file. {SAVE_AS}")
    if MARKUP.match(text):
        raise UserError(f"{file} is JSON or markup, and not a table of rows. {SAVE_AS}")
    # str.splitlines would also split at form feeds and other marks that a cell may hold.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")
