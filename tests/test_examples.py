"""The programs of examples/. `exact_linear.py` is run where the commands are tested."""

import re
import runpy
from pathlib import Path

import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:This model is not to be trusted")]


def printed(name, capsys, **smaller):
    runpy.run_path(str(EXAMPLES / name))["main"](**smaller)
    return list(map(float, re.findall(r"\d\.\d+", capsys.readouterr().out)))


def test_dropout_and_swag_learn_the_moons_on_a_residual_network(shell, command, unrendered):
    methods = f"method=[prior,{EXAMPLES / 'dropout.py'}:dropout,{EXAMPLES / 'swag.py'}:swag]"
    network = f"network={EXAMPLES / 'residual.py'}:Residual"
    command("experiment=meanfield_cost", "budget=smoke", "reference=none", network, methods)
    tables = shell.out / "meanfield_cost/latest/tables"
    summary = pd.read_csv(tables / "summary.csv").set_index("method")
    assert (summary.test_nll[["dropout", "swag"]] < 0.6 * summary.test_nll["prior"]).all()
    spread = pd.read_csv(tables / "predictions.csv").groupby("method").epistemic_sd.mean()
    assert (spread[["dropout", "swag"]] > 3e-4).all()


def test_the_convolutional_network_reads_digits_and_is_less_sure_where_it_errs(capsys):
    accuracy, right, wrong = printed(
        "digits.py", capsys, rows=300, method="laplace", prior_scale=3, restarts=1, steps=450
    )
    assert accuracy > 0.85 and wrong > right


def test_thompson_sampling_beats_random_points(capsys):
    *_, last, random = printed("thompson.py", capsys, rounds=4)
    assert last < random / 5
