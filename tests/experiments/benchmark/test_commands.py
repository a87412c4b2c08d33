"""The benchmark as it is used: from the command line, and from Python."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from shell import Page, manifest_of

import bnnexp
from bnnexp.errors import UserError
from bnnexp.experiments.benchmark import stored
from bnnexp.experiments.benchmark.compute import plan
from bnnexp.experiments.benchmark.suites import PRECISE_CHAINS
from bnnexp.inference.distances import Floor
from bnnexp.problems.builtin import diabetes

EXACT = f"{Path(__file__).parents[3] / 'examples/exact_linear.py'}:exact"
RUN = Path("outputs/benchmark/latest")


def table(name):
    return pd.read_csv(RUN / name)


def test_a_sweep_gives_one_report_in_which_a_third_of_the_spread_ranks_below_the_exact_method(
    command, unrendered
):
    words = "problem=diabetes", f"method={EXACT}", "args.exact.spread=0.333,1", "labels.exact=<$β_1$|*>"
    out, _ = command("experiment=benchmark", *words, "--multirun")
    exact, narrow = (f"<$β_1$|*> (spread={spread})" for spread in (1, 0.333))
    results = table("tables/results.csv")
    assert not table("tables/timing.csv").unit.str.contains("chain|meanfield").any()
    assert results.cpu_seconds.notna().equals(results.method.isin([exact, narrow]))
    assert json.loads(results.query("method == @narrow").arguments.iloc[0]) == {"spread": 0.333}
    means = table("figures/benchmark_table.csv").set_index("method")
    assert means.spread_distance[exact] < 0.03 and means.spread_distance[narrow] == pytest.approx(
        2 / 3, abs=0.02
    )
    assert means.spread_distance_se[narrow] == pytest.approx(
        results.query("method == @narrow").spread_distance.sem()
    )
    assert not means.spread_distance_best[narrow]
    ranks = [line for line in out.splitlines() if line.lstrip().startswith("|")]
    assert "the prior" in ranks[-1] and out.rindex("(spread=1)") < out.rindex("(spread=0.333)")
    assert {path.stem for path in RUN.glob("figures/*.pdf")} == {"benchmark_cost", "benchmark_sweep"}
    assert r"\textless{}\$$\beta$\_1" in (RUN / "figures/benchmark_table.tex").read_text()
    assert r"| \<\$β\_1\$\|\*\> (spread=1) |" in (RUN / "figures/benchmark_table.md").read_text()
    assert exact in Page(RUN / "report.html").text
    for _ in range(2):  # the second replaces the files of the first
        command("report", RUN, "--to", "paper")
    assert Path("paper/benchmark_table.md").read_text() == (RUN / "figures/benchmark_table.md").read_text()


def test_fresh_chains_agree_with_a_stored_reference_and_not_with_one_that_is_too_wide(
    command, unrendered, monkeypatch, configure
):
    words = "problem=diabetes", "splits=1", "reference=recompute"
    command("experiment=benchmark", *words)
    assert table("claims.csv").set_index("id").verdict["reference_diabetes"] == "supported"
    # The file that it wrote is itself a reference.
    shutil.copy(stored.FOLDER / "results.csv", RUN / "references")
    monkeypatch.setattr(stored, "FOLDER", (RUN / "references").resolve())
    [problem] = plan(configure("benchmark", *words)).inputs
    reference = problem.cells[0].given["nuts"]
    wide = {name: replace(own, spread=1.15 * own.spread) for name, own in reference.predictions.items()}
    tampered = stored.packed("diabetes", 1, [(problem.identities[0], replace(reference, predictions=wide))])
    (stored.FOLDER / "diabetes.npz").write_bytes(tampered)
    command("experiment=benchmark", *words)
    assert table("claims.csv").set_index("id").verdict["reference_diabetes"] == "contradicted"


def test_own_tables_and_folders_stand_beside_a_named_problem_and_their_references_are_cached(
    command, unrendered
):
    rows = np.random.default_rng(0).normal(size=(40, 3))
    Path("kin8nm/data").mkdir(parents=True)
    np.savetxt("kin8nm/data/data.txt", rows)
    np.savetxt("kin8nm/data/index_test_0.txt", range(12))
    pd.DataFrame(rows, columns=list("aby")).to_csv("gap.csv", index=False)
    words = "experiment=benchmark", "budget=smoke", "problem=[gap,gap.csv,kin8nm/data]", "depth=0"
    command(*words)
    references = table("tables/references.csv").set_index("problem")
    assert references.stored.to_dict() == {"gap": True, "gap (yours)": False, "kin8nm": False}
    assert list(references.rows) == [40, 30, 28] and list(references.parameters) == [97, 4, 4]
    results = table("tables/results.csv")
    assert set(results.query("published").problem) == {"gap"} and (results.method == "prior").sum() == 3
    command(*words, "seed=1")
    assert manifest_of(RUN)["units"]["computed"] == 4  # the prior and its assessment, on each


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["width=10"], "width is for"),
        (["suite=uci", "steps=500"], "steps is for"),
        (["problem=Concrete"], "Did you mean concrete"),
        ([f"method={EXACT}", "labels.exact=Laplace"], "called Laplace"),
        (["problem=."], "needs data.txt"),
        (["suite=uci", "data.dir=."], "has no folder concrete"),
        (["suite=uci", "data.dir=~nobody_of_this_name"], "~nobody_of_this_name"),
        ([f"method={EXACT}", "args.exact.sprad=1"], "unexpected keyword argument 'sprad'"),
    ],
)
def test_a_mistake_is_named_before_any_work(command, words, cause):
    assert cause in command("experiment=benchmark", *words, status=2)[1]
    assert not Path("outputs/benchmark").exists()


def test_a_users_method_gets_a_problems_own_network(command, unrendered):
    Path("mine.py").write_text(
        "import torch\n"
        "untrained = lambda task, seed: lambda x: torch.stack([task.network()(x) for _ in range(9)])"
    )
    command("experiment=benchmark", "problem=digits", "method=mine.py:untrained")
    scores = table("tables/results.csv").set_index("method").accuracy
    assert scores["untrained"] < 0.3 and scores["nuts"] > 0.8


def test_a_key_of_tables_is_not_ignored_for_arrays_and_a_saved_prior_needs_no_other_key(command, configure):
    np.savez("m.npz", x=np.eye(40, 3), y=np.arange(40.0))
    assert "data.ignore" in command("experiment=benchmark", "problem=m.npz", "data.ignore=1", status=2)[1]
    assert configure("benchmark", "problem=m.csv", "prior=p.npz").prior_scale == 1


def test_one_tables_test_rows_are_not_given_to_another(command):
    for name in "ab":
        np.savetxt(f"{name}.csv", np.random.default_rng(0).normal(size=(40, 3)), delimiter=",")
    np.savetxt("held.txt", range(12))
    _, err = command(
        "experiment=benchmark", "problem=a.csv", "data.path=b.csv", "data.test_rows=held.txt", status=2
    )
    assert re.search(r"data\.test_rows.*one table\D*2", err)


def test_chains_that_stop_above_their_floor_are_not_saved_and_the_run_says_so(
    command, unrendered, monkeypatch
):
    standard = replace(diabetes.STANDARD, floors=(Floor("data", "spread", 1e-4),))
    monkeypatch.setattr(diabetes, "PROBLEM", replace(diabetes.PROBLEM, standard=standard))
    monkeypatch.setitem(PRECISE_CHAINS, "gradients", 30_000)
    out, _ = command("experiment=benchmark", "problem=diabetes", "splits=1", "reference=recompute")
    assert re.search(r"Warning: .*diabetes.*floor", out) and not (RUN / "references").exists()


@pytest.mark.slow
def test_a_function_that_is_in_no_file_gets_its_table(tmp_path):
    draws = 300

    def noise(task, seed, sd):
        return lambda x: sd * torch.randn(draws, len(x), 1)

    with pytest.warns(UserWarning, match="NaN or infinity"):
        found = bnnexp.benchmark(
            noise, args={"sd": np.array([1.0, 0.1, 1e300])}, problem="gap", splits=1, out=tmp_path
        )
    distance = found.set_index("method").prediction_distance
    assert (
        distance["nuts"]
        == 0
        < distance["langevin"]
        < min(distance["noise (sd=0.1)"], distance["noise (sd=1.0)"])
    )
    assert np.isnan(distance["noise (sd=1e+300)"])
    assert (
        "| noise (sd=1e+300) | failed" in (found.attrs["folder"] / "figures/benchmark_table.md").read_text()
    )
    assert (found.attrs["folder"] / "figures/benchmark_sweep.pdf").exists()
    with pytest.raises(UserError, match="no key 'suit'"):
        bnnexp.benchmark(noise, suit="uci", out=tmp_path)
