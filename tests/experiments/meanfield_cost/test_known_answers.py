"""Whole plans against exact posteriors and a published reference."""

import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from runs import run

from bnnexp.experiments.meanfield_cost import claims, figures
from bnnexp.inference import posterior
from bnnexp.report.printing import Printing

NOISE = 0.5


def linear_run(configure, folder, correlation):
    """The tables, and each test row's exact mean and noise-free standard deviation."""
    rng = np.random.default_rng(0)
    x = rng.multivariate_normal(np.zeros(3), correlation + (1 - correlation) * np.eye(3), 1000)
    y = x @ [1.0, -0.5, 0.25] + 0.5 + rng.normal(0, NOISE, 1000)
    pd.DataFrame(x, columns=list("abc")).assign(y=y).to_csv(folder / "linear.csv", index=False)
    keys = "depth=0", f"noise={NOISE}", "prior=unit", "data.standardize=false", "restarts=1", "chains=2"
    config = configure("meanfield_cost", f"data.path={folder / 'linear.csv'}", *keys)
    tables = run(config)
    test = tables["predictions"].row.unique() - 2
    design = np.column_stack([x, np.ones(1000)])
    train, y = np.delete(design, test, axis=0), np.delete(y, test)
    covariance = np.linalg.inv(train.T @ train / NOISE**2 + np.eye(4))
    sd = np.sqrt(np.sum(design[test] @ covariance * design[test], axis=1))
    return config, tables, design[test] @ covariance @ train.T @ y / NOISE**2, sd


@pytest.mark.parametrize("correlation", [0.99, 0.0])
@pytest.mark.slow
def test_linear_regression_has_its_exact_posterior_and_only_correlation_is_flagged(
    configure, tmp_path, correlation
):
    config, tables, mean, sd = linear_run(configure, tmp_path, correlation)
    for method in ("nuts", "full"):
        found = tables["predictions"][tables["predictions"].method == method]
        assert np.abs((found["mean"] - mean) / sd).max() < 0.2
        np.testing.assert_allclose(found.epistemic_sd, sd, rtol=0.08)
        np.testing.assert_allclose(found.sd, np.hypot(sd, NOISE), rtol=0.002)
    verdicts = tables["verdicts"].set_index(["method", "aspect"]).verdict
    assert set(verdicts["full"]) == {"agrees"} == {verdicts["meanfield", "prediction"]}
    headline = claims.findings(config, tables)[0]
    assert ("not trust" in headline, "agrees" in headline) == (bool(correlation), not correlation)
    if correlation:
        assert verdicts["meanfield", "shifted_spread"] == "differs"
    else:
        assert set(verdicts) == {"agrees"}


@pytest.mark.slow
def test_the_reference_matches_numpyro(configure, test_data):
    folder = test_data / "numpyro"
    files = f"data.path={folder / 'moons_train.csv'}", f"data.test_path={folder / 'moons_test.csv'}"
    network = "depth=2", "width=8", "prior=unit", "activation=relu", "data.standardize=false"
    tables = run(configure("meanfield_cost", *files, *network, "method=meanfield", "steps=300"))
    published = pd.read_csv(test_data / "numpyro" / "moons_predictive.csv")
    found = tables["predictions"].query("method == 'nuts'")
    assert tables["summary"].ess[0] >= 1000
    np.testing.assert_allclose(found[["p_0", "p_1"]], published[["p_0", "p_1"]], atol=0.02)
    np.testing.assert_allclose(found.epistemic_sd, published.sd_1, atol=0.02)


def tiny_run(configure, folder, frame, *keys):
    frame.to_csv(folder / "t.csv", index=False)
    config = configure("meanfield_cost", "budget=smoke", "depth=1", f"data.path={folder / 't.csv'}", *keys)
    return config, run(config)


def drawn(config, tables):
    with matplotlib.rc_context(Printing().parameters):
        made = list(figures.draw(config, tables))
        made[-1].figure.savefig(io.BytesIO(), dpi=20)
    return [captioned.name.removeprefix("meanfield_cost_") for captioned in made], made[-1].figure


def test_no_restart_of_a_small_sharp_posterior_fails(configure, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 6))).add_prefix("x")
    _, tables = tiny_run(configure, tmp_path, frame.assign(y=frame.sum(axis=1)), "depth=0", "noise=0.05")
    assert tables["summary"].failed_restarts.sum() == 0


def test_chains_that_did_not_mix_are_stated_and_labels_stay_text(configure, tmp_path):
    labels = ["$\\frac{a$", "${x}", "_b"]
    frame = pd.DataFrame({"$x^$": np.linspace(0, 1, 60), "y": np.resize(labels, 60)})
    config, tables = tiny_run(configure, tmp_path, frame, "ess=1000", "chains=2", "gradients=1000")
    assert tables["summary"].reference[0] != "mixed" and "not mix" in claims.findings(config, tables)[-1]
    np.testing.assert_allclose(tables["predictions"][[f"p_{label}" for label in labels]].sum(axis=1), 1)
    names, figure = drawn(config, tables)
    assert names == ["distance", "tradeoff", "calibration", "bands"]
    assert [text.get_text() for text in figure.legends[0].texts] == labels


def test_draws_that_are_not_finite_are_shown_and_have_no_distance(configure, tmp_path, monkeypatch):
    monkeypatch.setattr(
        posterior, "outputs_of", lambda _, weights, x: np.full((len(weights), len(x), 1), np.nan)
    )
    frame = pd.DataFrame(
        {"x": np.linspace(0, 1, 60), "kind": np.resize(list("abc"), 60), "y": np.arange(60) / 7}
    )
    config, tables = tiny_run(configure, tmp_path, frame)
    assert tables["summary"][["test_nll", "rmse", "coverage"]].isna().all(axis=None)
    distances = tables["summary"].query("method != 'nuts'").prediction_distance
    assert len(distances) and distances.isna().all() and claims.check(config, tables)
    assert drawn(config, tables)[0][3:] == ["surfaces", "uncertainty"]


@pytest.mark.slow
def test_one_feature_gives_no_verdict_on_shifted_rows(configure, tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    pd.DataFrame({"x": x, "y": x + NOISE * noise}).to_csv(tmp_path / "line.csv", index=False)
    keys = f"data.path={tmp_path / 'line.csv'}", "depth=0", f"noise={NOISE}", "restarts=1", "chains=2"
    config = configure("meanfield_cost", *keys)
    tables = run(config)
    verdicts = tables["verdicts"].query("method == 'meanfield'")
    assert verdicts.verdict.tolist() == ["agrees", "agrees", "undecided"]
    assert verdicts.reason_code.iloc[-1] == "one_feature"
    assert verdicts.reason.iloc[-1] in claims.findings(config, tables)[1]


@pytest.mark.slow
def test_a_varying_noise_is_recovered_by_every_method(configure, tmp_path):
    x, z = np.random.default_rng(0).normal(size=(2, 1500))
    pd.DataFrame({"x": x, "y": 50 + 10 * x + 5 * np.exp(x / 2) * z}).to_csv(tmp_path / "t.csv", index=False)
    keys = "depth=0", "noise=varying", "method=all", "restarts=1", "chains=2", "ess=200", "gradients=120000"
    tables = run(configure("meanfield_cost", f"data.path={tmp_path / 't.csv'}", *keys))
    assert tables["summary"].converged.all() and len(tables["summary"]) == 7
    found = tables["predictions"]
    np.testing.assert_allclose(found.sd, 5 * np.exp(x[found.row - 2] / 2), rtol=0.15)
    np.testing.assert_allclose(tables["summary"].coverage, 0.9, atol=0.04)
