import re

import pytest

from bnnexp.reasons import Code, Reason, reason_from_json, reason_json
from bnnexp.report.reasons import in_words

NUMBERS = "count share rhat ess gain distance tolerance change nats correlation least predicted real sd error"
FACTS = dict.fromkeys(NUMBERS.split(), 2) | {
    "measure": "spread",
    "rising": True,
    "mixture": True,
    "along": "'x'",
    "text": "so",
}


def test_every_code_has_words_of_its_own_and_survives_saving():
    reasons = [Reason(code, FACTS) for code in Code]
    assert len(set(filter(None, map(in_words, reasons)))) == len(Code)
    assert [reason_from_json(reason_json(own)) for own in (*reasons, None)] == [*reasons, None]


@pytest.mark.parametrize(
    ("code", "stopped", "key"),
    [
        (Code.DIVERGED, "draws", "draws"),
        (Code.DIVERGED, "ess", "warmup"),
        (Code.STUCK, "budget", "warmup"),
        (Code.UNMIXED, "ess", "ess"),
        (Code.UNMIXED, "budget", "gradients"),
        (Code.UNMIXED, "draws", "draws"),
    ],
)
def test_advice_on_chains_names_a_key_that_the_user_has(code, stopped, key):
    words = in_words(Reason(code, FACTS).given(of="exact_chains", stopped=stopped))
    assert re.findall(r"raise (\w+)", words) == [key]
