"""Why a fit is not to be trusted, or why a comparison has no verdict: a code, and the facts behind it.

The words and the advice are in report/reasons.md, so that rewording them recomputes nothing.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any


class Code(StrEnum):
    # Of chains
    STUCK = auto()
    DIVERGED = auto()
    UNMIXED = auto()
    DENSITY_DRIFTS = auto()
    SCORE_DRIFTS = auto()
    CHAINS_DIFFER = auto()
    DRAWS_DIFFER = auto()
    # Of an optimiser
    NOT_FINITE = auto()
    STILL_MOVING = auto()
    BELOW_START = auto()
    # Of a finished model
    RESIDUALS = auto()
    WRONG_MEAN = auto()
    WRONG_SPREAD = auto()
    # Of the user's method or predictions
    FAILED = auto()
    PROBABILITIES = auto()
    NO_SPREAD = auto()
    NO_AWAY_ROWS = auto()
    # Of a comparison
    FEW_ROWS = auto()
    ONE_FEATURE = auto()
    NO_DISTANCE = auto()
    TOO_NEAR = auto()
    SMOKE = auto()
    # Known only by the fact `text`
    STATED = auto()


@dataclass(frozen=True)
class Reason:
    """The fact `of` names the kind of fit, where the words differ by it."""

    code: Code
    facts: Mapping[str, Any] = field(default_factory=dict)  # plain numbers and words

    def given(self, **facts: Any) -> "Reason":
        return Reason(self.code, {**self.facts, **facts})


def reason_json(reason: Reason | None) -> str:
    return json.dumps(reason and {"code": reason.code, "facts": reason.facts})


def reason_from_json(text: str) -> Reason | None:
    found = json.loads(text)
    return None if found is None else Reason(Code(found["code"]), dict(found["facts"]))
