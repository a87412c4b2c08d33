"""Every experiment at smoke, through the installed command."""

import json
import re
import shlex
import shutil
import warnings
from pathlib import Path

import pandas as pd
import pytest
from shell import Page, manifest_of, tables_of

ROOT = Path(__file__).parents[1]
PAPER_FIGURES = {f"depth_fig{n:02d}" for n in range(1, 11)} | {f"warping_fig{n:02d}" for n in range(1, 8)}


def test_all_draws_the_17_figures_and_does_not_depend_on_workers(shell, command, monkeypatch):
    shell.environment["XDG_CACHE_HOME"] = str(shell.folder / "no data here")
    shell.run("experiment=all", "budget=smoke", "workers=2")
    moved = shutil.move(shell.out, shell.folder / "moved")
    runs = sorted(moved.glob("*/v001"))
    assert len(runs) == 7

    pictures = [path for run in runs for path in run.glob("figures/*.png")]
    assert {
        "_".join(path.stem.split("_")[:2])[: len(stem)] for path in pictures for stem in PAPER_FIGURES
    } >= PAPER_FIGURES
    documented = (ROOT / "docs/experiments.md").read_text()
    assert [path.stem for path in pictures if "_fig" in path.stem and path.stem not in documented] == []

    index = Page(moved / "index.html").targets()
    for run in runs:
        linked = Page(run / "report.html").targets()
        assert run / "report.html" in index
        assert linked >= {*run.glob("figures/*"), *run.glob("tables/*"), *run.glob("priors/*")}
        [section] = json.loads((run / "report.json").read_text())
        figures = filter(None, [*section["figures"], section.get("overview", {}).get("figure")])
        assert {name for figure in figures for name in figure["tables"]} <= set(manifest_of(run)["tables"])
        assert all(
            path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in run.glob("figures/*.png")
        )
        claims = pd.read_csv(run / "claims.csv")
        assert set(claims["verdict"]) == {"inconclusive"}
        assert claims["note"][claims["source"] == "paper"].str.contains("section|appendix", case=False).all()
        assert manifest_of(run)["status"] == "complete"

    for run in runs:
        monkeypatch.setattr(f"bnnexp.experiments.{run.parent.name}.figures.draw", lambda *_: [])
    command("experiment=all", "budget=smoke", "workers=1", "cache=false")
    for run in runs:
        assert tables_of(run) == tables_of(shell.out / run.relative_to(moved)), run


def run_page(name, command):
    """Its commands, each experiment at smoke. Returns its Python, which the tutorial saves as mine.py."""
    page = (ROOT / name).read_text()
    [python] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    Path("mine.py").write_text(python)
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "python":
            exec(words[1], {})
        elif program == "bnnexp":
            command(
                *words,
                *["problem=gap"] * ("experiment=benchmark" in words),
                *["protocol=paper", "slope=0"] * ("experiment=hmc_kl" in words),
                *{"experiment": ["budget=smoke"], "fit": ["gradients=12000"]}.get(words[0].split("=")[0], []),
            )
    return python


def test_the_readmes_commands(shell, command, unrendered):
    pd.DataFrame([(n % 7, n * 13 % 17, n * 37 % 11 + 0.5) for n in range(80)], columns=list("aby")).to_csv(
        "table.csv", index=False
    )
    Path("examples").symlink_to(ROOT / "examples")
    python, names = run_page("README.md", command), {}
    with warnings.catch_warnings(action="ignore"):
        exec(python, names)
    assert list(names["mean"]) == pytest.approx(list(pd.read_csv("predictions.csv")["mean"]))
    assert "dropout" in Path("paper/benchmark_table.tex").read_text()
    assert len(list((shell.out / "hmc_kl/v001").glob("figures/depth_fig06*.png"))) == 1


def test_the_tutorial(command, unrendered):
    run_page("docs/tutorial.md", command)
    assert "noisy\\_adam" in Path("paper/benchmark_table.tex").read_text()
    assert Path("paper/benchmark_cost.pdf").exists()
    assert Path("outputs/benchmark/latest/figures/benchmark_sweep.pdf").exists()
    summary = pd.read_csv("outputs/meanfield_cost/latest/tables/summary.csv").set_index("method")
    assert summary.prediction_distance["noisy_adam"] < 0.5 and len(pd.read_csv("predictions.csv")) == 442
