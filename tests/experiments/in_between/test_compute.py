from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

from bnnexp.experiments.in_between import claims, compute, figures, gap, targets
from bnnexp.experiments.in_between.construction import (
    FIRST,
    MOST_STEPS,
    REST,
    SPREADS,
    Construction,
    construct,
)
from bnnexp.experiments.in_between.tables import make_tables
from bnnexp.numerics.modes import unimodality_p_value
from bnnexp.runner.unit import Results


@given(st.floats(0.001, 0.999), st.floats(-1, 1))
def test_the_density_integrates_to_the_probability_of_its_quantile(probability, x):
    y = np.linspace(-4, targets.quantile(np.array(probability), x), 2000)
    assert integrate.trapezoid(targets.density(y, x), y) == pytest.approx(probability, abs=1e-4)


@pytest.mark.parametrize("x", targets.PROBES)
def test_the_target_has_two_modes(x):
    assert unimodality_p_value(targets.quantile(np.random.default_rng(0).random(1000), x)) < 0.001


def test_the_construction_matches_what_no_gaussian_does_and_pays_for_it():
    arrays = construct(Construction(MOST_STEPS, repeat=0, seed=0, device="cpu"))
    assert arrays["ks"][SPREADS.index(targets.TIGHT_SD)].max() < 0.05
    assert arrays["ks_floor"].max() < 0.02
    assert arrays["ks_gaussian"].min() > 0.15
    # Each tight weight costs log 10 more when it is ten times as tight.
    tight = FIRST.size + REST.size - 1
    assert arrays["kl"][0] - arrays["kl"][1] == pytest.approx(tight * np.log(10), rel=1e-4)


def test_the_data_leave_the_gap_empty():
    x, y = targets.clusters(0)
    inside = targets.GRID[targets.IN_GAP]
    assert (inside.min(), inside.max()) == (-1.35, 1.95)
    assert not ((x >= inside.min()) & (x <= inside.max())).any()
    assert np.std(y - np.sin(4 * (x - 4.3))) == pytest.approx(0.05, rel=0.3)


def test_the_summary_of_known_functions():
    y = targets.clusters(0)[1]
    mean = np.concatenate([np.zeros(len(targets.GRID)), y + 0.1])
    sd = np.concatenate([np.where(targets.IN_GAP, 1.2, 9), np.full(len(y), 0.12)])
    summary = gap.summarise(np.stack([mean - sd, mean + sd])[None], y)
    assert (summary["sd_ratio"][0], summary["rmse"][0]) == pytest.approx((10, 0.1))
    assert summary["predictive_sd_ratio"][0] == pytest.approx(np.hypot(1.2, 0.05) / 0.13)


def test_fits_that_are_not_finite_and_short_chains_are_reported(configure):
    @cache
    def load(unit):
        arrays = {k: np.asarray(v) for k, v in unit.function(unit.params, *map(load, unit.needs)).items()}
        if unit.function is gap.fit_meanfield:
            return {k: v & False if v.dtype == bool else v * np.nan for k, v in arrays.items()}
        return arrays

    config = configure("in_between", "budget=smoke", "depth=2")
    tables = make_tables(config, Results(compute.plan(config), load))
    said = " ".join(claims.findings(config, tables))
    assert "Of 2 VI fits, 2 have not converged and 2 miss the data" in said
    assert "NUTS has not mixed at depth 2" in said
    titles = [
        axes.get_title() for captioned in figures.draw(config, tables) for axes in captioned.figure.axes
    ]
    assert any("not mixed" in title for title in titles)
    assert any("not converged" in title for title in titles)
