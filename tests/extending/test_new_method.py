"""A method is one module: tests/toy/methods/linear.py, which no other file names."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import run

from bnnexp.experiments.meanfield_cost import claims, compute, figures
from bnnexp.inference import methods
from bnnexp.runner import source

TOY = Path(__file__).parents[1] / "toy/methods/linear.py"


@pytest.fixture
def config(configure, monkeypatch, tmp_path):
    (tmp_path / TOY.name).write_text(TOY.read_text())
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(tmp_path)])
    x = np.random.default_rng(0).normal(size=(200, 3))
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x @ [1, -1, 0.5]}).to_csv(tmp_path / "t.csv", index=False)
    keys = (
        "depth=0",
        "noise=0.5",
        "prior=unit",
        "chains=2",
        "restarts=1",
        "steps=3000",
        "method=[linear,meanfield]",
    )
    yield configure("meanfield_cost", f"data.path={tmp_path / 't.csv'}", *keys)
    sys.modules.pop("bnnexp.inference.methods.linear", None)


def test_a_new_module_reaches_the_tables_verdicts_and_figures(config):
    tables = run(config)
    for name in ("summary", "predictions", "calibration", "surface"):
        assert list(tables[name].method.unique()) == ["nuts", "meanfield", "linear"]
    own = tables["summary"].set_index("method").loc["linear"]
    assert own.converged and own.condition > 1 and np.isnan(own.elbo)
    assert tables["verdicts"].query("method == 'linear'").verdict.tolist() == ["agrees"] * 3
    assert claims.findings(config, tables)[0].startswith("Mean-field")
    drawn = list(figures.draw(config, tables))
    assert len(drawn) == 5
    # The second is of cost, which this method does not count.
    for captioned in drawn[:1] + drawn[2:]:
        texts = [text.get_text() for legend in captioned.figure.legends for text in legend.texts]
        assert "linear" in texts or "linear\ndepth 0" in [axes.get_title() for axes in captioned.figure.axes]


def test_changing_its_code_recomputes_it_and_no_other_method(config, tmp_path):
    before = [unit.key for unit in compute.plan(config).units]
    (tmp_path / TOY.name).write_text(TOY.read_text().replace("4000", "5000"))
    source._read.cache_clear()
    source.source_digest.cache_clear()
    after = [unit.key for unit in compute.plan(config).units]
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, True, False]
