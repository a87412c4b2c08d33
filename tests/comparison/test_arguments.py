"""Keywords and labels for the user's methods."""

import pandas as pd
import pytest

from bnnexp.cli.overrides import split
from bnnexp.cli.requests import Arguments, requests
from bnnexp.errors import UserError

CODE = """
import torch

def constant(task, seed, logit, sizes=(), draws=3):
    return lambda x: torch.full((draws, len(x), 1), float(logit + sum(sizes)))
"""
OWN = "method=[prior,mine.py:constant]"


@pytest.fixture
def mine(shell, monkeypatch):
    (shell.folder / "mine.py").write_text(CODE)
    monkeypatch.chdir(shell.folder)


def test_each_value_is_a_method_of_one_report_and_the_config_repeats_it(command, shell, mine, unrendered):
    keys = (
        "args.constant.logit=0,2",
        "args.constant.sizes=[[1,-2]]",
        "labels.constant=Flat $x$",
        "label=Trial 1",
    )
    command(
        "experiment=meanfield_cost", "budget=smoke", "depth=0", "reference=none", OWN, *keys, "--multirun"
    )
    command("--config", shell.out / "meanfield_cost/v001/config.yaml", OWN)
    for run in "v001", "v002":
        table = pd.read_csv(shell.out / f"meanfield_cost/{run}/tables/predictions.csv").query(
            "method != 'prior'"
        )
        assert table.groupby("method").p_upper.mean().to_dict() == pytest.approx(
            {"Flat $x$ (logit=0)": 0.26894, "Flat $x$ (logit=2)": 0.73106}, abs=1e-5
        )
    command("report", shell.out / "meanfield_cost/v001", "--to", "paper")
    assert set(pd.read_csv("paper/meanfield_cost_verdicts.csv").setting) == {"Trial 1"}


@pytest.mark.parametrize("experiment", ["meanfield_cost", "function_space", "image_depth"])
def test_a_launchers_jobs_compute_the_units_of_the_whole_sweep(mine, experiment):
    words = (
        f"experiment={experiment}",
        "budget=smoke",
        "args.constant.logit=0,2",
        "args.constant.sizes=[[1,2]]",
    )
    fewer = ["series=gap_relu_one_width"] * (experiment == "function_space")
    [request] = requests(Arguments(split([*words, OWN, "depth=1", *fewer]), multirun=True))

    def own_units(configs):
        return {
            unit.key for own in configs for unit in request.experiment.compute.plan(own).units if unit.afresh
        }

    assert own_units(request.jobs) == own_units([request.variants[0].config]) != set()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ((), "missing.*'logit'"),
        (
            ("args.constant.logit=1", "args.constant.drwas=1"),
            r"constant\(task, seed, logit, sizes, draws\).*'drwas'",
        ),
        (("args.constant.logit=1", "args.constant.seed=1"), "multiple.*'seed'"),
        (("args.konstant.logit=1",), "yours are constant"),
        (("args.logit=1",), "args.METHOD.KEYWORD"),
        (("args=1",), "key below"),
        (("labels.constant=prior",), "two methods.*prior"),
        (("args.constant.logit=range(101)",), "over 100 combinations"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(mine, keys, cause):
    with pytest.raises(UserError, match=cause):
        [request] = requests(Arguments(split(["experiment=meanfield_cost", "depth=0", OWN, *keys]), True))
        request.experiment.compute.plan(request.variants[0].config)
