"""The rules, on made-up distances."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from bnnexp.experiments.function_space.answer import answer
from bnnexp.experiments.function_space.claims import check, findings
from bnnexp.experiments.function_space.figures import headline
from bnnexp.report.words import cells_of

MOONS, GAP, WIDE = "moons_relu_one_width", "gap_relu_one_width", "gap_tanh_widths"
CELLS = {
    MOONS: [("moons", "relu", depth, 10) for depth in (1, 6)],
    GAP: [("gap", "relu", depth, 10) for depth in (1, 6)],
    WIDE: [("gap", "tanh", 1, width) for width in (16, 1024)],
}
KEYS = ["problem", "activation", "depth", "width"]


@pytest.fixture(scope="module")
def config(configure):
    return configure("function_space", f"series=[{MOONS},{GAP},{WIDE}]")


def made_up(
    meanfield=(0.2, 0.1), full=(0.05, 0.05), prior=(0.5, 0.5), moved=(0.5, 0.1), floor=0.01, linear=0.0
):
    """Each pair holds the value at a series' first cell and at its last."""
    ends = {"meanfield": meanfield, "full": full, "prior": prior}
    cells = [(cell, end) for own in CELLS.values() for end, cell in enumerate(own)]
    rows = [
        (*cell, method, region, repeat, ends[method][end] + 1e-4 * repeat * end, moved[end])
        for (cell, end), method, region, repeat in product(cells, ends, ("data", "away"), range(4))
    ]
    rows += [
        ("diabetes", "linear", 0, 0, method, region, repeat, known + linear + 1e-4 * repeat, 0.5)
        for (method, known), region, repeat in product(
            {"meanfield": 0.3, "full": 0}.items(), ("data", "away"), range(4)
        )
    ]
    table = pd.DataFrame(
        rows, columns=[*KEYS, "method", "region", "repeat", "prediction_distance", "distance_from_prior"]
    )
    table = table.assign(
        spread_distance=table.prediction_distance, prediction_floor=floor, spread_floor=floor
    )
    known = pd.DataFrame(product(range(4), ("data", "away")), columns=["repeat", "region"])
    return {
        "distances": table.assign(reference="mixed", converged=True, verdict="differs", reason_code=""),
        "series": pd.DataFrame(
            [(name, *cell) for name, own in CELLS.items() for cell in own], columns=["series", *KEYS]
        ).assign(overlap=0.0),
        "linear": known.assign(known_prediction_distance=0.3, known_spread_distance=0.3),
        "references": pd.DataFrame({"reference": ["mixed"]}),
    }


def judged(config, tables):
    return {claim.id: claim for claim in check(config, tables)}


def change(tables, where, **values):
    tables["distances"].loc[tables["distances"].eval(where), list(values)] = list(values.values())
    return tables


@pytest.mark.parametrize(
    ("name", "options", "verdict"),
    [
        *product(["nearer_on_data", "nearer_away", "full_gain_shrinks"], [{}], ["supported"]),
        *product(
            ["nearer_on_data", "nearer_away", "full_gain_shrinks"],
            [{"meanfield": (0.1, 0.2)}],
            ["contradicted"],
        ),
        # The reference's noise alone could make either change.
        ("nearer_on_data", {"floor": 0.3}, "inconclusive"),
        ("nearer_on_data", {"floor": 0.3, "meanfield": (0.1, 0.2)}, "inconclusive"),
        # The posterior has only moved towards the prior.
        ("nearer_on_data", {"prior": (0.5, 0.2)}, "inconclusive"),
        # There was no gain to shrink.
        ("full_gain_shrinks", {"full": (0.25, 0.3)}, "inconclusive"),
        ("width_towards_prior", {}, "supported"),
        ("width_towards_prior", {"moved": (0.1, 0.5)}, "contradicted"),
        # The posterior moves towards the prior faster than mean-field does.
        ("width_towards_prior", {"prior": (0.5, 0.05)}, "contradicted"),
        *product(
            ["linear_full_at_floor", "linear_meanfield_known", "prior_never_agrees"], [{}], ["supported"]
        ),
        *product(["linear_full_at_floor", "linear_meanfield_known"], [{"linear": 0.02}], ["contradicted"]),
    ],
)
def test_each_rule_and_its_controls(config, name, options, verdict):
    assert judged(config, made_up(**options))[name].verdict == verdict


def test_splits_of_one_table_give_a_wider_interval_than_draws_of_the_data(config):
    tables, name = made_up(floor=0.0), f"nearer_on_data_{MOONS}"
    drawn = judged(config, tables)[name]
    split = judged(config, tables | {"series": tables["series"].assign(overlap=0.25)})[name]
    assert (split.high - split.low) / (drawn.high - drawn.low) == pytest.approx(2**0.5)


def test_without_tanh_the_figure_and_the_answer_give_the_series_own_verdict_on_width(configure):
    config, tables = configure("function_space", "series=gap_relu_widths"), made_up()
    tables["series"] = tables["series"].replace(WIDE, "gap_relu_widths")
    assert headline(config, tables).figure.axes[0].get_title().endswith("yes")
    [text] = answer(config, tables, judged(config, tables))
    assert text.startswith("Width moves") and "Coker" not in text


def test_a_prior_that_agrees_once_fails_its_control(config):
    tables = change(made_up(), "method == 'prior' and depth == 6 and repeat == 0", verdict="agrees")
    assert judged(config, tables)["prior_never_agrees"].verdict == "contradicted"


def test_each_region_and_series_has_its_own_verdict_and_the_answer_lists_them(config):
    where = "method == 'meanfield' and problem == 'gap' and depth == 6 and region == 'away'"
    claims = judged(config, tables := change(made_up(), where, prediction_distance=0.6))
    found = [
        claims[name].verdict
        for name in ("nearer_on_data", "nearer_away", f"nearer_away_{MOONS}", f"nearer_away_{GAP}")
    ]
    assert found == ["supported", "inconclusive", "supported", "contradicted"]
    text, table, _ = answer(config, tables, claims)
    assert "does not reliably" in text
    assert [row[1:3] for row in cells_of(table)[1:]] == [["nearer", "nearer"], ["nearer", "further"]]


def test_a_gain_at_a_fixed_parameter_count_is_not_put_down_to_depth(config):
    tables, sized = made_up(meanfield=(0.1, 0.2)), "moons_relu_equal_weights"
    assert "no nearer" in answer(config, tables, judged(config, tables))[0]
    tables["series"] = pd.concat([tables["series"], tables["series"][:2].assign(series=sized)])
    claims = judged(config := config.model_copy(update={"series": (*config.series, sized)}), tables)
    claims[f"nearer_on_data_{sized}"] = replace(claims[f"nearer_on_data_{sized}"], verdict="supported")
    assert "narrower" in answer(config, tables, claims)[0]


def test_one_unconverged_fit_at_an_end_withholds_the_verdicts_that_rest_on_it(config):
    claims = judged(
        config, change(made_up(), "method == 'full' and problem == 'gap' and repeat == 0", converged=False)
    )
    found = [
        claims[name].verdict
        for name in (f"full_gain_shrinks_{GAP}", f"full_gain_shrinks_{MOONS}", "nearer_on_data")
    ]
    assert found == ["inconclusive", "supported", "supported"]


@pytest.mark.parametrize(("unmixed", "verdict"), [(1, "supported"), (2, "inconclusive"), (4, "inconclusive")])
def test_a_reference_that_has_not_mixed_is_missing(config, unmixed, verdict):
    tables = change(
        made_up(), f"depth == 6 and repeat < {unmixed}", reference="none", prediction_distance=np.nan
    )
    assert judged(config, tables)["nearer_on_data"].verdict == verdict
    assert ("unknown" in findings(config, tables)[0]) == (unmixed == 4)
    drawn = headline(config, tables).figure.axes[0].lines[0].get_ydata()
    assert np.isnan(drawn).tolist() == [False, unmixed == 4]
