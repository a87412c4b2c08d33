"""Bytes give back the text that was saved, however little of it there is to judge by."""

import codecs
import random

import pytest

from bnnexp.data.table.options import Options
from bnnexp.data.table.source import decode

WESTERN = [
    [],
    ["x", "net income", "#", "(a)", "encoding: cp1252"],
    ["länge", "é", "São Paulo", "Größe", "ÅÄÖ"],
    ["€", "µ", "°", "°C", "µg/m³", "€5", "£", "±", "–"],
]
OTHERS = [["身長", "体重", "猫", "データ", "키"], ["вес", "Δt", "−5", "😀", "łódź"]]


def tables(vocabularies):
    """Lines of numbers, with a few words anywhere among them."""
    rng = random.Random(0)
    for words in vocabularies * 40:
        width, separator = rng.randint(1, 4), rng.choice(",;\t |")
        rows = [
            [f"{rng.gauss(0, 9):.{rng.randint(0, 2)}f}" for _ in range(width)]
            for _ in range(rng.choice([1, 2, 3, 30]))
        ]
        for word in rng.sample(words, min(len(words), rng.randint(1, 4))):
            rng.choice([rows[0], *rows])[rng.randrange(width)] = word
        yield [separator.join(row) for row in rows]


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (codecs.BOM_UTF32_LE, "utf-32-le"),
        (codecs.BOM_UTF32_BE, "utf-32-be"),
    ],
)
def test_unicode_comes_back_as_it_was_saved(mark, encoding):
    for lines in tables(WESTERN + OTHERS):
        notes = []
        assert decode("t.csv", mark + "\n".join(lines).encode(encoding), Options(), notes) == lines
        assert not notes


def test_windows_1252_comes_back_with_a_note():
    for lines in tables(WESTERN):
        notes, text = [], "\r\n".join(lines)
        assert decode("t.csv", text.encode("cp1252"), Options(), notes) == lines
        assert bool(notes) != text.isascii()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_far_down_a_long_file_is_kept(encoding):
    lines = ["# survey", *["1.5,Oslo"] * 50_000, "2.5,Zürich", *["1.5,Oslo"] * 777]
    assert decode("t.csv", "\n".join(lines).encode(encoding), Options(), []) == lines


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_mark_comes_back_in_either_byte_order(encoding):
    for lines in tables(WESTERN + OTHERS):
        lines += ["10.5", "20.25", "30"]
        assert decode("t.csv", "\n".join(lines).encode(encoding), Options(), []) == lines
