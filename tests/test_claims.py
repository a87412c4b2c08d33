import math
import re

import numpy as np
import pytest
from scipy import stats

from bnnexp.claims import Estimate, Rule, exact, over_repeats, unavailable

WITHIN = Rule("within", "It is small.", "the gap", above=-1, below=1)


def test_the_interval_is_students():
    values = np.random.default_rng(0).normal(size=5)
    estimate = over_repeats(values)
    assert (estimate.low, estimate.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(0.95)
    )


@pytest.mark.parametrize(
    ("estimate", "verdict", "reason"),
    [
        (Estimate(0, -0.5, 0.5), "supported", ""),
        (exact(0.9), "supported", ""),
        (Estimate(2, 1.5, 2.5), "contradicted", ""),
        (Estimate(-2, -2.5, -1.5), "contradicted", ""),
        (Estimate(0, -2, 2), "inconclusive", "interval"),
        (Estimate(0.9, 0.5, 1.3), "inconclusive", "interval"),
        (over_repeats([0, 0]), "inconclusive", "too few repeats"),
        (over_repeats([0, 0, 0, math.nan]), "inconclusive", "1 of 4"),
        (over_repeats([]), "inconclusive", "too few repeats"),
        (exact(math.nan), "inconclusive", "computed"),
        (exact(0).with_reason("not mixed"), "inconclusive", "not mixed"),
        (unavailable("one depth"), "inconclusive", "one depth"),
    ],
)
def test_verdicts(estimate, verdict, reason):
    claim = WITHIN.judge(estimate)
    assert claim.verdict == verdict and reason in claim.reason and bool(reason) == bool(claim.reason)
    assert all(part in claim.rule for part in ("the gap", "above -1", "below 1"))


HOLDS, FAILS, CROSSES = exact(0.5), exact(2), Estimate(1, 0.5, 1.5)


@pytest.mark.parametrize(
    ("estimates", "verdict", "reason"),
    [
        ([HOLDS, HOLDS, HOLDS], "supported", ""),
        ([FAILS, FAILS, FAILS], "contradicted", ""),
        ([FAILS, HOLDS, FAILS], "inconclusive", r"holds\D*8\D*fails\D*4\D*16"),
        ([HOLDS, HOLDS, FAILS], "inconclusive", r"holds\D*4\D*8\D*fails\D*16"),
        ([CROSSES] * 3, "inconclusive", "interval"),
        (
            [FAILS, FAILS, unavailable("not run")],
            "inconclusive",
            r"fails\D*4\D*8\D*undecided\D*16.*not run",
        ),
    ],
)
def test_a_verdict_over_open_settings_needs_them_all_to_agree(estimates, verdict, reason):
    claim = WITHIN.judge_over_settings(dict(zip(["width 4", "width 8", "width 16"], estimates, strict=True)))
    assert (claim.verdict, claim.value) == (verdict, estimates[0].value)
    assert re.search(reason, claim.reason) and bool(reason) == bool(claim.reason)
    assert all(f"width {width}" in claim.rule for width in (4, 8, 16))


def test_a_claim_is_ours_unless_its_rule_gives_it_to_the_paper():
    theirs = Rule("theirs", "It is large.", "the gap", above=1, note="Section 2.", source="paper")
    assert (WITHIN.judge(HOLDS).source, theirs.judge(HOLDS).source) == ("ours", "paper")


def test_nothing_is_contradicted_while_a_value_of_an_open_setting_is_untried():
    rule = Rule("open", "It is small.", "the gap", below=1, untried="other widths")
    for claim in (rule.judge(FAILS), rule.judge_over_settings({"depth 1": FAILS, "depth 2": FAILS})):
        assert claim.verdict == "inconclusive" and "other widths" in claim.reason
    assert rule.judge(HOLDS).verdict == "supported"


def test_more_splits_of_one_table_do_not_narrow_the_interval_without_end():
    """The mean of a table's test rows, over splits of it. The truth is that of new rows, 0."""
    rng, covered = np.random.default_rng(0), []
    for table in rng.normal(size=(200, 100)):
        means = [rng.permutation(table)[:20].mean() for _ in range(30)]
        covered.append(
            [own.low < 0 < own.high for own in (over_repeats(means), over_repeats(means, 20 / 80))]
        )
    plain, corrected = np.mean(covered, axis=0)
    assert plain < 0.7 and corrected == pytest.approx(0.95, abs=0.04)
