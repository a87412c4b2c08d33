import pandas as pd
import pytest

from bnnexp.report.words import span


@pytest.mark.parametrize(
    ("ends", "digits", "words"),
    [
        ((83, 99.6), 2, "83 to 100"),
        ((0.834, 6512.3), 2, "0.83 to 6,512"),
        ((-250, 99.6), 3, "-250 to 99.6"),
        ((0.501, 0.502), 2, "0.5"),
    ],
)
def test_a_span_of_ordinary_numbers_has_no_exponent(ends, digits, words):
    assert span(pd.Series(ends), digits) == words
