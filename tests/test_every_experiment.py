"""Every experiment at smoke, through the installed command."""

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
        assert "not in this folder" not in Page(run / "report.html").text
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


def test_the_readmes_commands(shell, command, unrendered):
    """Each at smoke. A table that they name is stood in for by a small one of the same form."""
    rows = [f"{n % 7},{n * 37 % 11}.5;{n * 13 % 17};{n % 5 + 3}".replace(",", "") for n in range(80)]
    (shell.folder / "winequality-red.csv").write_text("\n".join(['"acidity";"alcohol";"quality"', *rows]))
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    lines = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]
    lines = [words[1:] for words in lines if words[:1] == ["bnnexp"]]
    assert len(lines) >= 5
    for words in lines:
        runs = any(word.startswith("experiment=") for word in words) and "--help" not in words
        command(*words, *["budget=smoke"] * runs, *["gradients=12000"] * (words[:1] == ["fit"]))
    assert len(pd.read_csv(shell.folder / "predictions.csv")) == 80
    [python], names = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL), {}
    with warnings.catch_warnings(action="ignore"):
        exec(python, names)
    assert list(names["mean"]) == pytest.approx(
        list(pd.read_csv(shell.folder / "predictions.csv")["mean"][:5])
    )

    command("experiment=hmc_kl", "depth=[1,2,3]", "budget=smoke", "cache=false")
    swept, listed = shell.out / "hmc_kl/v001", shell.out / "hmc_kl/v002"
    assert "depth=1,2,3 " in manifest_of(swept)["command"] and tables_of(swept) == tables_of(listed)
    assert len(list(swept.glob("figures/depth_fig06*.png"))) == 1
