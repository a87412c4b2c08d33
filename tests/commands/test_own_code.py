"""The user's own network and methods, through the command."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from shell import Page, manifest_of

import bnnexp

EXAMPLES = Path(__file__).parents[2] / "examples"
SAVEFIG = Figure.savefig  # the real one, which `unrendered` replaces
RUN = "experiment=meanfield_cost", "data.path=t.csv", "depth=0", "chains=2"
MINE = """\
import os
import torch

def ensemble(task, seed):
    networks = [task.network() for _ in range(20)]
    return lambda x: torch.stack([network(x) for network in networks]).detach().numpy()

def flat(task, seed):
    return lambda x: torch.zeros(5, len(x))

def broken(task, seed):
    return lambda x: torch.full((5, len(x), 1), torch.nan)

def raises(task, seed):
    return {}["rate"]

def dies(task, seed):
    os._exit(3)
"""
NET = """\
from torch import nn

open("imported", "w").close()

def Net(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 2), nn.Tanh(), nn.Linear(2, outputs))
"""


@pytest.fixture(autouse=True)
def files(command, unrendered):
    rng = np.random.default_rng(0)
    x = rng.multivariate_normal(np.zeros(3), 0.5 + 0.5 * np.eye(3), 200)
    pd.DataFrame(x, columns=list("abc")).assign(y=x @ [1, -2, 0.5] + rng.normal(size=200)).to_csv(
        "t.csv", index=False
    )
    Path("mine.py").write_text(MINE)
    Path("my nets").mkdir()
    Path("my nets/net.py").write_text(NET)
    shutil.copy(EXAMPLES / "exact_linear.py", ".")


def table(name, run="v001"):
    return pd.read_csv(f"outputs/meanfield_cost/{run}/tables/{name}.csv")


def test_an_exact_method_agrees_and_one_with_a_third_of_the_spread_differs(command):
    out, _ = command(*RUN, "noise=1", "method=[exact_linear.py:exact,exact_linear.py:too_narrow]")
    verdicts = table("verdicts").set_index(["method", "aspect"])
    assert set(verdicts.verdict["exact"]) == {"agrees"}
    assert list(verdicts.verdict["too_narrow"][["spread", "shifted_spread"]]) == ["differs"] * 2
    assert verdicts.ratio["too_narrow", "spread"] == pytest.approx(1 / 3, rel=0.1)
    assert "exact agrees" in out and "method too_narrow" in out and "CPU seconds" in out
    assert (table("summary").cpu_seconds > 0).all()
    for name in ("summary", "predictions", "shifted_predictions", "calibration", "timing"):
        assert {"exact", "too_narrow"} < set(table(name).method), name
    assert (
        "too\\_narrow &"
        in Path("outputs/meanfield_cost/v001/figures/meanfield_cost_verdicts.tex").read_text()
    )


def test_a_method_that_fails_is_named_with_its_line_and_the_others_are_kept(command):
    methods = "meanfield", *(f"mine.py:{name}" for name in ("ensemble", "flat", "broken", "raises", "dies"))
    words = *RUN, "budget=smoke", f"method=[{','.join(methods)}]"
    out, err = command(*words, status=1)
    assert re.search(r"\(0 of .*cache", out)
    for said in (
        r"flat.*mine.py, line 9\b.*\(5, 240\).*\(draws, 240, 1\)",
        r"broken.*mine.py, line 12\b.*NaN",
        r"raises.*mine.py, line 15\b.*KeyError: 'rate'",
        r"dies depth=0.*status 3",
    ):
        assert re.search(said, err), said
    assert list(table("summary").method) == ["nuts", "meanfield", "mine.ensemble"]
    assert "KeyError" in Page(Path("outputs/meanfield_cost/v001/report.html")).text

    words = *words[:-1], "method=[meanfield,mine.py:ensemble]"
    Path("mine.py").write_text(MINE.replace("range(20)", "range(30)"))
    command(*words)
    assert manifest_of(Path("outputs/meanfield_cost/v002"))["units"]["computed"] == 1
    assert table("summary", "v002").draws.max() == 30
    command("report", "outputs/meanfield_cost/v001", "outputs/meanfield_cost/v002", "--to", "paper")
    settings = pd.read_csv("paper/meanfield_cost_verdicts.csv").setting.unique()
    assert list(settings) == [f"mine.py:ensemble=version {n}" for n in (1, 2)]


def test_probabilities_in_the_place_of_logits_get_no_verdict_but_a_constant_logit_does(command):
    Path("p.py").write_text(
        "import torch\n"
        "shares = lambda task, seed: lambda x: (x[:, :1] + torch.randn(300, 1, 1)).sigmoid()\n"
        "constant = lambda task, seed: lambda x: torch.full((300, len(x), 1), 0.3)\n"
    )
    out, _ = command("experiment=meanfield_cost", "depth=0", "chains=2", "method=[p.py:shares,p.py:constant]")
    verdicts = table("verdicts").groupby("method").verdict.agg(set)
    assert (
        verdicts.to_dict() == {"shares": {"undecided"}, "constant": {"differs"}} and "must be logits" in out
    )


def test_code_runs_only_where_the_command_names_it(command):
    network, marker = "network=my nets/net.py:Net", Path("imported")
    _, err = command(*RUN, "budget=smoke", "method=[laplace,mine.py:ensemble]", network)
    assert re.search(r"\bNet\b.*\b11 weights.*compiled", err)
    run = Path("outputs/meanfield_cost/v001")
    assert "net.py:Net" in manifest_of(run)["variants"][0]["data_checksums"]
    assert not any("depth" in sentence for sentence in table("conclusion").sentence)
    marker.unlink()
    # Another text, so that this process would have to run it anew.
    Path("my nets/net.py").write_text(NET + "# a comment\n")

    model = run / "models/laplace_depth1.npz"
    command("report", run)
    assert "network=FILE.py:Net" in command("predict", model, "t.csv", status=2)[1]
    with pytest.raises(ValueError, match="Name it again"):
        bnnexp.load_model(model)
    added = []
    for _ in range(2):
        _, err = command("--config", run / "config.yaml", *added, status=2)
        added += shlex.split(err.rpartition(" add ")[2])
    Path("keys.yaml").write_text("network: my nets/net.py:Net")
    for words in ("predict", model, "t.csv"), ("fit", "data.path=t.csv", "--to", "m.npz"):
        assert "is code" in command(*words, "--config", "keys.yaml", status=2)[1]
    Path("keys.yaml").write_text("network: ${oc.decode:'\"my nets/net.p${oc.select:no,y}:Net\"'}")
    assert "is code" in command(*RUN, "--config", "keys.yaml", status=2)[1]
    assert not marker.exists() and b"net.py" not in model.read_bytes().replace(b"\0", b"")

    assert added == ["method=[laplace,mine.py:ensemble]", network]
    command("predict", model, "t.csv", network, "--to", "p.csv")
    assert marker.exists()
    expected = table("predictions").query("method == 'laplace'").set_index("row")["mean"]
    np.testing.assert_allclose(
        pd.read_csv("p.csv").set_index("row")["mean"][expected.index], expected, rtol=1e-4
    )
    Path("my nets/net.py").write_text(NET.replace("Tanh", "ReLU"))
    assert "give other outputs" in command("predict", model, "t.csv", network, status=2)[1]


def test_runs_are_compared_under_the_keys_in_which_they_differ(command, monkeypatch):
    Path("private").mkdir()
    shutil.copy("t.csv", other := "private/50%_$a&b.csv")
    for keys in (), (f"data.path={other}", "prior=unit"), ():
        command(*RUN, "budget=smoke", "method=laplace", *keys)
    runs = sorted(Path("outputs/meanfield_cost").glob("v*"))
    assert "add --to" in command("report", *runs, status=2)[1]
    with monkeypatch.context() as patch:
        patch.setattr(Figure, "savefig", SAVEFIG)
        command("report", *runs, "--to", "paper")
    assert Path("paper/meanfield_cost_overview.pdf").read_bytes().startswith(b"%PDF")
    verdicts = pd.read_csv("paper/meanfield_cost_verdicts.csv")
    assert list(verdicts.method) == ["nuts", "laplace"] * 3
    assert list(verdicts.setting[::2]) == [
        "data.path=t.csv, prior=fan_in, run=v001",
        "data.path=50%_$a&b.csv, prior=unit",
        "data.path=t.csv, prior=fan_in, run=v003",
    ]
    assert verdicts.spread_distance[3] == pytest.approx(table("summary", "v002").spread_distance[1])
    assert r"50\%\_\$a\&b.csv" in Path("paper/meanfield_cost_verdicts.tex").read_text()
    assert not any("private" in path.name for path in Path("paper").iterdir())

    Path("thesis.tex").write_text("mine")
    Path("paper/meanfield_cost_overview.pdf").unlink()
    Path("paper/meanfield_cost_overview.pdf").symlink_to("../thesis.tex")
    assert "kept" in command("report", runs[0], "--to", "paper", status=2)[1]
    assert Path("thesis.tex").read_text() == "mine"
    command("experiment=toy")
    assert "one experiment" in command("report", runs[0], "outputs/toy/v001", "--to", "p", status=2)[1]
