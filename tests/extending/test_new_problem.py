"""A problem is one module. This file is that module, and no file of the package names it."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from shell import Page

from bnnexp.problems import builtin
from bnnexp.problems.generated import dataset, generated
from bnnexp.problems.problem import Split


def draw(rng):
    """A line on (-1, 1). Away from the data is its continuation."""
    train, test = ((x, rng.normal(x[:, 0], 0.3)) for x in rng.uniform(-1, 1, (2, 30, 1)))
    return Split(dataset(train, test), np.linspace(2, 4, 20)[:, None], np.linspace(-1, 4, 50)[:, None])


PROBLEM = generated("short_line", draw, noise=0.3)


@pytest.fixture
def added(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("problems")
    shutil.copy(__file__, folder / "short_line.py")
    monkeypatch.setattr(builtin, "__path__", [*builtin.__path__, str(folder)])
    yield
    sys.modules.pop(f"{builtin.__name__}.short_line", None)


def test_function_space_runs_and_draws_it(added, command, shell):
    sizes = "width=3", "repeats=1", "linear_repeats=1", "steps=900", "gradients=100000", "depth=[1,2]"
    command(
        "experiment=function_space",
        "series=short_line_tanh_one_width",
        "method=meanfield",
        *sizes,
        "workers=1",
    )
    run = shell.out / "function_space/latest"
    rows = pd.read_csv(run / "tables/distances.csv").query("problem == 'short_line' and region == 'data'")
    distances = rows.pivot(index="depth", columns="method", values="prediction_distance")
    assert list(distances.index) == [1, 2] and (distances.meanfield < distances.prior / 2).all()
    exact = pd.read_csv(run / "tables/bands.csv").query("method == 'nuts' and x < 0.8 and x > -0.8")
    assert np.abs(exact["mean"] - exact.x).max() < 0.3
    assert len(list(run.glob("figures/*.png"))) == 4 and "short_line (tanh)" in Page(run / "report.html").text
