import os
import pty
import re
import shutil
import termios

import pandas as pd
import pytest
from shell import Page, manifest_of, tables_of

from bnnexp.commands.drawing import SMOKE

HOSTILE = "=cmd|'/c <script>x</script> $\\frac{1$ ${oc.env:HOME} ${ Données (1), ~"


def test_tables_do_not_depend_on_workers_cache_or_how_a_sweep_is_split(shell, command):
    shell.run("experiment=toy", "size=[1,2,3]", "workers=1", "cache=false")
    assert list((shell.out / ".cache").iterdir()) == []
    command("experiment=toy", "size=3,1,2", "-m", "workers=2", "cache=false")
    shell.run("experiment=toy", "size=range(1,4)", "--multirun", "hydra/launcher=joblib", "workers=2")
    home = shell.out / "toy"
    assert sorted(path.name for path in home.iterdir()) == ["latest", "v001", "v002", "v003"]
    assert tables_of(home / "v001") == tables_of(home / "v002") == tables_of(home / "v003")
    assert len(shell.draws()) == 3 * 9
    assert {mark.read_text() for mark in shell.draws()} == {"1"}
    assert (home / "latest").readlink().name == "v003"


def test_a_longer_list_computes_only_the_new_units(shell, command):
    command("experiment=toy", "size=[1,2]")
    latest = shell.out / "toy/latest"
    latest.unlink()
    shutil.copytree(shell.out / "toy/v001", latest)  # as scp would leave it
    out, _ = command("experiment=toy")
    assert manifest_of(latest)["units"] == {"total": 18, "computed": 6}
    assert re.search(r"\b12\b.*\b18\b.*cache", out)
    assert len(shell.draws()) == 9 and latest.readlink().name == "v002"


def test_a_swept_key_is_a_column_with_its_own_figures_claims_and_files(shell, command):
    command("experiment=toy", "shift=-10,10", "budget=quick,paper", "--multirun")
    run = shell.out / "toy/v001"
    means = pd.read_csv(run / "tables/means.csv")
    assert means.groupby(["budget", "shift"]).size().to_dict() == {
        ("paper", -10): 15, ("paper", 10): 15, ("quick", -10): 9, ("quick", 10): 9,
    }  # fmt: skip
    claims = pd.read_csv(run / "claims.csv")
    assert list(claims)[:7] == ["id", "statement", "value", "low", "high", "rule", "verdict"]
    assert set(zip(claims["shift"], claims["verdict"], strict=True)) == {
        (-10, "contradicted"),
        (10, "supported"),
    }
    assert len(list(run.glob("figures/*.png"))) == len(list(run.glob("figures/*.pdf"))) == 4
    assert len(list(run.glob("extras/*.txt"))) == 4

    command("--config", run / "config.yaml")
    assert tables_of(shell.out / "toy/v002") == tables_of(run)


def test_the_users_text_stays_text_and_the_report_survives_a_move(shell, command):
    out, _ = shell.run("experiment=toy", f"data.label={HOSTILE}", "--out", "ré sultats=(1)")
    assert HOSTILE in out
    moved = shutil.move(shell.folder / "ré sultats=(1)", shell.folder / "moved")
    run = moved / "toy/latest"
    assert set(pd.read_csv(run / "tables/means.csv")["label"]) == {f"'{HOSTILE}"}
    page = Page(run / "report.html")
    assert HOSTILE in page.text and "script" not in page.tags
    assert page.text.index("means labelled") < page.text.index("Labelled") < page.text.index("supported")
    assert {"toy_means.png", "toy_means.pdf", "means.csv", "shift.txt"} <= {p.name for p in page.targets()}
    assert moved / "toy/v001/report.html" in Page(moved / "index.html").targets()

    command("--config", run / "config.yaml")
    assert tables_of(shell.out / "toy/v001") == tables_of(run)


def test_report_redraws_what_derives_from_the_tables_and_nothing_else(shell, command):
    command("experiment=toy", "seed=[0,1]")
    run = shutil.move(shell.out / "toy/v001", shell.folder / "elsewhere")
    shutil.rmtree(shell.out)
    for mark in shell.draws():
        mark.unlink()
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    kept = {path: path.stat().st_mtime_ns for path in (run / "manifest.json", run / "tables/means.csv")}
    shutil.rmtree(run / "figures")
    for name in ("claims.csv", "report.html", "report.json"):
        (run / name).unlink()
    command("report", run)
    assert {path: path.read_bytes() for path in run.rglob("*") if path.is_file()} == before
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    assert not shell.draws()

    (run / "tables/means.csv").write_text("size,repeat\n1,0\n")
    assert "means.csv" in command("report", run, status=2)[1]


def test_smoke_gives_no_verdict(shell, command):
    command("experiment=toy", "budget=smoke", "repeats=5")
    claims = pd.read_csv(shell.out / "toy/v001/claims.csv")
    assert claims["low"][0] > 0 and claims["verdict"][0] == "inconclusive" and "smoke" in claims["reason"][0]


def test_without_its_data_a_run_draws_the_rest_and_fails(shell, command):
    _, err = command("experiment=toy", "data=absent", status=1)
    run = shell.out / "toy/v001"
    assert "the data is absent; get it" in err and "the data is absent" in Page(run / "report.html").text
    assert (run / "figures/toy_means.pdf").exists()
    assert manifest_of(run)["status"] == "failed" and not (shell.out / "toy/latest").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["size=1,2,30", "-m"], "size=30"),
        (["data=plain,huge", "-m"], "GB of memory"),
        (["--out", "gate/file/below"], "not a folder"),
    ],
)
def test_a_mistake_in_any_job_stops_all_before_work_starts(shell, command, arguments, cause):
    (shell.gate / "file").touch()
    _, err = command("experiment=toy", *arguments, status=2)
    assert cause in err and len(err.splitlines()) <= 2
    assert not shell.out.exists() and not shell.draws()


def test_cuda_is_refused_where_there_is_none(shell, command, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert "device=cpu" in command("experiment=toy", "device=cuda", status=2)[1]
    assert not shell.out.exists()


def test_a_terminal_gets_a_bar_with_the_time_left(shell):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    process = shell.start("experiment=toy", "size=1", stderr=theirs)
    process.communicate(timeout=120)
    shown = os.read(ours, 1 << 16).decode(errors="replace")
    os.close(ours), os.close(theirs)
    assert process.returncode == 0 and "\r" in shown and "%|" in shown and " left" in shown


def test_a_smoke_run_pushes_no_real_one_off_the_index_and_all_are_linked(command, shell):
    for keys in (["data.label=older"], ["data.label=newer"], ["data.label=smoke", "budget=smoke"]):
        command("experiment=toy", "size=1", *keys)
    index = Page(shell.out / "index.html")
    assert "means labelled newer" in index.text and SMOKE not in index.text
    assert index.targets() == {shell.out / f"toy/v00{number}/report.html" for number in (1, 2, 3)}
