"""A likelihood is one module. This file is that module, and no file of the package names it."""

import shutil
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import optimize, stats

import bnnexp
from bnnexp.errors import UserError
from bnnexp.numerics import likelihoods
from bnnexp.numerics.model.likelihood import Moments, Regression
from bnnexp.numerics.scaling import Scaling


@dataclass(frozen=True)
class Poisson(Regression):
    """Counts. The output is the log rate, less that of the training rows' mean."""

    name = "poisson"
    offset: float = 0.0

    @classmethod
    def scaling(cls, standard):
        return Scaling()

    @classmethod
    def fit(cls, y):
        return cls(float(np.log(np.abs(y).mean())))

    def admits(self, y):
        return bool(((y >= 0) & (y == y.round())).all())

    def function(self, outputs):
        return (outputs[..., 0] + self.offset).exp()

    def log_density(self, outputs, parameters, y):
        return y * (outputs[..., 0] + self.offset) - self.function(outputs) - torch.lgamma(y + 1)

    def fisher_root(self, outputs, parameters):
        return self.function(outputs).sqrt()[:, None, None]

    def moments(self, outputs, parameters):
        rates = self.function(outputs).numpy()
        return Moments(rates.mean(axis=0), rates.std(axis=0), np.sqrt(rates.mean(axis=0) + rates.var(axis=0)))

    def cdf(self, outputs, parameters, y):
        each = stats.poisson(self.function(outputs).numpy())
        return (each.cdf(y) - each.pmf(y) / 2).mean(axis=0)

    def quantiles(self, outputs, parameters, levels):
        rates = self.function(outputs).numpy()[:: max(1, len(outputs) // 100)]
        counts = np.arange(stats.poisson.ppf(max(levels), rates.max()) + 1)
        below = stats.poisson.cdf(counts, rates[..., None]).mean(axis=0)
        return (below[..., None] < levels).sum(axis=1).astype(float)


LIKELIHOODS = (Poisson,)

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(200, 2)).round(3), columns=["a", "b"])
TABLE["visits"] = RNG.poisson(np.exp(2 + 0.6 * TABLE.a - 0.3 * TABLE.b))
MODEL = (
    "data.path=t.csv",
    "noise=poisson",
    "scaling=plain",
    "depth=0",
    "restarts=1",
    "steps=3000",
    "workers=1",
)


@pytest.fixture(autouse=True)
def added(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("likelihoods")
    shutil.copy(__file__, folder / "poisson.py")
    monkeypatch.setattr(likelihoods, "__path__", [*likelihoods.__path__, str(folder)])
    yield
    sys.modules.pop(f"{likelihoods.__name__}.poisson", None)


def likeliest_rates():
    design = np.column_stack([TABLE.a, TABLE.b, np.ones(len(TABLE))])
    found = optimize.minimize(
        lambda w: -stats.poisson.logpmf(TABLE.visits, np.exp(design @ w)).sum(), [0, 0, 2]
    )
    return np.exp(design @ found.x)


def test_it_is_fitted_trusted_saved_and_predicts(command):
    TABLE.to_csv("t.csv", index=False)
    _, err = command("fit", *MODEL, "method=laplace", "--to", "m.npz")
    command("predict", "m.npz", "t.csv", "--to", "p.csv")
    found, rates = pd.read_csv("p.csv"), likeliest_rates()
    assert "Warning" not in err
    np.testing.assert_allclose(found["mean"], rates, rtol=0.03)
    np.testing.assert_allclose(found.sd**2 - found.epistemic_sd**2, rates, rtol=0.03)
    np.testing.assert_allclose(
        found[["low", "high"]], stats.poisson.ppf([0.05, 0.95], rates[:, None]), rtol=0.05, atol=1
    )
    log_density = bnnexp.load_model("m.npz").log_density(TABLE, TABLE.visits)
    assert log_density.mean() == pytest.approx(stats.poisson.logpmf(TABLE.visits, rates).mean(), abs=0.02)


def test_a_pattern_that_it_misses_is_still_found():
    bowl = RNG.poisson(np.exp(1 + np.abs(TABLE.a)))
    with pytest.warns(RuntimeWarning, match="residuals"):
        bnnexp.BayesianRegressor(noise="poisson", method="laplace", depth=0, restarts=1).fit(
            TABLE[["a"]], bowl
        )


def test_values_that_it_cannot_give_are_refused():
    with pytest.raises(UserError, match="noise=poisson cannot give"):
        bnnexp.BayesianRegressor(noise="poisson").fit(TABLE[["a"]], TABLE.b)


def test_meanfield_cost_scores_and_judges_it(command, shell, unrendered):
    TABLE.to_csv("t.csv", index=False)
    command("experiment=meanfield_cost", *MODEL, "method=[laplace,prior]", "chains=2", "ess=300", "warmup=50")
    run = shell.out / "meanfield_cost/latest"
    summary, verdicts = (pd.read_csv(run / f"tables/{name}.csv") for name in ("summary", "verdicts"))
    assert verdicts.groupby("method").verdict.agg(set).to_dict() == {
        "laplace": {"agrees"},
        "prior": {"differs"},
    }
    held = pd.read_csv(run / "rows/test.csv").row - 2
    expected = -stats.poisson.logpmf(TABLE.visits, likeliest_rates())[held].mean()
    assert summary.test_nll[0] == pytest.approx(expected, abs=0.05) and summary.coverage[0] > 0.75
    assert not bnnexp.load_model(run / "models/nuts_depth0.npz").diagnostics_["warning"]


def test_its_source_is_part_of_the_cache_key(configure, tmp_path):
    from bnnexp.experiments.meanfield_cost.compute import plan
    from bnnexp.runner import source

    TABLE.to_csv(tmp_path / "t.csv", index=False)
    config = configure("meanfield_cost", f"data.path={tmp_path / 't.csv'}", *MODEL[1:])
    before = {unit.key for unit in plan(config).units}
    with open(sys.modules[f"{likelihoods.__name__}.poisson"].__file__, "a") as file:  # noqa: PTH123
        file.write("EDITED = True\n")
    source._read.cache_clear()
    source.source_digest.cache_clear()
    assert before.isdisjoint(unit.key for unit in plan(config).units)
