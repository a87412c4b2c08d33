"""Rows of any shape, through the estimators and the commands."""

import io
import math

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import bnnexp
from bnnexp.data.arrays import ArrayFile
from bnnexp.data.dataset.from_arrays import load_arrays, rows_like
from bnnexp.data.dataset.roles import Choices
from bnnexp.numerics.model.perceptron import Perceptron

pytestmark = pytest.mark.filterwarnings("ignore:This model is not to be trusted")
RNG = np.random.default_rng(0)
Y = np.arange(90) % 3
# The class is the bright row of the second channel.
X = (RNG.normal(100, 20, (90, 2, 3, 4)) + 90 * np.eye(3)[Y][:, None, :, None] * [[[0]], [[1]]]).round()
QUICK = {"method": "laplace", "steps": 600, "restarts": 1}
CODE = """
import torch
from torch import nn

def rows(shape, outputs):
    assert shape == (2, 3, 4)
    return nn.Sequential(nn.Conv2d(2, 1, (1, 4)), nn.Tanh(), nn.Flatten(), nn.Linear(3, outputs))

def untrained(task, seed):
    assert task.x.shape[1:] == (2, 3, 4)
    return lambda x: torch.stack([task.network()(x) for _ in range(20)])
"""


def flat(shape, outputs):
    return nn.Sequential(nn.Flatten(), nn.Linear(math.prod(shape), 5), nn.ReLU(), nn.Linear(5, outputs))


def test_a_network_that_only_flattens_is_compiled_and_is_known_again(tmp_path):
    model = bnnexp.BayesianClassifier(network=flat, **QUICK).fit(torch.tensor(X[:60]), Y[:60])
    assert model._fitted.posterior.model.network == Perceptron((24, 5, 3))
    assert model.score(list(X[60:]), Y[60:]) > 0.9
    model.save(tmp_path / "m.npz")
    loaded = bnnexp.load_model(tmp_path / "m.npz", network=flat)
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    with pytest.raises(ValueError, match=r"\(rows, 2, 3, 4\)"):
        loaded.predict(X.transpose(0, 2, 3, 1))
    with pytest.warns(UserWarning, match="same units"):
        loaded.predict(X / 255)


def test_beyond_its_limit_laplace_takes_the_last_layer_and_full_is_refused(tmp_path):
    wide, y = {"depth": 1, "width": 200, "steps": 300, "restarts": 1}, X[:, 1, 0].mean(axis=1)
    with pytest.warns(UserWarning, match="laplace_last_layer"):
        model = bnnexp.BayesianRegressor(method="laplace", noise=5.0, **wide).fit(X, y)
    assert model.score(X, y) > 0.9
    model.save(tmp_path / "m.npz")
    assert bnnexp.load_model(tmp_path / "m.npz").method == "laplace_last_layer"
    with pytest.raises(ValueError, match=r"full.*5,000"):
        bnnexp.BayesianRegressor(method="full", **wide).fit(X, y)


@pytest.fixture
def files(shell):
    (shell.folder / "mine.py").write_text(CODE)
    np.savez(shell.folder / "all.npz", x=X[:60], y=Y[:60], x_test=X[60:], y_test=Y[60:], x_away=X[:11, ::-1])
    np.savez(shell.folder / "new.npz", x=X[60:])


def test_fit_and_predict_give_the_users_network_its_rows_in_their_shape(command, files):
    keys = [f"{name}={value}" for name, value in QUICK.items()]
    command("fit", "data.path=all.npz", "network=mine.py:rows", *keys, "--to", "m.npz")
    found = pd.read_csv(io.StringIO(command("predict", "m.npz", "new.npz", "network=mine.py:rows")[0]))
    assert found.row.tolist() == list(range(1, 31))
    assert (found.filter(like="p_").to_numpy()[:, :3].argmax(axis=1) == Y[60:]).mean() > 0.9
    again = command("predict", "m.npz", "all.npz", "network=mine.py:rows", "data.array=x_test")[0]
    assert pd.read_csv(io.StringIO(again)).equals(found)
    assert "Give an .npz file" in command("predict", "m.npz", "mine.py", "network=mine.py:rows", status=2)[1]


def test_without_a_reference_no_chain_runs_and_the_methods_are_scored(command, shell, files):
    methods = "method=[ensemble,mine.py:untrained]"
    command(
        "experiment=meanfield_cost",
        "budget=smoke",
        "data.path=all.npz",
        "network=mine.py:rows",
        methods,
        "reference=none",
    )
    run = shell.out / "meanfield_cost/latest"
    summary = pd.read_csv(run / "tables/summary.csv").set_index("method")
    assert summary.accuracy["ensemble"] > 0.9 and summary.test_nll["untrained"] > 0.9
    assert summary[["auroc", "calibration_error", "cpu_seconds"]].notna().all(axis=None)
    assert not pd.read_csv(run / "tables/timing.csv").unit.str.contains("chain").any()
    assert not any("distance" in name for name in summary)
    assert (run / "figures/meanfield_cost_scores.png").read_bytes().startswith(b"\x89PNG")
    pd.read_csv(run / "tables/predictions.csv").query("method == 'ensemble'").to_csv("mine.csv", index=False)
    command("--config", run / "config.yaml", "network=mine.py:rows", "method=prior", "score.path=mine.csv")
    scored = pd.read_csv(run / "tables/summary.csv").set_index("method")
    assert scored.test_nll["yours"] == pytest.approx(summary.test_nll["ensemble"]) and pd.isna(
        scored.auroc["yours"]
    )
    with np.load(run / "rows/split0.npz") as rows:
        assert np.array_equal(rows["x_away"], X[:11, ::-1]) and rows["y_test"].tolist() == Y[60:].tolist()


def test_all_leaves_out_what_does_not_fit_and_says_so(configure, shell, files, monkeypatch):
    from bnnexp.experiments.meanfield_cost.compute import plan

    monkeypatch.chdir(shell.folder)
    found = plan(configure("meanfield_cost", "data.path=all.npz", "method=all", "width=200", "depth=[0,1]"))
    small, large = (set(cell.built_in) for cell in found.inputs)
    assert (small - large, large - small) == ({"full", "laplace"}, {"laplace_last_layer"})
    assert sum("at most 5,000 weights" in note for note in found.notes) == 2


def test_a_column_of_a_flat_array_is_held_to_its_own_range():
    x = np.random.default_rng(0).uniform(size=(40, 2)) * [1, 1000]
    schema, notes = load_arrays(ArrayFile("m.npz", "", {"x": x, "y": x[:, 0]}, ()), Choices()).schema, []
    rows_like(schema, "new", np.array([[0.5, 500]]), notes)
    assert not notes
    rows_like(schema, "new", np.array([[500.0, 500]]), notes)
    assert len(notes) == 1
