"""The things that are judged, their tolerances, and the rule that judges a distance."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bnnexp.claims import Claim, Estimate, Rule
from bnnexp.inference.distances import TOLERANCES

WORDS = {"supported": "agrees", "contradicted": "differs", "inconclusive": "undecided"}
# How many floors a reference may be from the truth, by its kind. Independent draws err by half the distance
# between their halves. A pooled floor may be the whole effect of doubling the chains' length, and a reference
# that has not settled may have several doublings to go.
FLOORS = {"mixed": 0.5, "pooled": 1.0, "none": 3.0}
TOO_NEAR = "the distance is too near the tolerance to tell"


@dataclass(frozen=True)
class Aspect:
    name: str  # a table has <name>_distance, its interval, and <name>_floor
    title: str
    statistic: str
    tolerance: float


_SPREAD = "the relative error of the spread", TOLERANCES["spread"]
PREDICTION, SPREAD, SHIFTED = ASPECTS = (
    Aspect("prediction", "held-out predictions", "the mean total variation", TOLERANCES["prediction"]),
    Aspect("spread", "epistemic uncertainty on held-out rows", *_SPREAD),
    Aspect("shifted_spread", "epistemic uncertainty on shifted rows", *_SPREAD),
)


def agreement(aspect: Aspect, fit: pd.Series, *doubts: object, reference: str = "mixed") -> Claim:
    """Whether a fit agrees with the reference, from its row of distances. Any doubt leaves it undecided.

    The reference's own error is taken off before a fit is said to differ, and no fit agrees more closely
    than the floor.
    """
    value, low, high = (fit[f"{aspect.name}_distance{end}"] for end in ("", "_low", "_high"))
    floor = fit[f"{aspect.name}_floor"]
    # An empty cell reads back as NaN.
    reason = "; ".join(doubt for doubt in doubts if doubt and isinstance(doubt, str))
    estimate = Estimate(
        float(value),
        float(np.maximum(low - FLOORS[reference] * floor, 0)),
        float(np.maximum(high, floor)),
        reason,
    )
    statement = f"It agrees with the reference in its {aspect.title}."
    note = "The interval is over rows, widened by the noise floor."
    claim = Rule(aspect.name, statement, aspect.statistic, below=aspect.tolerance, note=note).judge(estimate)
    near = claim.verdict == "inconclusive" and not reason and np.isfinite(estimate.high)
    return replace(claim, reason=TOO_NEAR) if near else claim
