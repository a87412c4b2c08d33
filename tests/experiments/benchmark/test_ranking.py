import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from runs import run
from scipy import stats

from bnnexp.comparison.keys import FRESH
from bnnexp.experiments.benchmark.ranking import Board, among_the_best, geometric_mean
from bnnexp.report.overview import Setting


@given(st.integers(0, 1000), st.integers(3, 8))
def test_bold_is_scipys_paired_test_against_the_least_mean(seed, splits):
    rng = np.random.default_rng(seed)
    values = pd.DataFrame(
        np.exp(rng.normal(0, 3, (splits, 1)) + rng.normal([0, 0.1, 0.3, 1], 0.2, (splits, 4)))
    )
    best, logs = values.mean().idxmin(), np.log(values)
    worse = [
        own != best and stats.ttest_rel(logs[own], logs[best], alternative="greater").pvalue < 0.025
        for own in values
    ]
    assert list(~among_the_best(values, 0.0, logarithms=True)) == worse
    assert (
        among_the_best(values, 0.5, logarithms=True) >= among_the_best(values, 0.0, logarithms=True)
    ).all()


def test_nothing_is_bold_on_two_splits_and_nor_is_a_method_that_failed():
    values = pd.DataFrame({"good": [1.0, 1.1, 0.9], "failed": [0.1, np.nan, 0.1], "infinite": [0, 0, np.inf]})
    assert not among_the_best(values, 0, logarithms=False).any()  # it has no rival
    values["bad"] = 5.0
    assert list(among_the_best(values, 0, logarithms=False)) == [True, False, False, False]
    assert not among_the_best(values[:2], 0, logarithms=False).any()


def test_each_problem_counts_alike_whatever_its_splits():
    mean, low, high = geometric_mean([pd.Series([1.0, 100.0]), pd.Series([1000.0] * 5)])
    assert (mean, low, high) == pytest.approx((100, 10, 1000))


@pytest.fixture(scope="module")
def tables(configure):
    return run(configure("benchmark", "problem=[gap,iris]", "splits=3"))


def as_run_on(tables, machine, splits=3):
    """With mean-field's published rows as if they had been computed there."""
    results = tables["results"].query(f"split < {splits}").copy()
    results.loc[results.method == "meanfield", ["published", "machine"]] = False, machine
    return tables | {"results": results}


def test_the_published_seconds_count_only_among_themselves(tables):
    assert Board.of(tables).ranking.cpu_seconds.notna().all()
    machine = tables["results"].machine.max()  # even a processor of the same name is another machine
    ranking = Board.of(as_run_on(tables, machine)).ranking
    assert list(ranking.method[ranking.cpu_seconds.notna()]) == ["meanfield"]


def test_runs_from_two_machines_share_a_table_but_not_their_seconds_and_keep_their_common_splits(tables):
    runs = [
        Setting("here", None, as_run_on(tables, "one"), []),
        Setting("there", None, as_run_on(tables, "two", 2), []),
    ]
    board = Board.joint(runs)
    seconds = board.ranking.set_index("method").cpu_seconds
    assert seconds["mean-field, here"] > 0 and np.isnan(seconds["mean-field, there"])
    assert set(board.means.splits) == {2} and list(board.means.method).count("full") == 2


def test_fresh_exact_chains_do_not_compete_when_runs_are_joined(tables):
    results = tables["results"].copy()
    results.loc[results.method == "langevin", ["method", "published"]] = FRESH, False
    board = Board.joint([Setting(name, None, tables | {"results": results}, []) for name in "ab"])
    assert board.ranking.method[board.ranking["rank"].isna()].tolist() == [FRESH]


def test_a_problem_without_a_settled_reference_has_no_bold_distance_and_no_part_in_the_rank(tables):
    references = tables["references"].copy()
    references.loc[0, ["reference", "away_reference"]] = "none"
    board = Board.of(tables | {"references": references})
    alone = Board.of({name: tables[name].query("problem == 'iris'") for name in ("results", "references")})
    assert list(board.ranking.score) == pytest.approx(list(alone.ranking.score))
    assert board.means.groupby("problem").prediction_distance_best.any().to_dict() == {
        "gap": False,
        "iris": True,
    }


def test_the_score_is_the_worst_distance_over_its_tolerance(tables):
    rows = tables["results"].query("method == 'full'")
    worst = np.maximum(
        rows.prediction_distance / 0.05, np.maximum(rows.spread_distance, rows.away_spread_distance) / 0.2
    )
    assert Board.of(tables).ranking.set_index("method").score["full"] == pytest.approx(stats.gmean(worst))
