from hypothesis import given
from hypothesis import strategies as st

from bnnexp.report.html import share

SENTENCES = ["Section 5.2 and Figure 6.", "It is 0.5 or so.", "Is it?", "We chose it."]


@given(st.lists(st.lists(st.sampled_from(SENTENCES), unique=True), max_size=6))
def test_each_sentence_stands_once_and_every_claim_still_leads_to_its_own(held):
    notes = share([" ".join(sentences) for sentences in held])
    page = " ".join([*notes.own, *notes.shared])
    for sentence in SENTENCES:
        assert page.count(sentence) == any(sentence in sentences for sentences in held)
        for sentences, own, marks in zip(held, notes.own, notes.marks, strict=True):
            reached = " ".join([own, *(notes.shared[mark - 1] for mark in marks)])
            assert (sentence in reached) == (sentence in sentences)
