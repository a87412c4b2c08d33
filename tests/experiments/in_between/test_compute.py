import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import model_of
from runs import run
from scipy import integrate

from bnnexp.comparison.assessment import Assessment
from bnnexp.experiments.in_between import claims, figures, targets
from bnnexp.experiments.in_between.compute import gap_split
from bnnexp.experiments.in_between.construction import (
    FIRST,
    MOST_STEPS,
    REST,
    SPREADS,
    Construction,
    construct,
)
from bnnexp.experiments.in_between.tables import summary
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.regions import Regions
from bnnexp.numerics.model.likelihood import FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.unimodality import unimodality_p_value
from bnnexp.problems.builtin.gap import GRID, IN_GAP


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
    x, y = gap_split(0).data.train.T
    inside = GRID[IN_GAP]
    assert (inside.min(), inside.max()) == (-1.35, 1.95)
    assert not ((x >= inside.min()) & (x <= inside.max())).any()
    assert np.std(y - np.sin(4 * (x - 4.3))) == pytest.approx(0.05, rel=0.3)


def test_the_summary_of_known_functions():
    # f = 0.5 ± x, whose spread is |x|.
    model = model_of(Perceptron((1, 1)), FixedNoise(0.05), (1.0,))
    regions = Regions(np.array([[-3.0], [1.0]]), np.array([0.6, 0.4]), GRID[IN_GAP, None], GRID[:0])
    fit = Assessment.of(Posterior(model, {"draws": np.array([[1.0, 0.5], [-1.0, 0.5]])}), regions)
    found = summary(fit, regions)
    in_gap = np.abs(GRID[IN_GAP])
    assert (found["sd_ratio"], found["rmse"]) == pytest.approx((in_gap.mean() / 2, 0.1))
    expected = np.hypot(in_gap, 0.05).mean() / np.hypot([3, 1], 0.05).mean()
    assert found["predictive_sd_ratio"] == pytest.approx(expected)


def test_fits_that_are_not_finite_and_short_chains_are_reported(configure, monkeypatch):
    monkeypatch.setattr("bnnexp.inference.methods.meanfield.START_SD", np.nan)
    config = configure("in_between", "budget=smoke", "depth=2")
    tables = run(config)
    said = " ".join(claims.findings(config, tables))
    assert re.search(r"\b2 of \d+\D*not converge", said) and re.search(r"\b2 of \d+\D*miss", said)
    assert re.search(r"NUTS\D*not mixed\D*2\b", said)
    titles = [
        axes.get_title() for captioned in figures.draw(config, tables) for axes in captioned.figure.axes
    ]
    assert any("not mixed" in title for title in titles)
    assert any("not converged" in title for title in titles)
