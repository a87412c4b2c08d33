import re
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import bnnexp
from bnnexp.experiments.warping.claims import check, findings
from bnnexp.experiments.warping.compute import plan
from bnnexp.experiments.warping.figures import comparison, draw
from bnnexp.experiments.warping.measures import covariance_error
from bnnexp.experiments.warping.pairs import PAIRS, PairComparison, X, compare_pairs
from bnnexp.experiments.warping.study import check_linear
from bnnexp.warping.cases import FITTED, fit_case

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def curves(tmp_path):
    """The key for twelve curves that all start at 0, on an uneven grid."""
    x, rng = np.linspace(0, 3, 9) ** 2, np.random.default_rng(0)
    values = rng.normal(1000, 200, (12, 1)) * x + rng.normal(0, 300, (12, 1)) * np.sin(x)
    header = ",".join("xabcdefghijkl")
    np.savetxt(tmp_path / "curves.csv", np.c_[x, values.T], delimiter=",", header=header, comments="")
    return f"target.path={tmp_path / 'curves.csv'}"


def test_the_table_describes_the_saved_priors(run, tmp_path):
    _, tables, files = run(
        "target=periodic", "target.period=6", "interval=[0,12]", "points=12", "steps=200", "width=8"
    )
    assert list(files) == [f"priors/tanh_periodic_{name}.npz" for name in FITTED]
    table, x = tables["covariance_error"].set_index("prior"), np.linspace(0, 12, 12)
    for name, content in zip(FITTED, files.values(), strict=True):
        (tmp_path / "prior.npz").write_bytes(content)
        prior = bnnexp.load_prior(tmp_path / "prior.npz")
        error = covariance_error(np.cov(prior.functions(x, 4000, seed=9).T), prior.target.kernel(x))
        assert error == pytest.approx(table.loc[name, "error"], abs=0.06)
    assert table.loc["full", "period_correlation"] > table.loc["diagonal", "period_correlation"]
    assert table.loc["rescaled", "error"] == pytest.approx(table.loc["standard", "shape_error"], abs=0.02)


def test_the_linear_check_recovers_a_standard_normal_slope(configure):
    units = plan(configure("warping", "steps=400")).units
    row = next(unit.params for unit in units if unit.function is check_linear)
    result = check_linear(row, fit_case(row))
    assert [*result["mean"], *result["sd"]] == pytest.approx([0, 0, 1, 0], abs=0.05)


def test_sines_and_lines_have_the_covariances_of_equation_7():
    errors = np.array(compare_pairs(PairComparison(512, 0, 0))["errors"][0])
    # With a broad phase, E sin(wx + b) sin(wx′ + b) is half the characteristic function of w at x − x′.
    d = X[:, None] - X
    basis = np.column_stack(
        [(np.cos(np.pi / 4 * d) * np.exp(-((0.02 * d) ** 2) / 2)).ravel(), np.ones(d.size)]
    )
    periodic = PAIRS[1].kernel(X).ravel()
    residual = np.sqrt(np.linalg.lstsq(basis, periodic)[1][0]) / np.linalg.norm(periodic)
    assert errors[1, 1] == pytest.approx(residual, abs=0.03)
    assert errors[4, 4] < 0.01


def test_held_out_curves_take_no_part_in_their_fit(configure, curves):
    *_, study, trial = plan(configure("warping", curves)).units
    parts = study.params.case.target, trial.needs[0].params.target, trial.params.held_out
    everything, fitted, held_out = ({tuple(curve) for curve in part.values} for part in parts)
    assert (len(fitted), len(held_out)) == (9, 3)
    assert fitted | held_out == everything


def test_few_curves_report_how_the_prior_generalises(run, curves):
    config, tables, _ = run(curves)
    floor = tables["covariance_error"].set_index("prior").loc["target"]
    study = plan(config).units[-1].params
    fitted, held_out = (np.cov(part.values.T, bias=True) for part in (study.case.target, study.held_out))
    assert floor["held_out_error"] == pytest.approx(covariance_error(fitted, held_out), rel=0.05)
    assert re.search(r"Refitted\D*9\b", findings(config, tables)[2])
    assert len(list(draw(config, tables))) == 8


@pytest.mark.parametrize(
    "overrides",
    [
        "activation=linear target=linear depth=0 points=4",
        "activation=gelu depth=1 width=4 points=9",
        "activation=relu depth=1 width=1 rank=1 components=50 inputs=random",
        "activation=rbf interval=[1e6,1000020] target.scale=1e-9 target.mean=1 penalty=0",
        "activation=sigmoid preset=authors width=4 points=9",
    ],
)
def test_extreme_rows_give_finite_errors_and_every_claim(run, overrides):
    config, tables, _ = run(*overrides.split())
    assert np.isfinite(tables["covariance_error"]["error"]).all()
    assert len({claim.id for claim in check(config, tables)}) == 17
    assert tables["functions"]["x"].nunique() == (config.points or 50)


@pytest.mark.slow
def test_the_other_settings_reach_the_claims_and_a_figure(run):
    config, tables, files = run("repeats=3", "width=8")
    assert len(files) == 4 * len(FITTED)
    by_setting = tables["settings_measures"].query("prior == 'diagonal'").groupby("setting")["shape_error"]
    assert by_setting.count().tolist() == [12] * 3
    rule = check(config, tables)[-1].rule
    assert all(f"width {width}" in rule for width in (8, 20, 30))
    assert len(comparison.settings(config, tables).figure.axes[0].lines) == 2 * 4


@pytest.mark.slow
def test_the_manuals_examples_sample_a_posterior(run, tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "priors.md").read_text(encoding="utf-8")
    command = re.search(r"bnnexp experiment=warping (.*)", page)[1]
    for name, content in run(*command.split(), "steps=100")[2].items():
        path = tmp_path / "outputs" / "warping" / "latest" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    monkeypatch.chdir(tmp_path)
    whitened, over_weights = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    sample, names = bnnexp.sample, {}

    def shortened(changes, *arguments, **options):
        # Chains this short warn that they have not mixed.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return sample(*arguments, **options | changes)

    monkeypatch.setattr(bnnexp, "sample", partial(shortened, {"draws": 20, "warmup": 25}))
    exec(whitened, names)
    np.testing.assert_allclose(names["functions"][:, [20, 50, 75]].mean(dim=0), names["y"], atol=0.25)
    monkeypatch.setattr(bnnexp, "sample", partial(shortened, {"draws": 10, "warmup": 10, "max_depth": 5}))
    exec(over_weights, names)
    assert names["result"].draws.shape == (2, 10, len(names["mean"]))
    assert np.isfinite(names["result"].log_density).all()
