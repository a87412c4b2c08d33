"""Claims, and the rules that turn a statistic over repeats into a verdict."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

Verdict = Literal["supported", "contradicted", "inconclusive"]
Source = Literal["paper", "cited", "ours"]

MIN_REPEATS = 3
CONFIDENCE = 0.95
SIMILAR = 1.25  # two spreads count as the same while neither is this many times the other


@dataclass(frozen=True)
class Estimate:
    """A value and its interval; `reason` says why no verdict may rest on it."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    reason: str = ""

    def with_reason(self, reason: str) -> "Estimate":
        """The same numbers with one more reason against a verdict; an empty reason adds none."""
        return replace(self, reason="; ".join(filter(None, (self.reason, reason))))


@dataclass(frozen=True)
class Claim:
    """One row of claims.csv."""

    id: str
    statement: str
    value: float
    low: float
    high: float
    rule: str
    verdict: Verdict
    reason: str  # why it is inconclusive
    note: str  # what the paper left unstated, and what the verdict is not about
    source: Source
    published: str = ""  # in a quick run at its defaults, the verdict of the published run


def exact(value: float) -> Estimate:
    """A result with no sampling error."""
    return Estimate(float(value), float(value), float(value))


def unavailable(reason: str) -> Estimate:
    """For a run that lacks what the claim needs, such as a second depth."""
    return Estimate(reason=reason)


def over_repeats(values: ArrayLike, overlap: float = 0.0) -> Estimate:
    """The mean of repeats, with Student's interval.

    Where they are splits of one table and not independent, `overlap` is its test rows over its training rows,
    which widens the interval as in Nadeau and Bengio (2003).
    """
    repeats = np.asarray(values, dtype=np.float64).ravel()
    finite = repeats[np.isfinite(repeats)]
    count, failed = len(finite), len(repeats) - len(finite)
    estimate = Estimate(float(finite.mean())) if count else Estimate()
    if count > 1:
        half = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * finite.std(ddof=1) / math.sqrt(count))
        half *= math.sqrt(1 + count * overlap)
        estimate = replace(estimate, low=estimate.value - half, high=estimate.value + half)
    if count < MIN_REPEATS:
        estimate = estimate.with_reason(f"too few repeats: {count}, and a verdict needs {MIN_REPEATS}")
    return estimate.with_reason(f"{failed} of {len(repeats)} repeats are not finite" if failed else "")


@dataclass(frozen=True)
class Rule:
    """A claim holds when its statistic lies between `above` and `below`.

    It is supported when the whole interval lies strictly inside, and contradicted when none of it does.
    Where `source` is the paper, the note names the section; where it is `cited`, the work.
    """

    id: str
    statement: str
    statistic: str  # in words: "the KL at the greatest depth over that at the least"
    above: float = -math.inf
    below: float = math.inf
    note: str = ""
    source: Source = "ours"
    untried: str = ""  # values of an open setting that were not run, without which nothing is contradicted

    def __str__(self) -> str:
        sides = {"above": self.above, "below": self.below}
        bounds = [f"{side} {bound:g}" for side, bound in sides.items() if math.isfinite(bound)]
        return f"{self.statistic} is {' and '.join(bounds)}"

    def _at_one_setting(self, estimate: Estimate) -> Claim:
        verdict: Verdict = "inconclusive"
        reason = ""
        if estimate.reason:
            reason = estimate.reason
        elif math.isnan(estimate.low) or math.isnan(estimate.high):
            reason = "the statistic could not be computed"
        elif self.above < estimate.low and estimate.high < self.below:
            verdict = "supported"
        elif estimate.high <= self.above or self.below <= estimate.low:
            verdict = "contradicted"
        else:
            reason = "its 95% interval allows either answer"
        numbers = estimate.value, estimate.low, estimate.high
        return Claim(self.id, self.statement, *numbers, str(self), verdict, reason, self.note, self.source)

    def _allowing_for_untried(self, claim: Claim) -> Claim:
        if claim.verdict != "contradicted" or not self.untried:
            return claim
        reason = f"it fails as run here, but was not tried with {self.untried}, which the paper leaves open"
        return replace(claim, verdict="inconclusive", reason=reason)

    def judge(self, estimate: Estimate) -> Claim:
        return self._allowing_for_untried(self._at_one_setting(estimate))

    def judge_over_settings(self, estimates: Mapping[str, Estimate]) -> Claim:
        """The verdict where the paper leaves a setting open: the one on which all its values agree.

        `estimates` has one for each value that a reader might take, by a name that can follow "at", such as
        "width 8"; one that was not run is `unavailable`. The claim carries the numbers of the first.
        """
        claims = {setting: self._at_one_setting(estimate) for setting, estimate in estimates.items()}
        first = next(iter(claims.values()))
        rule = f"{self} at each of: {'; '.join(claims)} (the value is the first's)"
        if len(claims) == 1:
            rule = str(self)
        outcomes: dict[tuple[Verdict, str], list[str]] = defaultdict(list)
        for setting, claim in claims.items():
            outcomes[claim.verdict, claim.reason].append(setting)
        if len(outcomes) == 1:
            return self._allowing_for_untried(replace(first, rule=rule))
        words = {"supported": "holds", "contradicted": "fails", "inconclusive": "is undecided"}
        parts = [
            f"{word} at {', '.join(settings)}" + (f" ({reason})" if reason else "")
            for wanted, word in words.items()
            for (verdict, reason), settings in outcomes.items()
            if verdict == wanted
        ]
        return replace(first, rule=rule, verdict="inconclusive", reason=f"it {'; it '.join(parts)}")
