"""The rules, on made-up distances."""

import re
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from bnnexp.experiments.function_space.answer import answer
from bnnexp.experiments.function_space.claims import check, findings
from bnnexp.experiments.function_space.compute import LINEAR
from bnnexp.experiments.function_space.design import places_of
from bnnexp.experiments.function_space.figures import draw
from bnnexp.experiments.function_space.figures.map import headline
from bnnexp.experiments.function_space.means import means_of
from bnnexp.experiments.function_space.single_number import held_out_share
from bnnexp.experiments.function_space.views import CELL
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.report.figures import is_crowded
from bnnexp.report.words import cells_of

MOONS, CANCER = "moons_relu_map", "paper_cancer_tanh_map"
SIZED, WIDE = "paper_moons_relu_equal_weights", "gap_tanh_widths"
REPEATS = 4
# Of the methods' distances, as pandas evaluates them. Each claim of ours holds.
USUAL = {
    "meanfield": "0.05 * (depth * width / rows) ** 0.7",
    "full": "0.002 + 0 * depth",
    "prior": "0.5 + 0 * depth",
}


@pytest.fixture(scope="module")
def config(configure):
    return configure("function_space", "budget=paper", f"series=[{MOONS},{CANCER},{SIZED},{WIDE}]")


def made_up(config, floor=1e-4, linear=0.0, moved="1 / width", loss="1 / depth", **methods):
    places = pd.DataFrame(
        {"series": series.name, "line": line, **member._asdict(), "overlap": 0.0, "parameters": size}
        for series in config.all_series
        for line, member, size in places_of(
            config, series, Perceptron((2, 1)), config.rows if series.networks == "map" else [500]
        )
    )
    cells = places[[*CELL, "parameters"]].drop_duplicates()
    each = pd.DataFrame(
        product(USUAL, ("data", "away"), range(REPEATS)), columns=["method", "region", "repeat"]
    )
    table = cells[CELL].merge(each, "cross")
    distances = [table.eval(own) for own in (USUAL | methods).values()]
    jitter = 1 + 1e-3 * np.random.default_rng(0).normal(size=len(table))
    table = table.assign(
        prediction_distance=np.select([table.method == name for name in USUAL], distances) * jitter,
        distance_from_prior=table.eval(moved),
        test_nll=table.eval(loss) * jitter,
    )
    table = table[(table.method != "full") | ((table.rows == 500) & (table.problem == "moons"))]
    known = each[each.method != "prior"].assign(**LINEAR._asdict())
    known["prediction_distance"] = 0.3 * (known.method == "meanfield") + linear + 1e-6 * known.repeat
    table = pd.concat([table, known], ignore_index=True)
    table = table.assign(
        spread_distance=table.prediction_distance, prediction_floor=floor, spread_floor=floor
    )
    words = {"reference": "mixed", "converged": True, "verdict": "differs", "reason_code": ""}
    return {
        "distances": table.assign(reference_test_nll=0.1, draws_gain=0.5, elbo=-100.0, **words),
        "series": places.drop(columns="parameters"),
        "linear": each[["repeat", "region"]]
        .drop_duplicates()
        .assign(known_prediction_distance=0.3, known_spread_distance=0.3),
        "references": cells.assign(reference="mixed"),
    }


def judged(config, tables):
    return {claim.id: claim for claim in check(config, tables)}


@cache
def judged_with(config, **options):
    return judged(config, made_up(config, **options))


def change(tables, where, **values):
    tables["distances"].loc[tables["distances"].eval(where), list(values)] = list(values.values())
    return tables


HELPED = {"meanfield": "0.1 / depth + 0 * rows"}
BOTH_FAIL = {"meanfield": "0.1 * depth", "full": "0.12 * depth - 0.08"}


@pytest.mark.parametrize(
    ("name", "options", "verdict"),
    [
        *product(["nearer_on_data", "nearer_away"], [{}], ["contradicted"]),
        *product(["nearer_on_data", "nearer_away", "full_gain_shrinks"], [HELPED], ["supported"]),
        *product(["further_with_width", "nearer_with_rows", "loss_falls_with_depth"], [{}], ["supported"]),
        ("further_with_width", {"meanfield": "1 / width"}, "contradicted"),
        ("nearer_with_rows", {"meanfield": "rows / 1000"}, "contradicted"),
        ("loss_falls_with_depth", {"loss": "depth"}, "contradicted"),
        # The reference's noise alone could make either change.
        ("nearer_on_data", {"floor": 0.3}, "inconclusive"),
        ("nearer_on_data", {"floor": 0.3, **HELPED}, "inconclusive"),
        # The posterior has only moved towards the prior, or away from it.
        ("nearer_on_data", {"prior": "0.5 / depth**2", **HELPED}, "inconclusive"),
        ("further_with_width", {"prior": "width / 300"}, "inconclusive"),
        ("nearer_with_rows", {"prior": "20 / rows"}, "inconclusive"),
        ("full_gain_shrinks", {"meanfield": "0.1 * depth"}, "contradicted"),
        # There was no gain to shrink, or it shrinks as both methods fail.
        ("full_gain_shrinks", {"full": "0.2 * depth", **HELPED}, "inconclusive"),
        ("full_gain_shrinks", {"prior": "0.5 / depth**2", **HELPED}, "inconclusive"),
        ("full_gain_shrinks", BOTH_FAIL, "inconclusive"),
        ("units_per_row_predict", {}, "supported"),
        ("units_per_row_predict", {"meanfield": "0.01 * depth / width"}, "contradicted"),
        ("width_towards_prior", {}, "supported"),
        ("width_towards_prior", {"moved": "width / 1000"}, "contradicted"),
        # The posterior moves towards the prior faster than mean-field does.
        ("width_towards_prior", {"prior": "10 / width**2"}, "contradicted"),
        *product(
            ["linear_full_at_floor", "linear_meanfield_known", "prior_never_agrees"], [{}], ["supported"]
        ),
        *product(["linear_full_at_floor", "linear_meanfield_known"], [{"linear": 0.02}], ["contradicted"]),
    ],
)
def test_each_rule_and_its_controls(config, name, options, verdict):
    assert judged_with(config, **options)[name].verdict == verdict


@given(st.integers(4, 12), st.integers(0, 2**32 - 1))
def test_the_held_out_share_is_that_of_refitting_without_each_point(count, seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, count))
    predicted = cross_val_predict(LinearRegression(), x[:, None], x + noise, cv=LeaveOneOut())
    assert held_out_share(x, x + noise) == pytest.approx(r2_score(x + noise, predicted))


def test_a_point_that_no_line_through_the_others_can_reach_leaves_no_share():
    assert np.isnan(held_out_share(np.array([0.0, 0, 0, 1]), np.arange(4.0)))


def test_the_problem_that_suggested_the_single_number_does_not_test_it(config):
    tables = change(made_up(config), "problem == 'moons' and depth == 2", prediction_distance=0.9)
    claims = judged(config, tables)
    assert (
        claims["units_per_row_predict"].verdict == "supported"
        and f"units_per_row_predict_{MOONS}" not in claims
    )


def test_the_single_number_must_beat_the_rows_alone(configure):
    config = configure("function_space", "budget=paper", f"series={CANCER}", "rows=[10,1000,100000]")
    claim = judged(config, made_up(config, meanfield="1 / rows"))["units_per_row_predict"]
    assert claim.low > 0.8 and claim.verdict == "inconclusive"


def test_the_two_designs_are_not_pooled_and_the_papers_has_its_control(config):
    claims = judged(config, tables := made_up(config))
    names = "nearer_on_data", f"nearer_on_data_{SIZED}", f"nearer_on_data_{SIZED}_control"
    assert [claims[name].verdict for name in names] == ["contradicted", "supported", "contradicted"]
    assert [claims[name].source for name in names] == ["paper", "paper", "ours"]
    first, table, design, *_ = answer(config, tables, claims)
    assert re.search("grows[^.]*depth[^.]*width[^.]*falls[^.]*data", first) and "nearer still" in design
    assert cells_of(table)[1][1:] == [f"×{factor**0.7:.2g}" for factor in (4, 4, 40 / 340)]


def test_a_series_that_goes_the_other_way_keeps_its_axis_out_of_the_message(config):
    where = "method == 'meanfield' and problem == 'cancer' and depth == 4 and region == 'data'"
    claims = judged(config, tables := change(made_up(config), where, prediction_distance=1e-3))
    names = "nearer_on_data", "nearer_away", f"nearer_on_data_{MOONS}", f"nearer_on_data_{CANCER}"
    assert [claims[name].verdict for name in names] == [
        "inconclusive",
        "contradicted",
        "contradicted",
        "supported",
    ]
    [grown] = re.findall("grows[^.]*", answer(config, tables, claims)[0])
    assert "width" in grown and "depth" not in grown


def test_splits_of_one_table_give_a_wider_interval_than_draws_of_the_data(config):
    tables, name = made_up(config, floor=0.0), f"nearer_on_data_{MOONS}"
    drawn = judged(config, tables)[name]
    split = judged(config, tables | {"series": tables["series"].assign(overlap=1 / REPEATS)})[name]
    assert (split.high - split.low) / (drawn.high - drawn.low) == pytest.approx(2**0.5)


def test_a_prior_that_agrees_once_fails_its_control(config):
    tables = change(made_up(config), "method == 'prior' and depth == 4 and repeat == 0", verdict="agrees")
    assert judged(config, tables)["prior_never_agrees"].verdict == "contradicted"


def test_a_gain_that_shrinks_where_the_full_covariance_is_badly_fitted_is_no_support(config):
    tables = change(made_up(config, **HELPED), "method == 'full' and depth == 4", elbo=-110.0)
    assert judged(config, tables)["full_gain_shrinks"].verdict == "inconclusive"


def test_one_unconverged_fit_at_an_end_withholds_the_verdicts_that_rest_on_it(config):
    where = "method == 'full' and width == 333 and repeat == 0"
    claims = judged(config, change(made_up(config, **HELPED), where, converged=False))
    names = "full_gain_shrinks", f"full_gain_shrinks_{SIZED}_control", f"nearer_on_data_{SIZED}"
    assert [claims[name].verdict for name in names] == ["inconclusive", "supported", "supported"]


@pytest.mark.parametrize(
    ("unmixed", "verdict"), [(1, "contradicted"), (2, "inconclusive"), (4, "inconclusive")]
)
def test_a_reference_that_has_not_mixed_is_missing(config, unmixed, verdict):
    tables = change(
        made_up(config), f"depth == 4 and repeat < {unmixed}", reference="none", prediction_distance=np.nan
    )
    assert judged(config, tables)["nearer_on_data"].verdict == verdict
    assert ("unknown" in findings(config, tables)[0]) == (unmixed == 4)
    drawn = headline(config, tables, means_of(tables)).figure.axes[0].lines[0].get_ydata()
    assert np.isnan(drawn).tolist() == [False, False, unmixed == 4]


def test_a_point_is_a_geometric_mean_with_students_interval(config):
    tables, where = (
        made_up(config),
        "problem == 'gap' and width == 16 and method == 'meanfield' and region == 'data'",
    )
    tables["distances"].loc[tables["distances"].eval(where), "prediction_distance"] = [0.01, 0.01, 0.04, 0.04]
    [point] = means_of(tables).query(where).itertuples()
    half = 3.1824 * np.log(2) / 3**0.5
    found = point.prediction_distance_low, point.prediction_distance, point.prediction_distance_high
    assert found == pytest.approx(0.02 * np.exp([-half, 0, half]), rel=1e-4)


def test_a_quick_run_is_drawn_over_the_published_map_and_told_apart(config, configure):
    quick, published = configure("function_space"), means_of(made_up(config))
    [figure, *_] = draw(quick, made_up(quick) | {"published_means": published})
    lines = [own for own in figure.figure.axes[0].lines if own.get_linestyle() != "None"]
    assert [(len(own.get_xdata()), own.get_alpha() is None) for own in lines] == [
        (3, False),
        (3, False),
        (2, True),
    ]
    figure.figure.draw_without_rendering()
    assert not is_crowded(figure.figure)


@pytest.mark.parametrize("names", ["moons_relu_map,moons_relu_widths", "moons_relu_widths,moons_relu_map"])
def test_two_series_of_one_problem_both_count_towards_a_verdict(configure, names):
    config = configure("function_space", "budget=paper", f"series=[{names}]")
    found = judged(config, made_up(config, meanfield="(rows < 500) * width / 1000 + (rows == 500) / width"))
    each = [
        found[f"further_with_width{end}"].verdict for end in ("_moons_relu_map", "_moons_relu_widths", "")
    ]
    assert each == ["supported", "contradicted", "inconclusive"]
