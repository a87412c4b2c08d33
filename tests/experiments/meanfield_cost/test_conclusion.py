"""The advice, on made-up distances."""

import re

import pytest
from comparisons import FAR, MOVING, NEAR, UNMIXED, cell, long_table

from bnnexp.comparison.verdicts import by_aspect
from bnnexp.experiments.meanfield_cost.claims import check
from bnnexp.experiments.meanfield_cost.compute import plan
from bnnexp.experiments.meanfield_cost.conclusion import _headline, conclusion_table
from bnnexp.experiments.meanfield_cost.recommendation import fit_command, recommendation
from bnnexp.experiments.meanfield_cost.tables import side_by_side
from bnnexp.experiments.meanfield_cost.views import Outcome
from bnnexp.report.words import cells_of, sentences


@pytest.fixture(scope="module")
def config(configure):
    return configure("meanfield_cost", "depth=1")


def outcome_of(table):
    return Outcome(side_by_side(table), by_aspect(table, ["depth"]))


@pytest.fixture
def said(config):
    """The conclusion's sentences, by aspect."""
    return lambda table: conclusion_table(config, outcome_of(table), "").set_index("aspect").sentence


@pytest.mark.parametrize(
    ("distances", "facts", "word", "depths"),
    [
        ([[NEAR] * 3, [FAR] * 3, [NEAR] * 3], {"agrees": {0, 2}}, "agrees", "02"),
        ([[NEAR, FAR, NEAR], [NEAR, NEAR, FAR]], {"held_out": {0}, "shifted": {1}}, "not trust", "01"),
        ([[NEAR, 1.0, NEAR]], {"agrees": set(), "predicts": {0}, "held_out": set()}, "no verdict", ""),
        ([[FAR] * 3] * 2, {"mispredicts": {0, 1}, "instead": {"full": [0, 1]}}, "full covariance", "01"),
        ([[FAR] * 3, [1.0] * 3], {"predicts": set(), "mispredicts": {0}}, "not predict", "0"),
        ([[1.0, FAR, 1.0]], {"predicts": set(), "mispredicts": set(), "held_out": {0}}, "differs", ""),
    ],
)
def test_the_headline_has_the_verdict_and_its_depths(said, distances, facts, word, depths):
    table = long_table(*(cell(depth, own) for depth, own in enumerate(distances)))
    found, headline = _headline(outcome_of(table), "meanfield"), said(table)["overall"]
    assert {name: found[name] for name in facts} == facts
    assert word in headline and set(re.findall(r"\d", headline)) == set(depths)


def test_the_headline_gives_each_kind_of_rows_its_own_depth(said):
    headline = said(long_table(cell(0, [NEAR, FAR, NEAR]), cell(1, [NEAR, NEAR, FAR])))["overall"]
    assert re.search(r"held-out\D*0", headline) and re.search(r"shifted\D*1", headline)


@pytest.mark.parametrize("change", [{"reference": UNMIXED}, {"fit": MOVING}])
def test_a_missing_verdict_comes_with_its_reason_once(said, change):
    found, [reason] = said(long_table(cell(1, [FAR] * 3, **change))), change.values()
    assert "no verdict" in found["overall"] and found["not_judged"].count(reason["reason"]) == 1


def test_a_verdict_against_an_unsettled_reference_says_so(said):
    reference = UNMIXED | {"reference": "none", "floor_counts": True, "converged": False}
    assert (
        "has not settled" in said(long_table(cell(1, [12.8] * 3, floor=1.4, reference=reference)))["overall"]
    )


def test_without_meanfield_the_conclusion_is_about_the_first_method(said, config):
    table = long_table(cell(1, [FAR] * 3)).query("method != 'meanfield'")
    headline = said(table)["overall"].lower()
    assert "full covariance agrees" in headline and "mean-field" not in headline
    assert check(config, vars(outcome_of(table)))[0].id == "full_prediction_depth_1"


def test_full_covariance_is_offered_only_where_it_mends_the_fault(said):
    mended, unmended = cell(0, [NEAR, FAR, FAR]), list(cell(1, [NEAR, FAR, FAR], full=[FAR] * 3))
    headline = said(long_table(mended, unmended, cell(2, [FAR] * 3)))["overall"]
    assert re.search(r"full covariance\D*0\D*$", headline)
    assert "full" not in said(long_table(cell(0, [FAR] * 3), unmended))["overall"]


@pytest.mark.parametrize(("nll", "warned"), [(0.5, True), (0.95, False), (1.5, False)])
def test_agreement_on_a_worse_model_is_no_recommendation(said, nll, warned):
    headline = said(long_table(cell(0, [NEAR] * 3), cell(2, [FAR] * 3, nll=nll)))["overall"]
    assert bool(re.search(r"better\D*2\D*0", headline)) == warned


def test_what_rests_on_a_pooled_reference_says_so(said, config):
    table = long_table(cell(0, [NEAR] * 3), cell(2, [FAR] * 3, reference={"reference": "pooled"}))
    assert "pooled at depth 2" in said(table)["overall"]
    assert ["pooled" in row[-1] for row in cells_of(said(table)["cheapest"])[1:]] == [False, True]
    for claim in check(config, vars(outcome_of(table))):
        assert ("pooled" in claim.statement and "exact posterior" in claim.note) == claim.id.endswith("2")


def test_the_cheapest_method_that_agrees_is_named_at_each_depth(said):
    table = long_table(
        cell(0, [NEAR] * 3),
        cell(1, [NEAR, NEAR, FAR]),
        cell(2, [FAR] * 3, full=[NEAR, FAR, FAR]),
        cell(3, [FAR] * 3, full=[FAR] * 3),
        cell(4, [NEAR] * 3, fit=MOVING),
        cell(5, [FAR] * 3, reference=UNMIXED),
    )
    meanfield, full = "mean-field (100)", "full covariance (500)"
    *judged, unjudged = [row[1:3] for row in cells_of(said(table)["cheapest"])[1:]]
    assert judged == [[meanfield, meanfield], [full, meanfield], ["none", full], ["none"] * 2, [full, full]]
    assert all("judged" in own for own in unjudged)


@pytest.mark.parametrize(("cost", "used"), [(500, "full"), (20_000, "nuts")])
def test_a_method_that_agrees_is_recommended_only_if_it_costs_less(config, said, cost, used):
    table, fit = long_table(cell(1, [FAR] * 3)), plan(config).inputs[0].fit
    table.loc[table.method == "full", "gradients"] = cost
    with_table = config.model_copy(update={"data": config.data.model_copy(update={"path": "t.csv"})})
    assert f"method={used} " in recommendation(with_table, outcome_of(table), fit)
    assert ("full covariance" in said(table)["overall"]) == (used == "full")


def test_the_recommended_command_has_any_bounds(config):
    keys = plan(config).inputs[0].fit.settings.model_copy(update={"bounds": (0.0, None)})
    assert "'bounds=[0.0,null]'" in fit_command(config, keys, 1)


@pytest.mark.parametrize(
    ("method", "name"), [("nuts", "NUTS"), ("meanfield", "Mean-field"), ("full", "Full")]
)
def test_the_line_on_convergence_names_the_method_that_failed(said, method, name):
    table = long_table(cell(1, [NEAR] * 3))
    text = said(table.assign(converged=table.method != method))["convergence"]
    [failed] = [part for part in sentences(text) if "not converge" in part]
    assert name.lower() in failed.lower()
