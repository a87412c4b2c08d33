"""`bnnexp fit` and `bnnexp predict`."""

import errno
import io
import os
import re

import numpy as np
import pandas as pd
import pytest

import bnnexp
from bnnexp.cli.dispatch import dispatch
from bnnexp.errors import UserError

pytestmark = pytest.mark.filterwarnings("ignore:This model is not to be trusted")
SMALL = ["depth=0", "chains=2", "gradients=30000"]
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"id": range(60), "a": RNG.normal(size=60).round(2), "kind": np.resize(list("xyz"), 60)})
TABLE = TABLE.assign(y=(3 * TABLE.a + RNG.normal(0, 0.3, 60)).round(2), b=RNG.normal(size=60).round(2))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    TABLE.to_csv(folder / "named.csv", index=False)
    TABLE[["a", "y", "b"]].to_csv(folder / "bare.csv", index=False, header=False)
    (folder / "fit.yaml").write_text(
        "data: {path: named.csv, target: y}\ndepth: 3\nchains: 2\ngradients: 3e4\n"
    )
    (folder / "notes").write_text("mine")
    (folder / "run.yaml").write_text("experiment: meanfield_cost\n")
    (folder / "two.yaml").write_text("depth: [1, 2]\n")
    (folder / "noise.yaml").write_text("noise: 1\n")
    for name, target in ("named", "y"), ("bare", 2):
        words = f"data.path={folder / name}.csv", f"data.target={target}", "--to", f"{folder / name}.npz"
        assert dispatch(["fit", *SMALL, *words]) == 0
    return folder


@pytest.fixture
def predicted(folder, capsys):
    def run(text, model="named"):
        (folder / "new.csv").write_text(text)
        assert dispatch(["predict", str(folder / f"{model}.npz"), str(folder / "new.csv")]) == 0
        out, err = capsys.readouterr()
        return pd.read_csv(io.StringIO(out)), err

    return run


def test_a_new_process_predicts_what_python_did_before_saving(shell):
    x = TABLE[["a", "kind", "b"]]
    model = bnnexp.BayesianRegressor(depth=1, width=4, chains=2, gradients=12_000).fit(x, TABLE.y)
    model.save(shell.folder / "model.npz")
    TABLE.iloc[:, ::-1].to_csv(shell.folder / "new.csv", index=False, sep=";", decimal=",")
    shell.run("predict", "model.npz", "new.csv", "--to", "found.csv")
    found = pd.read_csv(shell.folder / "found.csv")
    assert list(found) == ["row", "mean", "sd", "epistemic_sd", "low", "high"]
    np.testing.assert_array_equal(found[["mean", "sd"]].T, model.predict(x, return_std=True))
    np.testing.assert_array_equal(found[["low", "high"]], model.predict_quantiles(x, [0.05, 0.95]))


def test_a_config_file_lies_under_the_command_line(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert dispatch(["fit", "--config", "fit.yaml", "depth=0", "--to", "configured.npz"]) == 0
    assert (folder / "configured.npz").read_bytes() == (folder / "named.npz").read_bytes()


def test_the_command_and_the_class_fit_the_same_model(folder):
    x, loaded = TABLE[["a", "kind", "b"]], bnnexp.load_model(folder / "named.npz")
    model = bnnexp.BayesianRegressor(depth=0, chains=2, gradients=30_000).fit(x, TABLE.y)
    np.testing.assert_array_equal(loaded.predict(TABLE), model.predict(x))


@pytest.mark.parametrize(
    ("model", "texts"),
    [
        (
            "named",
            [
                "a,kind,b\n1.5,y,0.5",
                "B;Kind;note;A\n0,5;Y;hello;1,5",
                "New rows\n\nid\ta\tkind\ty\tb\n9\t1.5\ty\t\t0.5",
            ],
        ),
        ("named", ["a,kind,b\n1.5,,0.5", "a,kind,b\n1.5,unseen,0.5"]),
        ("bare", ["1.5,0.5", "1.5 77 0.5", "1.5,,0.5"]),
    ],
)
def test_one_row_in_any_form_gives_one_answer(predicted, model, texts):
    [[mean], *others] = (predicted(text, model)[0]["mean"].tolist() for text in texts)
    assert mean == pytest.approx(4.5, abs=0.5) and all(other == [mean] for other in others)


def test_unseen_categories_gaps_and_far_rows_are_noted(predicted):
    found, notes = predicted("a,kind,b\n0,x,0\n0,new,0\n90,x,")
    assert list(found.row) == [2, 3, 4] and "filled 2" in notes
    assert re.search("'kind'.*1 cell.*line 3", notes) and re.search("1 of 3 rows.*'a'.*range.*line 4", notes)


@pytest.mark.parametrize(
    ("model", "text", "said"),
    [
        ("named", "a,kind\n1,x", "lacks.*'b'"),
        ("named", "1,x,2\n2,y,3", "lacks.*header"),
        ("named", "a,kind,b\n1,x,2\nlots,x,2", "line 3, 'a'.*'lots'.*number"),
        ("named", "a,kind,b\n1e30,x,2", "too far"),
        ("bare", "1,2,3,4", "4 columns.*2 or 3"),
    ],
)
def test_rows_that_do_not_suit_the_model_are_refused(predicted, model, text, said):
    with pytest.raises(UserError, match=said):
        predicted(text, model)


def test_a_classification_gives_each_labels_probability(folder, predicted):
    words = f"data.path={folder / 'named.csv'}", "data.target=kind", "--to", str(folder / "kind.npz")
    assert dispatch(["fit", *SMALL, *words]) == 0
    found = bnnexp.load_model(folder / "kind.npz").predict_proba(TABLE)
    assert found.shape == (60, 3) and np.allclose(found.sum(axis=1), 1)
    dispatch(["predict", str(folder / "kind.npz"), str(folder / "named.csv"), "--to", str(folder / "p.csv")])
    written = pd.read_csv(folder / "p.csv")
    assert list(written) == ["row", "p_x", "p_y", "p_z", "epistemic_sd"]
    np.testing.assert_allclose(written.iloc[:, 1:4], found)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("fit data.path=named.csv", "bnnexp fit .*--to MODEL"),
        ("fit --to m.npz", "add data.path"),
        ("fit data.path=named.csv --to named.csv", "overwrite"),
        ("fit data.path=named.csv --to .", "ordinary file"),
        ("fit data.path=named.csv dept=1 --to m.npz", "did you mean 'depth'"),
        ("fit data.path=named.csv depth=1,2 --to m.npz", "takes one value"),
        ("fit data.path=named.csv method=all --to m.npz", "method=all: choose"),
        ("fit data.path=named.csv data.target=kind noise=1 --to m.npz", "noise.*regression"),
        ("fit data.path=named.csv --multirun --to m.npz", "the only flags"),
        ("fit --config run.yaml --to m.npz", "'experiment'.*config file"),
        ("fit --config two.yaml --to m.npz", "takes one value"),
        (
            "fit --config noise.yaml data.path=named.csv data.target=kind --to m.npz",
            "noise.*regression",
        ),
        ("fit --config fit.yaml --to fit.yaml", "writes .npz"),
        ("predict named.npz", r"bnnexp predict MODEL\.npz TABLE"),
        ("predict named.csv named.npz", "not a saved model"),
        ("predict named.npz named.csv --to bare.csv", r"bare\.csv.*kept"),
        ("predict named.npz named.csv --to new.XLSX", r"writes \.csv.*\.XLSX"),
        ("fit data.path=named.csv --to m.pkl", r"writes \.npz.*\.pkl"),
        ("fit data.path=named.csv --to notes", "notes.*kept"),
        ("predict named.npz named.csv --to named.npz", "overwrite"),
        ("experiment=hmc_kl --to m.npz", "--to is for"),
    ],
)
def test_a_mistake_is_refused_before_any_work(folder, monkeypatch, words, said):
    monkeypatch.chdir(folder)
    with pytest.raises(UserError, match=said):
        dispatch(words.split())
    assert not (folder / "m.npz").exists()


@pytest.mark.parametrize(
    ("words", "name"),
    [(["predict", "named.npz", "named.csv"], "p.csv"), (["fit", "--config", "fit.yaml", "depth=0"], "m.npz")],
)
def test_a_result_replaces_its_like_through_a_link_and_keeps_its_mode(
    folder, tmp_path, monkeypatch, words, name
):
    monkeypatch.chdir(folder)
    file, link = tmp_path / name, tmp_path / f"link to {name}"
    assert dispatch([*words, "--to", str(file)]) == 0
    whole = file.read_bytes()
    file.write_bytes(whole[:500])
    file.chmod(0o640)
    link.symlink_to(file)
    assert dispatch([*words, "--to", str(link)]) == 0
    assert link.is_symlink() and (file.read_bytes(), file.stat().st_mode & 0o777) == (whole, 0o640)


@pytest.mark.parametrize(
    "script", ['PYTHONUNBUFFERED=1 "$@" >out.csv', 'PYTHONUNBUFFERED= "$@" >out.csv', '"$@" --to out.csv']
)
def test_a_write_that_is_cut_short_fails_and_names_the_commands_own_flag(folder, shell, script):
    limited = ["sh", "-c", f"ulimit -f 2; export PYTHONDONTWRITEBYTECODE=1; {script}", "sh"]
    _, err = shell.run("predict", folder / "named.npz", folder / "named.csv", status=1, prefix=limited)
    last = err.splitlines()[-1]
    assert os.strerror(errno.EFBIG) in last and "space" in last and "--out" not in last
    assert ("--to" in last) == ("out.csv" in last) == ("--to" in script)
