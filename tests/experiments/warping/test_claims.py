import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

from bnnexp.experiments.warping.answer import answer
from bnnexp.experiments.warping.claims import check, findings
from bnnexp.experiments.warping.settings import AUTHORS
from bnnexp.report.words import WARNING, cells_of, sentences

ROWS = ["relu_rbf", "sigmoid_periodic", "sigmoid_rbf", "tanh_abs"]
OTHERS = ["width 8", "width 30", AUTHORS]
PRIORS = {"standard": 10, "rescaled": 1, "diagonal": 0.5, "reconstruction": 0.04}
PRIORS |= {"full": 0.06, "low_rank": 0.07, "mixture": 0.05, "direct": 0.1}


def grid(**axes):
    return pd.DataFrame(product(*axes.values(), range(4)), columns=[*axes, "repeat"])


def supporting():
    pairs = grid(activation=["rbf", "sin"], paired=[True, False])
    measures = grid(row=ROWS, prior=PRIORS)
    measures["error"] = measures["prior"].map(PRIORS)
    measures["shape_error"] = np.where(measures["prior"] == "diagonal", 0.5, 0.8)
    summary = grid(row=ROWS, source=["hypernetwork", "gaussian"])
    for column in ("heavy_tailed", "skewed", "multimodal", "adjacent_correlation"):
        summary[column] = np.where(summary["source"] == "gaussian", 0.01, 0.8)
    return {
        "pair_errors": pairs.assign(error=np.where(pairs["paired"], 0.1, 0.5)),
        "linear_check": grid().assign(slope_sd=1.0, bias_mean=0.0, bias_sd=0.01),
        "hypernetwork": grid(row=ROWS).assign(relative_mse=0.01),
        "weight_summary": summary.assign(draws=2000),
        "measures": measures.assign(normal_distance=np.where(measures["row"] == "tanh_abs", 0.1, 0.01)),
    }


def changed(table, where, column, values):
    tables = supporting()
    frame = tables[table]
    chosen = frame.eval(where)
    frame.loc[chosen, column] = frame.loc[chosen, "repeat"].map(
        lambda repeat: values(repeat, frame.loc[chosen, column].iloc[0])
    )
    return tables


def at_settings(own, others=None):
    """With the tables of every other setting: the same as the run's own, unless `others` has them."""
    each = {setting: (others or {}).get(setting, own) for setting in OTHERS}
    added = {
        f"settings_{name}": pd.concat(
            tables[name].assign(setting=setting) for setting, tables in each.items()
        )
        for name in ("hypernetwork", "measures", "weight_summary")
    }
    pairs = (each[AUTHORS]["pair_errors"].assign(lengthscale=scale) for scale in (1.0, 5.0))
    return own | added | {"settings_pair_errors": pd.concat(pairs)}


@pytest.fixture(scope="module")
def judged(configure):
    config = configure("warping")
    return lambda tables: {claim.id: claim for claim in check(config, tables)}


@pytest.fixture(scope="module")
def verdicts(configure):
    """With one repeat in the config, only the run's own rows are read, which is quick."""
    config = configure("warping", "repeats=1")
    return lambda tables: {claim.id: claim.verdict for claim in check(config, at_settings(tables))}


WEIGHTS, DIAGONAL = "source == 'hypernetwork'", "prior == 'diagonal' and row == "
# What to change so that each claim fails: one row is enough where the claim is about every row.
AGAINST = {
    "pairs_alike": ("pair_errors", "paired", "error", 0.9),
    "pairs_all_close": ("pair_errors", "paired and activation == 'sin'", "error", 0.5),
    "linear_slope": ("linear_check", "repeat >= 0", "slope_sd", 0.8),
    "linear_bias": ("linear_check", "repeat >= 0", "bias_mean", -0.1),
    "hypernetwork_fits": ("hypernetwork", "row == 'relu_rbf'", "relative_mse", 0.1),
    "weights_heavy_tailed": ("weight_summary", WEIGHTS, "heavy_tailed", 0.2),
    "weights_skewed": ("weight_summary", WEIGHTS, "skewed", 0.2),
    "weights_multimodal": ("weight_summary", WEIGHTS, "multimodal", 0.0),
    "adjacent_weights_covary": ("weight_summary", "source == 'gaussian'", "adjacent_correlation", 0.79),
    "nearer_than_standard_gp": ("measures", DIAGONAL + "'relu_rbf'", "error", 20),
    "nearer_than_standard_implicit": ("measures", DIAGONAL + "'tanh_abs'", "error", 20),
    "nearer_than_scaled_gp": ("measures", DIAGONAL + "'relu_rbf'", "error", 2),
    "nearer_than_scaled_implicit": ("measures", DIAGONAL + "'tanh_abs'", "error", 2),
    "nearer_than_rescaled_gp": ("measures", DIAGONAL + "'sigmoid_periodic'", "shape_error", 0.9),
    **{
        f"nearer_than_rescaled_{row}": ("measures", f"{DIAGONAL}'{row}'", "shape_error", 0.9)
        for row in ROWS[:3]
    },
    "nearer_than_rescaled_implicit": ("measures", DIAGONAL + "'tanh_abs'", "shape_error", 0.9),
    "marginals_normal_gp": ("measures", DIAGONAL + "'relu_rbf'", "normal_distance", 0.1),
    "marginals_not_normal_abs": ("measures", DIAGONAL + "'tanh_abs'", "normal_distance", 0.01),
}


def test_every_claim_can_be_supported(verdicts):
    assert verdicts(supporting()) == dict.fromkeys(AGAINST, "supported")


@pytest.mark.parametrize("claim", AGAINST)
def test_every_claim_can_be_contradicted_or_left_open(verdicts, claim):
    *place, bad = AGAINST[claim]
    assert verdicts(changed(*place, lambda repeat, good: bad))[claim] == "contradicted"
    assert (
        verdicts(changed(*place, lambda repeat, good: bad if repeat % 2 else good))[claim] == "inconclusive"
    )


def test_few_curves_give_no_verdict_on_the_shapes_of_weights(verdicts):
    found = verdicts(changed("weight_summary", WEIGHTS, "draws", lambda *_: 60))
    assert {claim for claim in found if found[claim] == "inconclusive"} == {
        claim for claim in found if claim.startswith("weights_")
    }


def test_one_failed_row_is_not_passed_over(verdicts):
    tables = changed("measures", DIAGONAL + "'relu_rbf' and repeat == 0", "error", lambda *_: np.nan)
    assert verdicts(tables)["nearer_than_standard_gp"] == "inconclusive"
    assert verdicts(tables)["nearer_than_standard_implicit"] == "supported"


@pytest.mark.parametrize("claim", ["pairs_all_close", "weights_heavy_tailed", "nearer_than_rescaled_gp"])
def test_a_claim_is_contradicted_only_if_it_fails_at_every_setting(judged, claim):
    *place, bad = AGAINST[claim]
    failing = changed(*place, lambda *_: bad)
    assert judged(at_settings(failing))[claim].verdict == "contradicted"
    found = judged(at_settings(failing, {AUTHORS: supporting()}))[claim]
    assert found.verdict == "inconclusive"
    assert re.search(rf"holds\D*(length scale 1\b|{re.escape(AUTHORS)}.*fails\D*width 20)", found.reason)


def test_rows_that_fail_at_different_settings_contradict_nothing(judged):
    first, second = (
        changed("measures", f"{DIAGONAL}'{row}'", "shape_error", lambda *_: 0.9) for row in ROWS[:2]
    )
    claim = judged(at_settings(first, {"width 8": second}))["nearer_than_rescaled_gp"]
    assert claim.verdict == "inconclusive" and "no row" in claim.reason


@pytest.mark.parametrize(
    ("change", "warned_of", "key"),
    [
        (("hypernetwork", "row == 'relu_rbf'", "relative_mse", 0.01), [], ""),
        (("hypernetwork", "row == 'relu_rbf'", "relative_mse", 0.3), ["relu_rbf"], "width"),
        (("measures", "row == 'tanh_abs'", "error", np.nan), ["tanh_abs"], "width"),
        (("measures", "row == 'tanh_abs' and prior != 'reconstruction'", "error", 0.3), ["tanh_abs"], "rank"),
    ],
)
def test_findings_name_a_poor_fit_and_the_key_to_raise(configure, change, warned_of, key):
    *place, value = change
    tables = changed(*place, lambda *_: value)
    tables["covariance_error"] = tables["measures"].query("repeat == 0")
    found = findings(configure("warping", "repeats=1"), tables)
    warnings = " ".join(line for line in found if line.startswith(WARNING))
    assert [row for row in ROWS if row in warnings] == warned_of and key in warnings
    assert cells_of(found[1])[1][-2:] == ["relu_rbf_mixture", "0.05"]


def test_the_answer_gives_a_lead_that_survives_at_one_setting_alone(configure):
    config = configure("warping")
    behind = changed("measures", "prior == 'diagonal'", "error", lambda *_: 2.0)
    ahead_in_one = changed(
        "measures", "prior == 'diagonal' and row != 'sigmoid_rbf'", "error", lambda *_: 2.0
    )
    measures = ahead_in_one["measures"]
    measures["row"] = measures["row"].str.replace("sigmoid", "bump")
    never, once = (
        answer(config, tables, {claim.id: claim for claim in check(config, tables)})
        for tables in (at_settings(behind), at_settings(behind, {AUTHORS: ahead_in_one}))
    )
    assert sentences(never[0])[0] != sentences(once[0])[0]
    assert [row[1:] for row in cells_of(never[1])[1:]] == [["2.00", "10", "1.00", "no"]] * 4
    assert re.search(r"authors[^.]*\b1\b[^.]*\b4\b", once[0]) and "authors" not in never[0]
