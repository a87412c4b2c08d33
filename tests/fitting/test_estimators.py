import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from bnnexp import BayesianClassifier, BayesianRegressor
from bnnexp.cli.keys import defaults_of
from bnnexp.fitting.keys import FitSettings

pytestmark = pytest.mark.filterwarnings("ignore:This model is not to be trusted")
SMALL = {"depth": 1, "width": 8, "chains": 2, "gradients": 12_000, "steps": 300, "restarts": 1}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [BayesianRegressor, BayesianClassifier])
def test_scikit_learns_checks_pass(kind):
    check_estimator(kind(**SMALL))
    check_dataframe_column_names_consistency(kind.__name__, kind(**SMALL))


def test_the_arguments_are_the_keys_of_the_command_line():
    expected = {
        name.replace("seed", "random_state"): value for name, value in defaults_of(FitSettings).items()
    }
    expected["n_jobs"] = None
    assert BayesianRegressor().get_params() == expected
    assert BayesianClassifier().get_params() | {"noise": "auto", "bounds": "auto"} == expected
    assert [expected[name] for name in ("method", "depth", "width", "random_state")] == ["langevin", 2, 16, 0]
    assert all(f"\n    {name}: " in BayesianRegressor.__doc__ for name in expected)
    with pytest.raises(TypeError, match="noise"):
        BayesianClassifier(noise=1.0)


def test_text_and_gaps_are_taken_and_columns_are_found_by_name(homes, regressor):
    x, y = homes
    mean, sd = regressor.predict(x.assign(extra="?").iloc[:, ::-1], return_std=True)
    assert np.abs(mean - y)[x.town.notna()].max() < 5 and 0.8 < np.median(sd) < 4
    assert list(regressor.feature_names_in_) == list(x)
    with pytest.raises(ValueError, match=r"lacks.*'town'"):
        regressor.predict(x.drop(columns="town"))


def test_a_new_category_and_a_far_row_are_noted(homes, regressor):
    row = homes[0][:1]
    with pytest.warns(UserWarning, match="'town'.*counts as missing"):
        assert regressor.predict(row.assign(town="Rome")) == regressor.predict(row.assign(town="Lima"))
    with pytest.warns(UserWarning, match="'area'.*range"):
        regressor.predict(row.assign(area=500))
    with pytest.warns(UserWarning, match="filled 1 .*'area'"):
        regressor.predict(row.assign(area=np.nan))
    with pytest.raises(ValueError, match=r"'town'.*'OSL'.*unknown"):
        regressor.predict(homes[0].assign(town="OSL"))


def test_the_density_the_quantiles_and_the_moments_are_of_one_distribution(homes, regressor):
    row = homes[0][:1]
    [mean], [sd] = regressor.predict(row, return_std=True)
    grid = mean + sd * np.linspace(-8, 8, 801)
    density = np.exp(regressor.log_density(row.loc[[0] * 801], grid))
    below = integrate.cumulative_trapezoid(density, grid, initial=0)
    assert below[-1] == pytest.approx(1) and np.trapezoid(
        density * (grid - mean) ** 2, grid
    ) == pytest.approx(sd**2, rel=1e-3)
    quantiles = regressor.predict_quantiles(row, [0.05, 0.5, 0.95])[0]
    np.testing.assert_allclose(np.interp(quantiles, grid, below), [0.05, 0.5, 0.95], atol=1e-3)


def test_the_same_random_state_gives_the_same_model(homes, regressor):
    first, same, other = (clone(regressor).set_params(**SMALL, random_state=s).fit(*homes) for s in (1, 1, 2))
    np.testing.assert_array_equal(first.predict(homes[0]), same.predict(homes[0]))
    assert (first.predict(homes[0]) != other.predict(homes[0])).all()


@pytest.mark.parametrize("kind", [BayesianRegressor, BayesianClassifier])
def test_in_a_pipeline_under_cross_validation(homes, kind):
    x, y = homes[0][["area", "floor"]], homes[0].area
    pipeline = make_pipeline(SimpleImputer(), kind(method="laplace", **SMALL))
    scores = cross_val_score(
        pipeline, x, y if kind is BayesianRegressor else np.where(y > 50, "big", "small"), cv=2
    )
    assert scores.min() > 0.85


@pytest.mark.parametrize(
    ("settings", "change", "said"),
    [
        ({"method": "dropout"}, {}, "method=dropout: choose ensemble"),
        ({"depth": -1}, {}, "depth=-1"),
        ({"width": 900}, {}, "limit of 500,000"),
        ({}, {"area": ["big", *range(89)]}, "row 0, 'area'.*'big'.*number"),
        ({}, {"area": np.inf}, "row 0, 'area': 'inf' is infinite"),
    ],
)
def test_bad_input_is_refused_with_its_cause(homes, settings, change, said):
    with pytest.raises(ValueError, match=said):
        BayesianRegressor(**settings).fit(homes[0].assign(**change), homes[1])


def test_a_fit_that_is_not_to_be_trusted_warns(homes):
    with pytest.warns(RuntimeWarning, match="trusted.*raise steps"):
        model = BayesianRegressor(method="meanfield", **SMALL).fit(*homes)
    assert "raise steps" in model.diagnostics_["warning"]


@pytest.mark.filterwarnings("ignore")
def test_arviz_summarises_the_draws_by_chain_and_layer(homes, regressor):
    arviz = pytest.importorskip("arviz")
    data = regressor.to_arviz()
    summary, weights = arviz.summary(data), data.posterior["layer1_weight"]
    assert weights.sizes["chain"] == 4 and summary.r_hat.notna().all()
    assert {"layer1_weight[0, town=Oslo]", "layer1_bias[0]", "noise"} <= set(summary.index)
    slope = weights.sel(input="area").mean() * homes[1].std() / homes[0].area.std()
    assert slope == pytest.approx(2, rel=0.05)


def test_importing_the_package_loads_no_library():
    code = "import bnnexp, sys; sys.exit(bool({'numpy', 'sklearn', 'torch'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
