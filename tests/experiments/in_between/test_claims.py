import re

import numpy as np
import pandas as pd
import pytest

from bnnexp.experiments.in_between.claims import check
from bnnexp.experiments.in_between.targets import TIGHT_SD

NAMES = "construction", "gap_uncertainty", "gap_like_posterior"


def made_up(ks=(0.02, 0.021, 0.022), sd_gap=(0.8, 0.81, 0.82), depth=4):
    construction = [
        {"repeat": repeat, "weight_sd": spread, "ks": value, "kl": 1000}
        for repeat, worst in enumerate(ks)
        for spread, value in ((TIGHT_SD, worst), (TIGHT_SD, 0.001), (0.1, 0.5))
    ]
    fits = [("meanfield", depth, sd) for sd in sd_gap] + [
        ("nuts", depth, 1.0),
        ("full", depth, 0.1),
        ("meanfield", 0, 0.01),
    ]
    gap = pd.DataFrame(fits, columns=["method", "depth", "sd_gap"])
    gap = gap.assign(
        sd_ratio=gap["sd_gap"] / 0.05, converged=True, rmse=0.05, elbo=-gap.index, warnings="not mixed"
    )
    return {"construction": pd.DataFrame(construction), "gap": gap}


def verdicts(tables):
    claims = check(None, tables)
    assert tuple(claim.id for claim in claims[:3]) == NAMES
    return [claim.verdict for claim in claims[:3]]


@pytest.mark.parametrize(
    ("ks", "sd_gap", "verdict"),
    [
        ((0.02, 0.021, 0.022), (0.8, 0.81, 0.82), "supported"),
        ((0.02, 0.02, 0.1), (0.05, 0.05, 0.9), "inconclusive"),
        ((0.02, 0.021), (0.8, 0.81), "inconclusive"),
        ((0.02, 0.02, 0.021, np.nan), (0.8, 0.8, 0.81, np.nan), "inconclusive"),
    ],
)
def test_each_rule_reaches_each_verdict(ks, sd_gap, verdict):
    assert verdicts(made_up(ks, sd_gap)) == [verdict] * 3


def test_a_failed_construction_does_not_refute_that_one_exists():
    assert (
        verdicts(made_up((0.2, 0.21, 0.22), (0.05, 0.051, 0.052))) == ["inconclusive"] + ["contradicted"] * 2
    )


def test_unmixed_chains_withhold_only_the_comparison_with_them():
    tables = made_up()
    tables["gap"]["converged"] = tables["gap"]["method"] != "nuts"
    assert verdicts(tables) == ["supported", "supported", "inconclusive"]


@pytest.mark.parametrize(("column", "value"), [("converged", False), ("rmse", 0.7)])
def test_one_bad_fit_in_three_withholds_both_verdicts_on_the_gap(column, value):
    tables = made_up()
    tables["gap"].loc[0, column] = value
    assert verdicts(tables) == ["supported", "inconclusive", "inconclusive"]


def test_no_repeat_is_left_out_and_the_note_gives_every_method():
    tables = made_up(sd_gap=(0.09, 0.05, 0.05, 0.05))
    tables["gap"].loc[0, "converged"] = False
    claim = check(None, tables)[1]
    assert (claim.verdict, claim.value) == ("inconclusive", pytest.approx(1.2))
    assert "1 of 4" in claim.reason and "not converged" in claim.reason
    by_method = r"mean-field\D*1\.2\D*not converged.*full covariance\D*2\b.*NUTS\D*20\b"
    assert re.search(by_method, claim.note) and re.search(r"best ELBO\D*1\.8", claim.note)


def test_one_hidden_layer_says_nothing_of_depth():
    assert verdicts(made_up(depth=1)) == ["supported", "inconclusive", "inconclusive"]


@pytest.mark.parametrize(
    ("start_sd", "end_sd", "end_elbo", "verdict"),
    [
        (1.0, 0.02, -100, "supported"),
        (1.0, 0.9, -100, "contradicted"),
        (1.0, 0.02, -900, "inconclusive"),
        (0.1, 0.02, -100, "inconclusive"),
    ],
)
def test_the_objective_is_blamed_only_if_a_rich_start_closes_as_the_elbo_rises(
    start_sd, end_sd, end_elbo, verdict
):
    ends = ("constructed", start_sd, -400), ("trained", end_sd, end_elbo)
    rows = [(stage, n, sd + 1e-3 * n, elbo) for stage, sd, elbo in ends for n in range(3)]
    fits = pd.DataFrame(rows, columns=["stage", "repeat", "sd_gap", "elbo"]).assign(
        depth=4, rmse=0.05, converged=True
    )
    assert check(None, made_up() | {"from_construction": fits})[3].verdict == verdict
