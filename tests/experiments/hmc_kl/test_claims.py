"""Every rule, on made-up tables."""

import re

import numpy as np
import pandas as pd
import pytest

from bnnexp.experiments.hmc_kl.claims import check, findings
from bnnexp.report.words import cells_of

DEPTHS = (1, 3, 6)
TO_8, FROM_2 = {"depths": (1, 6, 8)}, {"depths": (1, 2, 6)}
WHOLE, LATER, LOCAL = (f"full_size_{name}_slope_0" for name in ("halves", "keeps_falling", "local_halves"))
HALVES, EXCEEDS = "dominant_halves_slope_0", "fall_exceeds_null_slope_0"


@pytest.fixture(scope="module")
def config(configure):
    return configure("hmc_kl", "slope=0")


def made_up(repeats=8, noise=0.01, depths=DEPTHS, passed=True, mixed=True, **curves):
    """Tables whose curves have a value for each depth, and vary by `noise` between repeats."""
    rng = np.random.default_rng(0)

    def at(values, depth):
        return np.broadcast_to(values, len(depths))[depths.index(depth)]

    def value(curve, depth):
        scatter = rng.normal(size=repeats)
        return at(curves.get(curve, 10), depth) + noise * (scatter - scatter.mean())

    kl, chains, gate = [], [], []
    for protocol in ("paper", "full_size"):
        for depth in depths:
            setting = {"protocol": protocol, "depth": depth, "slope": 0.0}
            keys = pd.DataFrame(setting | {"repeat": range(repeats)})
            if protocol == "paper":
                kl.append(keys.assign(fit="dominant", kl=value("dominant", depth)))
            single, null, corrected = (value(curve, depth) for curve in ("single", "null", "corrected"))
            measures = {
                "kl_symmetric": corrected,
                "kl_local": value("local", depth),
            }
            kl.append(keys.assign(fit="single", kl=single, kl_null=null, **measures))
            mixtures = keys.assign(components=4, control_components=1)
            chains.append(mixtures.assign(acceptance=0.9, stuck=False, divergences=0))
            judged = {"passed": at(passed, depth), "mixed": at(mixed, depth), "reason": "too slow"}
            judged |= dict.fromkeys(("accuracy_full", "accuracy_meanfield"), curves.get("accuracy", 0.5))
            judged |= {"accuracy_chains": 0.99, "accuracy_prior": 0.5}
            means = {name: values.mean() for name, values in measures.items()}
            gate.append(
                setting | judged | means | {"repeats": repeats, "weights_rhat": curves.get("rhat", 1.0)}
            )
    kl, chains = pd.concat(kl, ignore_index=True), pd.concat(chains, ignore_index=True)
    return {"kl": kl, "chains": chains, "gate": pd.DataFrame(gate)}


def claim(config, tables, name):
    return {claim.id: claim for claim in check(config, tables)}[name]


@pytest.mark.parametrize(
    ("name", "facts", "verdict", "reason"),
    [
        (HALVES, {"dominant": (10, 6, 4), "mixed": False, "passed": False}, "supported", ""),
        (HALVES, {"dominant": (10, 6, 4), "null": (10, 8, 6)}, "inconclusive", "sampler"),
        (HALVES, {"dominant": (10, 6, 4), "null": (10, 9, 8)}, "supported", ""),
        (HALVES, {"dominant": (10, 6, 6), **TO_8}, "inconclusive", "not tried.*ridge"),
        (HALVES, {"dominant": (10, 6, 4), **TO_8}, "inconclusive", r"holds\D*8.*fails\D*6"),
        (HALVES, {"dominant": (10, 4, 3), **TO_8}, "supported", ""),
        (HALVES, {"dominant": (10, 6, 5), "noise": 1}, "inconclusive", "interval"),
        (HALVES, {"dominant": (10, 6, 4), "repeats": 2}, "inconclusive", "too few"),
        (HALVES, {"dominant": (10, 9), "depths": (1, 2)}, "inconclusive", "span"),
        (HALVES, {"depths": (6,)}, "inconclusive", "span"),
        (HALVES, {"dominant": (10, 6, np.nan)}, "inconclusive", "not finite"),
        (HALVES, {"dominant": 0, "noise": 0}, "inconclusive", "not finite"),
        (EXCEEDS, {"single": (10, 6, 4), "null": (10, 9, 8)}, "supported", ""),
        (EXCEEDS, {"single": (10, 6, 4), "null": (10, 6, 3)}, "contradicted", ""),
        (EXCEEDS, {"single": (4, 5, 6), "null": (1, 5, 9)}, "contradicted", ""),
        (EXCEEDS, {"single": (10, 6, 4), "null": (10, 6, 4), "noise": 1}, "inconclusive", "interval"),
        (EXCEEDS, {"single": (10, 6, 4), "null": (10, 6, 4.3)}, "contradicted", ""),
        (WHOLE, {"corrected": (10, 6, 4)}, "supported", ""),
        (WHOLE, {"corrected": (10, 6, 4), "rhat": 1.2}, "inconclusive", "symmetric copies"),
        (WHOLE, {"corrected": (10, 6, 4), "passed": (True, True, False)}, "inconclusive", "fails up to 3"),
        (WHOLE, {"corrected": (10, 6, 4), "passed": (False, True, True)}, "inconclusive", "1: too slow"),
        (WHOLE, {"corrected": (10, 4), "depths": (6, 8)}, "inconclusive", "one depth up to 6"),
        (WHOLE, {"corrected": (10, 6, 6)}, "inconclusive", "depth 8"),
        (WHOLE, {"corrected": (10, 6, 6), **TO_8}, "contradicted", ""),
        (LATER, {"corrected": (1, 6, 4), **FROM_2}, "supported", ""),
        (LATER, {"corrected": (10, 4, 6), **FROM_2}, "contradicted", ""),
        (LATER, {"corrected": (10, 6, 4)}, "inconclusive", "lacks depth 2"),
        (LATER, {"corrected": (10, 4, 6), "depths": (1, 2, 3)}, "inconclusive", "depth 6"),
        (LOCAL, {"local": (10, 6, 4)}, "supported", ""),
        (LOCAL, {"corrected": (10, 6, 4)}, "contradicted", ""),
        (LOCAL, {"local": (4, 6, 0), "passed": (True, True, False)}, "inconclusive", "fails up to 3"),
        (LOCAL, {"local": (10, 6, 4), "passed": (True, False, False)}, "inconclusive", "3: too slow"),
        (LOCAL, {"local": (4, 5), "depths": (2, 3)}, "inconclusive", "lacks depth 1"),
        (LOCAL, {"depths": (1,)}, "inconclusive", "one depth"),
    ],
)
def test_verdicts(config, name, facts, verdict, reason):
    judged = claim(config, made_up(**facts), name)
    assert judged.verdict == verdict
    assert re.search(reason, judged.reason)


def test_a_fall_that_stops_early_is_said_to(config):
    assert re.search(r"lowest\D*3\b", claim(config, made_up(corrected=(10, 3, 5)), WHOLE).note)


def test_the_ratio_is_that_of_the_means_in_the_figure(config):
    tables = made_up(dominant=(10, 6, 4), noise=2)
    means = tables["kl"].query("fit == 'dominant'").groupby("depth").kl.mean()
    assert claim(config, tables, HALVES).value == pytest.approx(means[6] / means[1])


@pytest.mark.parametrize(
    ("dropped", "lacking"),
    [("paper", {HALVES, EXCEEDS}), ("full_size", {WHOLE, LATER, LOCAL})],
)
def test_a_protocol_that_was_not_run_still_has_its_rows(config, dropped, lacking):
    tables = {name: table[table.protocol != dropped] for name, table in made_up().items()}
    assert {claim.id for claim in check(config, tables) if "was not run" in claim.reason} == lacking


def test_only_the_halving_of_its_own_estimate_is_the_papers_claim(config):
    papers = [claim for claim in check(config, made_up()) if claim.source == "paper"]
    assert [claim.id for claim in papers] == [HALVES]
    assert all("Section 5.2" in claim.note for claim in papers)


def test_findings_give_no_refused_value_and_count_failures(config):
    tables = made_up(noise=0, corrected=(9, 5, 77), passed=(True, True, False), dominant=(9, 5, np.nan))
    tables["chains"].loc[0, "stuck"] = True
    *_, table, failures = findings(config, tables)
    assert [row[1:3] for row in cells_of(table)[1:]] == [["1", "9.00"], ["3", "5.00"], ["6", "refused"]]
    assert "1 are stuck" in failures
    assert "8 estimates are NaN" in failures


@pytest.mark.parametrize(
    ("accuracy", "verdict"), [(0.5, "contradicted"), (0.98, "supported"), (np.nan, "inconclusive")]
)
def test_the_kl_carries_the_accuracy_of_its_gaussians(config, accuracy, verdict):
    tables = made_up(accuracy=accuracy)
    assert claim(config, tables, "fits_predict_full_size_slope_0").verdict == verdict
    note = claim(config, tables, WHOLE).note
    assert ("predict nothing" in note) == (accuracy != 0.98)
    assert (f"accuracy of {accuracy}" in note) == (verdict != "inconclusive")
