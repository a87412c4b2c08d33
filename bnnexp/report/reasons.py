"""A reason in words, with its advice."""

from bnnexp.reasons import Reason
from bnnexp.report.prose import Prose

PROSE = Prose("bnnexp.report", "reasons.md")


def in_words(reason: Reason | None) -> str:
    """A clause that can follow a colon; or nothing."""
    if reason is None:
        return ""
    detail = PROSE.text(reason.code.value, **reason.facts)
    if "of" not in reason.facts:
        return detail
    return PROSE.text(f"of_{reason.facts['of']}", code=reason.code, detail=detail, **reason.facts)
