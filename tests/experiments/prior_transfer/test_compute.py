import numpy as np
import pytest
from runs import run
from scipy import stats

from bnnexp.experiments.prior_transfer import measures
from bnnexp.experiments.prior_transfer.compute import plan
from bnnexp.experiments.prior_transfer.points import draw_points
from bnnexp.experiments.warping.compute import plan as warping_plan
from bnnexp.numerics.model.prediction import ValuePrediction
from bnnexp.warping.covariance_functions import CovarianceFunction
from bnnexp.warping.processes import GaussianProcess


def test_every_inference_finds_the_closed_form_posterior_of_a_line(configure, saved, linear_prior):
    x, y, noise = np.array([-1.0, 0.5, 1, 2, 3]), np.array([4900.0, 5150, 5100, 5450, 5500]), 150
    text = "x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x, y, strict=True))
    keys = saved(linear_prior), saved(text), f"noise={noise}", "repeats=1", "steps=900"
    tables = run(configure("prior_transfer", *keys))
    variance = 1 / (x @ x / noise**2 + 300.0**-2)
    slope, bands, fits = variance * x @ (y - 5000) / noise**2, tables["bands"], tables["transfer"]

    assert bands.exact_mean.to_numpy() == pytest.approx(5000 + slope * bands.x)
    assert bands.exact_sd.to_numpy() == pytest.approx(np.sqrt(variance) * bands.x.abs())
    assert fits.inference.tolist() == ["meanfield", "full", "nuts"]
    assert fits.converged.all()
    assert (fits.rmse < 0.2 * bands.exact_sd.mean()).all()
    assert fits.sd_ratio.to_numpy() == pytest.approx(1, abs=0.12)
    assert fits.log_density.to_numpy() == pytest.approx(fits.exact_log_density, abs=0.1)
    evidence = stats.multivariate_normal(np.full(5, 5000), 300**2 * np.outer(x, x) + noise**2 * np.eye(5))
    assert fits.elbo[:2].to_numpy() == pytest.approx(evidence.logpdf(y), abs=0.1)


@pytest.mark.parametrize(("steps", "converged"), [(50, False), (2000, True)])
def test_a_fit_cut_short_is_not_converged_though_its_rate_has_decayed(
    configure, saved, linear_prior, steps, converged
):
    # The slope lies three prior deviations out, further than 50 steps of Adam can go.
    keys = saved(linear_prior), saved("x,y\n1,5900\n2,6800\n"), "noise=100", "repeats=1", "inference=full"
    assert run(configure("prior_transfer", *keys, f"steps={steps}"))["transfer"].converged[0] == converged


def test_a_held_out_point_is_not_conditioned_on(configure, saved, linear_prior):
    # Two points at one input: the density of either given the other, which is far below that given both.
    keys = saved(linear_prior), saved("x,y\n2,4800\n2,5200\n"), "noise=100", "repeats=1", "inference=full"
    fit = run(configure("prior_transfer", *keys, "steps=600"))["transfer"].iloc[0]
    gain = 600**2 / (600**2 + 100**2)
    expected = stats.norm.logpdf(200, -200 * gain, 100 * np.sqrt(1 + gain))
    assert fit.exact_log_density == pytest.approx(expected)
    assert fit.log_density == pytest.approx(expected, abs=0.5)


def test_one_point_has_no_held_out_measures(configure, saved, linear_prior):
    keys = saved(linear_prior), saved("x,y\n2,4800\n"), "inference=meanfield", "budget=smoke"
    fits = run(configure("prior_transfer", *keys))["transfer"]
    assert fits.log_density.isna().all()
    assert not fits.failed.any()


def test_all_inferences_see_the_same_data_and_every_repeat_new_data(configure, saved, linear_prior):
    fits = run(configure("prior_transfer", saved(linear_prior), "budget=smoke"))["transfer"]
    assert fits.groupby("repeat").exact_log_density.nunique().tolist() == [1, 1]
    assert fits.exact_log_density.nunique() == 2


@pytest.mark.parametrize("budget", ["smoke", "quick", "paper"])
def test_rows_are_fitted_by_the_very_units_of_warping(configure, budget):
    keys = f"budget={budget}", "seed=3", "row=[relu_rbf,sigmoid_periodic,sigmoid_rbf]"
    needed = {need.key for unit in plan(configure("prior_transfer", *keys)).units for need in unit.needs}
    made = {unit.key for unit in warping_plan(configure("warping", *keys[:2])).units}
    assert len(needed) == 3
    assert needed <= made


def test_the_exact_posterior_covers_its_own_draws():
    target, grid, rng = (
        GaussianProcess(CovarianceFunction("rbf"), 3.0),
        np.linspace(-10, 10, 20),
        np.random.default_rng(0),
    )
    coverages = []
    for _ in range(300):
        given, unseen = draw_points(target, 8, grid, 0.1, rng)
        coverages.append(
            measures.held_out(measures.exact_prediction(target, given, 0.1, grid), unseen.y, 0.1)[1]
        )
    assert np.mean(coverages) == pytest.approx(0.95, abs=0.012)


def band_of(mean, spread):
    return ValuePrediction.normal(mean[:, None], spread[:, None], spread[:, None])


def test_measures_of_known_bands():
    band, exact = band_of(np.array([3.0, -3]), np.array([1.0, 1])), band_of(np.zeros(2), np.array([5.0, 5]))
    assert measures.agreement(band, exact, 10) == pytest.approx({"rmse": 3, "sd_ratio": 0.2, "distance": 0.5})
    density = stats.norm.logpdf([0, 26], 0, 13).mean()
    assert measures.held_out(exact, np.array([0, 26]), 12) == pytest.approx((density, 0.5))
    assert np.isnan(measures.held_out(band_of(np.full(2, np.nan), np.ones(2)), np.zeros(2), 1)).all()
