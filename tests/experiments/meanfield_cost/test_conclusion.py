"""Verdicts and sentences, on made-up summaries."""

import math

import pandas as pd
import pytest

from bnnexp.comparison.verdicts import ASPECTS
from bnnexp.experiments.meanfield_cost.claims import check
from bnnexp.experiments.meanfield_cost.conclusion import COUNTED, conclusion_table
from bnnexp.experiments.meanfield_cost.recommendation import recommendation
from bnnexp.experiments.meanfield_cost.verdicts import verdict_table

NEAR, FAR = 0.2, 3.0  # distances, in tolerances
COSTS = {"nuts": 9000, "meanfield": 100, "full": 500}
HEALTHY = {"ess": 900, "doubt": "", "shifted_doubt": "", "floor_counts": False}


def rows(depth, meanfield, full=(NEAR,) * 3, floor=0.1, reference=HEALTHY, doubt="", nll=1.0):
    for method, distances in zip(("nuts", "meanfield", "full"), [(0, 0, 0), meanfield, full], strict=True):
        row = dict.fromkeys(COUNTED, 0) | {"depth": depth, "method": method, "distinct_test_rows": 100}
        row |= {"test_nll": nll, "test_nll_high": nll + 0.1, "gradients": COSTS[method]}
        if method == "nuts":
            row |= reference | {"stopped": "budget", "reference": reference.get("reference", "mixed")}
        else:
            row["doubt"] = doubt if method == "meanfield" else ""
        for aspect, distance in zip(ASPECTS, distances, strict=True):
            for end, factor in (("", 1), ("_low", 0.9), ("_high", 1.1)):
                row[f"{aspect.name}_distance{end}"] = factor * distance * aspect.tolerance
            row |= {f"{aspect.name}_floor": floor * aspect.tolerance, f"{aspect.name}_ratio": 0.4}
        yield row | {"converged": not row["doubt"]}


def summary(*depths):
    return pd.DataFrame(row for depth in depths for row in depth)


def verdicts(*depths):
    return [claim.verdict for claim in check(None, {"summary": summary(*depths)})]


def headline(*depths, budget="quick"):
    table = summary(*depths)
    return conclusion_table(verdict_table(table, budget), table).sentence[0]


@pytest.mark.parametrize(
    ("distance", "floor", "verdict"),
    [
        (NEAR, 0.1, "supported"),
        (FAR, 0.1, "contradicted"),
        (1.0, 0.1, "inconclusive"),
        (NEAR, 1.5, "inconclusive"),
        (1.5, 1.5, "inconclusive"),
        (math.nan, 0.1, "inconclusive"),
    ],
)
def test_each_rule_reaches_each_verdict_and_heeds_the_floor(distance, floor, verdict):
    assert verdicts(rows(1, [distance] * 3, floor=floor)) == [verdict] * 3


def test_nothing_rests_on_a_reference_that_has_not_converged():
    reference = HEALTHY | dict.fromkeys(("doubt", "shifted_doubt"), "it has not mixed; raise gradients")
    assert verdicts(rows(1, [FAR, NEAR, FAR], reference=reference)) == ["inconclusive"] * 3
    sentence = headline(rows(1, [NEAR] * 3, reference=reference))
    assert sentence.startswith("There is no verdict") and "it has not mixed; raise gradients" in sentence


@pytest.mark.parametrize(
    ("distance", "counts", "verdict"),
    [
        (12.8, True, "contradicted"),
        (12.8, False, "inconclusive"),
        (5.0, True, "inconclusive"),
        (NEAR, True, "inconclusive"),
    ],
)
def test_a_distance_far_above_a_poor_floor_differs(distance, counts, verdict):
    reference = (
        HEALTHY
        | dict.fromkeys(("doubt", "shifted_doubt"), "unsettled")
        | {"reference": "none", "floor_counts": counts}
    )
    assert verdicts(rows(1, [distance] * 3, floor=1.4, reference=reference)) == [verdict] * 3
    sentence = headline(rows(1, [distance] * 3, floor=1.4, reference=reference))
    assert ("NUTS itself has not settled" in sentence) == (verdict == "contradicted")
    assert (
        verdicts(rows(1, [distance] * 3, floor=1.4, reference=reference, doubt="raise steps"))
        == ["inconclusive"] * 3
    )


@pytest.mark.parametrize(("kind", "verdict"), [("mixed", "contradicted"), ("pooled", "inconclusive")])
def test_a_pooled_reference_may_be_a_whole_floor_from_the_truth(kind, verdict):
    assert verdicts(rows(1, [1.8] * 3, floor=0.9, reference=HEALTHY | {"reference": kind})) == [verdict] * 3


def test_shifted_rows_have_a_gate_of_their_own():
    found = verdicts(rows(1, [NEAR] * 3, reference=HEALTHY | {"shifted_doubt": "not there"}))
    assert found == ["supported", "supported", "inconclusive"]


def test_bad_optimisation_is_not_blamed_on_meanfield():
    assert verdicts(rows(1, [FAR] * 3, doubt="raise steps")) == ["inconclusive"] * 3
    assert "raise steps" in headline(rows(1, [FAR] * 3, doubt="raise steps"))


def test_without_meanfield_the_conclusion_is_about_the_first_method():
    table = summary(rows(1, [FAR] * 3)).query("method != 'meanfield'")
    assert (
        conclusion_table(verdict_table(table, "quick"), table)
        .sentence[0]
        .startswith("Full covariance agrees")
    )
    assert check(None, {"summary": table})[0].id == "full_prediction_depth_1"


@pytest.mark.parametrize(
    ("distances", "said"),
    [
        (
            [[FAR] * 3, [NEAR] * 3, [NEAR] * 3],
            "agrees with NUTS in predictions and in uncertainty from depth 1",
        ),
        ([[NEAR] * 3, [FAR] * 3, [NEAR] * 3], "in uncertainty at depths 0 and 2."),
        ([[NEAR, NEAR, FAR]], "do not trust its uncertainty on shifted rows at depth 0"),
        (
            [[NEAR, FAR, NEAR], [NEAR, NEAR, FAR]],
            "on held-out rows at depth 0, or on shifted rows at depth 1",
        ),
        ([[NEAR, 1.0, NEAR]], "no verdict on all of its uncertainty"),
        (
            [[FAR] * 3] * 2,
            "does not predict as NUTS does at depths 0 and 1. Use NUTS, or full covariance at depths 0 and 1",
        ),
        ([[FAR] * 3, [1.0] * 3], "does not predict as NUTS does at depth 0."),
        ([[1.0] * 3], "too near the tolerance"),
    ],
)
def test_the_headline_says_from_which_depth_or_that_there_is_none(distances, said):
    assert said in headline(*(rows(depth, own) for depth, own in enumerate(distances)))


def test_full_covariance_is_offered_only_where_it_mends_the_fault():
    sentence = headline(
        rows(0, [NEAR, FAR, FAR]), rows(1, [NEAR, FAR, FAR], full=[FAR] * 3), rows(2, [FAR] * 3)
    )
    assert sentence.endswith("For that, use NUTS, or full covariance at depth 0.")
    assert headline(rows(0, [FAR] * 3), rows(1, [NEAR, FAR, FAR], full=[FAR] * 3)).endswith("use NUTS.")


@pytest.mark.parametrize(("nll", "warned"), [(0.5, True), (0.95, False), (1.5, False)])
def test_agreement_on_a_worse_model_is_no_recommendation(nll, warned):
    sentence = headline(rows(0, [NEAR] * 3), rows(2, [FAR] * 3, nll=nll))
    assert ("predicts better at depth 2 than at depth 0" in sentence) == warned


def test_smoke_concludes_nothing():
    assert headline(rows(0, [NEAR] * 3), budget="smoke").startswith("There is no verdict")


def test_every_sentence_and_claim_on_a_pooled_reference_says_so():
    table = summary(rows(0, [NEAR] * 3), rows(2, [FAR] * 3, reference=HEALTHY | {"reference": "pooled"}))
    sentences = conclusion_table(verdict_table(table, "quick"), table).set_index("aspect").sentence
    assert all("The reference is pooled at depth 2" in sentence for sentence in sentences.drop("convergence"))
    assert "not the exact posterior" in sentences["overall"]
    for claim in check(None, {"summary": table}):
        assert ("pooled" in claim.statement and "exact posterior" in claim.note) == claim.id.endswith("2")


def test_the_cheapest_method_that_agrees_is_named_at_each_depth():
    table = summary(
        rows(0, [NEAR] * 3),
        rows(1, [NEAR, NEAR, FAR]),
        rows(2, [FAR] * 3, full=[NEAR, FAR, FAR]),
        rows(3, [FAR] * 3, full=[FAR] * 3),
        rows(4, [NEAR] * 3, doubt="raise steps"),
    )
    sentences = conclusion_table(verdict_table(table, "quick"), table).set_index("aspect").sentence
    full = "full covariance (500 gradients, against 9,000 for NUTS)"
    assert sentences["cheapest"].split(": ")[1].split("; ") == [
        "at depth 0, mean-field (100 gradients, against 9,000 for NUTS)",
        f"at depth 1, {full}",
        f"at depth 2, none, but in predictions alone {full}",
        "at depth 3, none",
        f"at depth 4, {full}.",
    ]


@pytest.mark.parametrize(("cost", "used"), [(500, "full"), (20_000, "nuts")])
def test_the_cheapest_that_agrees_is_named_even_where_nuts_is_cheaper_and_is_recommended(
    configure, cost, used
):
    table = summary(rows(1, [FAR] * 3))
    table.loc[table.method == "full", "gradients"] = cost
    found, config = verdict_table(table, "quick"), configure("meanfield_cost", "data.path=t.csv")
    sentences = (
        conclusion_table(found, table, recommendation(config, found, table)).set_index("aspect").sentence
    )
    assert f"full covariance ({cost:,} gradients" in sentences["cheapest"]
    assert (
        ("so use NUTS" in sentences["cheapest"])
        == sentences["overall"].endswith("Use NUTS.")
        == (used == "nuts")
    )
    assert (
        f"method={used} " in sentences["recommendation"] and "full covariance" in sentences["recommendation"]
    )


@pytest.mark.parametrize(
    ("method", "name"), [("nuts", "NUTS"), ("meanfield", "Mean-field"), ("full", "Full")]
)
def test_the_line_on_convergence_names_the_method_that_failed(method, name):
    table = summary(rows(1, (NEAR,) * 3))
    failing = table.method == method
    table = table.assign(converged=~failing, doubt=failing.map({True: "slow", False: ""}), stopped="ess")
    sentences = conclusion_table(verdict_table(table, "quick"), table).set_index("aspect").sentence
    [failed] = [part for part in sentences["convergence"].split(". ") if "did not converge" in part]
    assert failed.startswith(name)
