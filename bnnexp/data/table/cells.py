"""The spellings of numbers, dates and missing values in one cell."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

from bnnexp.data.table.options import Decimal

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "?", "null", "\\n"})
# Among words these may be real labels, so they are missing only among numbers.
NO_NUMBER = MISSING | {"none", "missing", "n.a.", "-", "--", "–", "—", "."}
CURRENCIES = "$€£¥₹"
TRUTH = {"false": False, "true": True}
# What keeps a spreadsheet from running "+ve" as a formula, in the tables that bnnexp writes as in others.
GUARD = re.compile(r"^'+ ?(?=[=+@-])")

PLAIN = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# "1.234" and "1,234" are each a fraction in one convention and a whole number in the other.
TWO_READINGS = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
INFINITY = re.compile(r"[+-]?(?:inf|infinity|∞)", re.IGNORECASE)
DECORATED = re.compile(
    rf"(?P<before>[+-]? ?[{CURRENCIES}]? ?[+-]?)(?P<digits>[0-9.,][0-9.,'’ ]*?)"
    rf"(?:[eEdD](?P<exponent>[+-]?[0-9]{{1,4}}))? ?(?P<after>[%{CURRENCIES}]?-?)"
)
DIGITS = {
    decimal: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<mark>[{group}'’ ])(?:\d{{3}}(?P=mark))*\d{{3}}"
        rf"|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})(?:[{mark}](?P<fraction>\d*))?"
    )
    for decimal, mark, group in (("point", ".", ","), ("comma", ",", r"\."))
}

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?"
_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d{{4}}[-/][01]\d|[01]?\d/\d{{4}}"
    rf"|\d\d?\.?[- ]{_MONTH}(?:[- ,]+\d{{2,4}})?|{_MONTH}[- ]\d\d?(?:st|nd|rd|th)?,? \d{{4}}"
    rf"|{_MONTH}[- ]\d{{2,4}}"
)
DATE = re.compile(rf"(?:[a-z]{{3,9}},? )?(?:{_DAY})(?:(?:t|,? ){_TIME})?|{_TIME}", re.IGNORECASE)


def tidy(text: str) -> str:
    """A name or label with single spaces, none outside, one spelling of each accent, and no guard."""
    return GUARD.sub("", " ".join(unicodedata.normalize("NFC", text).replace("\u200b", "").split()))


def fold(text: str) -> str:
    """What two names or labels share when they differ only in case or spacing."""
    return tidy(text).casefold()


def finder(known: Sequence[str], *spellings: Callable[[str], object]) -> Callable[[str], int | None]:
    """Finds a text's place among `known`, by the first spelling under which it equals just one of them."""
    lookups = []
    for spell in spellings:
        counts = Counter(keys := list(map(spell, known)))
        lookups.append(
            (spell, {key: n for n, key in enumerate(keys) if key is not None and counts[key] == 1})
        )
    return lambda text: next(
        (places[key] for spell, places in lookups if (key := spell(text)) in places), None
    )


def written(value: object) -> str:
    """A stored value as a cell. A stored number has one reading, and a fourth decimal says which."""
    if isinstance(value, float):
        text = repr(float(value)).removesuffix(".0")
        return text + "0" if TWO_READINGS.fullmatch(text) else text
    return "" if value is None else str(value).strip()


def parse_number(cell: str, decimal: Decimal) -> float | None:
    """The value under one decimal mark, or None where the cell is no number. "12%" is 0.12."""
    if PLAIN.fullmatch(cell) and (decimal == "point" or "." not in cell):
        return float(cell)
    text = " ".join(cell.split()).replace("−", "-").replace("–", "-")
    if INFINITY.fullmatch(text):
        return float("-inf" if text.startswith("-") else "inf")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    outer = DECORATED.fullmatch(text)
    inner = outer and DIGITS[decimal].fullmatch(outer["digits"])
    if not outer or not inner or not (inner["whole"] or inner["fraction"]):
        return None
    signs = re.sub(r"[^+-]", "", outer["before"] + outer["after"])
    if len(signs) > 1:
        return None
    whole = re.sub(r"\D", "", inner["whole"])
    # Moving the exponent, unlike dividing by 100, gives the very float that the plain spelling gives.
    exponent = int(outer["exponent"] or 0) - (2 if "%" in outer["after"] else 0)
    return float(f"{signs}{whole or 0}.{inner['fraction'] or 0}e{exponent}")


def any_number(cell: str) -> float | None:
    """The value under a decimal point, or else a comma: enough to compare cells, but never to fit to."""
    value = parse_number(cell, "point")
    return parse_number(cell, "comma") if value is None else value


def is_number(cell: str) -> bool:
    return any_number(cell) is not None


def is_word(cell: str) -> bool:
    """Whether the cell is filled with something that is no number."""
    return not is_number(cell) and cell.casefold() not in NO_NUMBER


def decimal_shown_by(cell: str) -> Decimal | None:
    """The decimal mark, if the cell is a number under only one."""
    if ("." not in cell and "," not in cell) or TWO_READINGS.fullmatch(cell):
        return None
    point, comma = parse_number(cell, "point"), parse_number(cell, "comma")
    if (point is None) == (comma is None):
        return None
    return "point" if comma is None else "comma"


def quoted(cell: str) -> str:
    """A cell for a message: short, on one line, and with no control characters."""
    return repr(cell if len(cell) <= 40 else cell[:39] + "…")


def so_many(count: int, noun: str) -> str:
    """For a message: "1 cell", "1,200 cells"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(texts: Sequence[str]) -> str:
    return ", ".join(map(quoted, texts[:15])) + ", …" * (len(texts) > 15)


def counted(spellings: Counter[str]) -> str:
    """For a message: "'Yes' (30) and 'yes' (2)"."""
    return " and ".join(f"{quoted(cell)} ({count:,})" for cell, count in spellings.most_common())
