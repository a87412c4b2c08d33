"""The rule, on made-up rows."""

import math

import pandas as pd
import pytest
from comparisons import FAR, MOVING, NEAR, UNMIXED, cell, long_table

from bnnexp.comparison.repeats import over_all_repeats
from bnnexp.comparison.verdicts import by_aspect


def of_meanfield(table):
    rows = by_aspect(table, ["depth"]).query("method == 'meanfield'")
    return list(zip(rows.verdict, rows.reason_code, strict=True))


def verdicts(*arguments, **options):
    return of_meanfield(long_table(cell(1, *arguments, **options)))


@pytest.mark.parametrize(
    ("distance", "floor", "verdict"),
    [
        (NEAR, 0.1, ("agrees", "")),
        (FAR, 0.1, ("differs", "")),
        (1.0, 0.1, ("undecided", "too_near")),
        (NEAR, 1.5, ("undecided", "too_near")),
        (1.5, 1.5, ("undecided", "too_near")),
        (math.nan, 0.1, ("undecided", "no_distance")),
    ],
)
def test_the_rule_reaches_each_verdict_and_heeds_the_floor(distance, floor, verdict):
    assert verdicts([distance] * 3, floor=floor) == [verdict] * 3


@pytest.mark.parametrize(
    ("distance", "counts", "verdict"),
    [
        (12.8, True, "differs"),
        (12.8, False, "undecided"),
        (5.0, True, "undecided"),
        (NEAR, True, "undecided"),
    ],
)
def test_only_a_distance_far_above_a_sound_floor_differs_from_an_unsettled_reference(
    distance, counts, verdict
):
    options = {"floor": 1.4, "reference": UNMIXED | {"reference": "none", "floor_counts": counts}}
    assert verdicts([distance] * 3, **options) == [(verdict, "unmixed" * (verdict == "undecided"))] * 3
    assert verdicts([distance] * 3, fit=MOVING, **options) == [("undecided", "still_moving")] * 3


@pytest.mark.parametrize(("kind", "verdict"), [("mixed", "differs"), ("pooled", "undecided")])
def test_a_pooled_reference_may_be_a_whole_floor_from_the_truth(kind, verdict):
    assert {own for own, _ in verdicts([1.8] * 3, floor=0.9, reference={"reference": kind})} == {verdict}


def test_shifted_rows_have_a_gate_of_their_own():
    assert verdicts([NEAR] * 3, away=UNMIXED) == [("agrees", ""), ("agrees", ""), ("undecided", "unmixed")]
    alone = {"reason_code": "one_feature", "floor_counts": True}
    assert verdicts([FAR] * 3, away=alone)[2] == ("undecided", "one_feature")


def test_bad_optimisation_few_rows_and_smoke_give_no_verdict():
    assert verdicts([FAR] * 3, fit=MOVING) == [("undecided", "still_moving")] * 3
    assert verdicts([FAR] * 3, fit={"distinct_rows": 9}) == [("undecided", "few_rows")] * 3
    assert of_meanfield(long_table(cell(1, [FAR] * 3), smoke=True)) == [("undecided", "smoke")] * 3


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        ({}, ("agrees", "")),
        ({"meanfield": [FAR] * 3}, ("undecided", "too_near")),
        ({"fit": MOVING}, ("undecided", "still_moving")),
        ({"reference": UNMIXED | {"reference": "none", "converged": False}}, ("undecided", "unmixed")),
    ],
)
def test_a_verdict_over_repeats_needs_them_all(second, verdict):
    each = [long_table(cell(1, **{"meanfield": [NEAR] * 3} | own)) for own in ({}, second)]
    table = pd.concat([own.assign(repeat=number) for number, own in enumerate(each)], ignore_index=True)
    assert of_meanfield(over_all_repeats(table, ["depth"], smoke=False)) == [verdict] * 3
