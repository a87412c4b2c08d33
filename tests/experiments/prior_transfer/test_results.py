"""Claims and figures, from made-up fits."""

import re
from itertools import product

import numpy as np
import pytest

from bnnexp.experiments.prior_transfer.claims import check, findings
from bnnexp.experiments.prior_transfer.compute import plan
from bnnexp.experiments.prior_transfer.figures import draw
from bnnexp.experiments.prior_transfer.tables import BAND, MEASURES, make_tables
from bnnexp.runner.unit import Results

KINDS = ("poorly_transmitted", "transmitted", "spread_transmitted")


@pytest.fixture(scope="module")
def config(configure):
    return configure("prior_transfer", "row=relu_rbf", "repeats=3")


def made_up(config, values, converged=True):
    """Every measure of every pair takes `values`, one a repeat."""

    def load(unit):
        inferences, repeats = map(
            np.array, zip(*product(unit.params.inferences, unit.params.repeats), strict=True)
        )
        own = np.array(values, dtype=float)[repeats]
        arrays = dict.fromkeys(MEASURES, own) | dict.fromkeys(BAND, own[:, None] * np.ones(100))
        flags = {"inference": inferences, "repeat": repeats}
        flags |= {"converged": np.full(len(own), converged), "divergences": np.zeros(len(own))}
        return arrays | flags | dict.fromkeys("xy", np.zeros((len(own), 2)))

    return make_tables(config, Results(plan(config), load))


def verdicts(config, tables):
    found = {claim.id: claim.verdict for claim in check(config, tables)}
    return [found[f"{kind}_relu_rbf"] for kind in KINDS]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        # Mean-field is then just as NUTS is, however far both are from the GP.
        ([0.89, 0.9, 0.91], ["contradicted", "contradicted", "supported"]),
        ([0.09, 0.1, 0.11], ["contradicted", "supported", "contradicted"]),
        ([0.69, 0.7, 0.71], ["contradicted"] * 3),
        ([1.19, 1.2, 1.21], ["contradicted", "contradicted", "supported"]),
        ([0.1, 0.5, 0.9], ["contradicted", "inconclusive", "inconclusive"]),
        ([0.9, 0.9, np.nan], ["inconclusive"] * 3),
    ],
)
def test_each_rule_reaches_every_verdict(config, values, expected):
    assert verdicts(config, made_up(config, values)) == expected


def test_each_rule_reads_its_own_pair_and_names_the_control(config):
    tables = made_up(config, [0.89, 0.9, 0.91])
    fits = tables["transfer"]
    fits.loc[(fits.prior == "low_rank") & (fits.inference == "full"), "distance"] = 0.1
    fits.loc[(fits.prior == "diagonal") & (fits.inference == "nuts"), "sd_ratio"] = 0.45
    poorly = check(config, tables)[0]
    assert poorly.value == pytest.approx(2) and re.search(r"0\.90.*0\.45", poorly.note)
    assert poorly.verdict == "inconclusive" and re.search("holds.*diagonal.*fails.*low-rank", poorly.reason)
    fits.loc[(fits.prior == "low_rank") & (fits.inference == "meanfield"), "sd_ratio"] = 0.4
    assert verdicts(config, tables) == ["supported"] * 3
    fits.loc[(fits.inference == "nuts") & (fits.repeat == 0), "converged"] = False
    assert verdicts(config, tables) == ["inconclusive", "supported", "supported"]


def test_no_verdict_rests_on_a_fit_that_has_not_converged(config):
    tables = made_up(config, [0.89, 0.9, 0.91], converged=False)
    assert verdicts(config, tables) == ["inconclusive"] * 3
    assert all(count in findings(config, tables)[-1] for count in ("12 of 12", "6 of 6"))


def test_a_run_of_one_failed_fit_is_still_reported(configure):
    config = configure("prior_transfer", "row=relu_rbf", "repeats=1", "prior.name=direct", "inference=nuts")
    tables = made_up(config, [np.nan], converged=False)
    assert verdicts(config, tables) == ["inconclusive"] * 3
    assert "1 failed" in findings(config, tables)[-1]
    for captioned in draw(config, tables):
        captioned.figure.draw_without_rendering()


@pytest.mark.parametrize(("share", "verdict"), [(1.0, "supported"), (0.3, "contradicted")])
def test_the_prior_is_blamed_only_for_the_error_that_nuts_has_too(config, share, verdict):
    tables = made_up(config, [0.49, 0.5, 0.51])
    tables["transfer"].loc[
        tables["transfer"].eval("prior == 'diagonal' and inference == 'nuts'"), "distance"
    ] *= share
    assert {claim.id: claim.verdict for claim in check(config, tables)}["prior_at_fault_relu_rbf"] == verdict
