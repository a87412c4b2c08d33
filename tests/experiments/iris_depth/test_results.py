"""Tables, claims and figures, from made-up seeds."""

import re

import numpy as np
import pytest

from bnnexp.experiments.iris_depth.claims import check, findings
from bnnexp.experiments.iris_depth.compute import PRESETS, plan
from bnnexp.experiments.iris_depth.figures import draw
from bnnexp.experiments.iris_depth.tables import make_tables
from bnnexp.runner.unit import Results


@pytest.fixture(scope="module")
def config(configure):
    return configure("iris_depth", "depth=[1,5]", "inits=20", "splits=3", "preset=[standard,raw]")


def made_up(config, gap=(0, 0, 0), kl_saving=(0, 0, 0), likelihood_gain=10, edit=lambda batch, arrays: None):
    """Later inits have a higher loss and a higher ELBO; mean-field differs from full by a value a split."""

    def load(unit):
        batch, inits = unit.params, np.array(unit.params.inits)
        meanfield, ones = batch.posterior == "meanfield", np.ones(len(inits))
        arrays = {
            "test_cross_entropy": 0.2 + 0.1 * batch.split + 0.01 * inits + meanfield * gap[batch.split],
            "log_likelihood": -50.0 + inits - meanfield * likelihood_gain,
            "kl_to_prior": 40 * ones + meanfield * kl_saving[batch.split],
            "failed": ones == 0,
            "train_accuracy": 0.97 * ones,
        }
        edit(batch, arrays)
        return arrays

    return make_tables(config, Results(plan(config), load))


def fail(arrays, which):
    for name, values in arrays.items():
        values[which] = True if name == "failed" else np.nan


def verdicts(config, **options):
    return {claim.id: claim.verdict for claim in check(config, made_up(config, **options))}


def test_each_ranking_keeps_its_own_tenth_and_counts_failures(config):
    tables = made_up(config, edit=lambda batch, arrays: fail(arrays, 0))
    cell = tables["summary"].query(
        "preset == 'standard' and split == 0 and depth == 1 and posterior == 'full'"
    )
    assert cell.ranking.tolist() == ["test", "elbo", "all"]
    assert cell.test_cross_entropy.tolist() == pytest.approx([0.215, 0.385, 0.3])
    assert cell.standard_error.iloc[0] == pytest.approx(0.005, rel=1e-4)
    assert (cell.kept.tolist(), cell.failed.tolist()) == ([2, 2, 19], [1, 1, 1])
    assert all(count in findings(config, tables)[-1] for count in ("480 fits", "24 failed"))


def test_the_elbo_gain_is_split_over_pairs_in_which_neither_fit_collapsed(config):
    def collapse(batch, arrays):
        if batch.posterior == "full":
            arrays["train_accuracy"][3], arrays["kl_to_prior"][3] = 0.66, 1

    gains = made_up(config, kl_saving=(-4, -4, -4), edit=collapse)["elbo_gain"]
    assert (gains[["pairs", "gain", "from_log_likelihood", "from_kl"]] == [19, 6, 10, -4]).all(axis=None)


@pytest.mark.parametrize(
    ("gap", "shallow", "deep"),
    [
        ((0.030, 0.031, 0.032), "supported", "contradicted"),
        ((-0.002, -0.003, -0.0025), "contradicted", "supported"),
        # No difference can be seen, which is not a match.
        ((-0.02, 0.0, 0.02), "inconclusive", "inconclusive"),
        # The paper allows mean-field to come out ahead.
        ((-0.030, -0.031, -0.032), "contradicted", "supported"),
    ],
)
def test_the_posteriors_are_compared_within_splits(config, gap, shallow, deep):
    found = verdicts(config, gap=gap)
    assert found["full_wins_shallow"] == found["full_wins_shallow_by_elbo"] == shallow
    assert found["meanfield_matches_deep"] == found["meanfield_matches_deep_by_elbo"] == deep


@pytest.mark.parametrize(
    ("kl_saving", "likelihood_gain", "verdict"),
    [
        ((-3, -3.1, -3.2), 10, "supported"),
        ((3, 3.1, 3.2), 10, "contradicted"),
        ((-3, 0, 3), 10, "inconclusive"),
        ((-3, -3.1, -3.2), 0, "inconclusive"),
    ],
)
def test_the_source_of_a_gain_in_the_elbo(config, kl_saving, likelihood_gain, verdict):
    assert (
        verdicts(config, kl_saving=kl_saving, likelihood_gain=likelihood_gain)["elbo_gain_is_likelihood"]
        == verdict
    )


def test_two_collapsed_posteriors_do_not_count_as_a_match(config):
    def collapse(batch, arrays):
        arrays["train_accuracy"][-1] = 0.34

    found = verdicts(config, edit=collapse)
    assert found["meanfield_matches_deep"] == found["meanfield_matches_deep_by_elbo"] == "inconclusive"


def test_a_likelihood_that_improves_is_judged_apart_from_a_kl_that_does(config):
    found = verdicts(config, kl_saving=(3, 3.1, 3.2))
    assert (found["elbo_gain_needs_likelihood"], found["elbo_gain_is_likelihood"]) == (
        "supported",
        "contradicted",
    )
    assert (
        verdicts(config, kl_saving=(3, 3.1, 3.2), likelihood_gain=-1)["elbo_gain_needs_likelihood"]
        == "contradicted"
    )


def test_the_paper_is_not_contradicted_under_one_preset(config):
    def overtake(batch, arrays):
        if (batch.preset, batch.posterior) == ("raw", "full"):
            arrays["test_cross_entropy"] += 0.1

    alone = config.model_copy(update={"preset": ("standard",)})
    for own, reason in (config, "holds.*preset=raw.*fails.*preset=standard"), (alone, "fails.*not tried"):
        deep = check(own, made_up(own, gap=(0.03, 0.031, 0.032), edit=overtake))[1]
        assert deep.verdict == "inconclusive" and re.search(reason, deep.reason)


@pytest.mark.parametrize("others", [("standard",), ("standard", "raw")])
def test_the_preset_that_overrides_the_papers_early_stop_changes_no_claim(config, others):
    def overtake(batch, arrays):
        if (batch.preset, batch.posterior) == ("crossover", "full"):
            arrays["test_cross_entropy"] += 0.1
            arrays["kl_to_prior"] += 5

    without, with_it = (config.model_copy(update={"preset": own}) for own in (others, (*others, "crossover")))
    first, second = (
        check(own, made_up(own, (0.03, 0.031, 0.032), (3, 3.1, 3.2), edit=overtake))
        for own in (without, with_it)
    )
    assert first == second and {PRESETS[name].patience for name in others} == {30}


def test_no_verdict_rests_on_the_crossover_preset(config):
    found = verdicts(config.model_copy(update={"preset": ("crossover",)}), gap=(0.03, 0.031, 0.032))
    assert list(found.values()) == ["inconclusive"] * 6


def test_a_run_of_one_failed_seed_is_still_reported(config):
    config = config.model_copy(update={"depth": (2,), "inits": 1, "splits": 1})
    tables = made_up(config, edit=lambda batch, arrays: fail(arrays, 0))
    assert [claim.verdict for claim in check(config, tables)] == ["inconclusive"] * 6
    assert "4 failed" in findings(config, tables)[-1]
    for captioned in draw(config, tables):
        captioned.figure.draw_without_rendering()
