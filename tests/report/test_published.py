"""A quick run beside the published one."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from bnnexp.claims import Rule, exact, unavailable
from bnnexp.cli.overrides import split
from bnnexp.cli.requests import Arguments, requests
from bnnexp.commands.reference import NAMES
from bnnexp.report import published
from bnnexp.report.published import Published, carry, disagreements
from bnnexp.runner.experiment import Experiment

REFERENCE = Path(__file__).parents[2] / "outputs/reference"
ESTIMATES = {"supported": exact(0), "contradicted": exact(2), "inconclusive": unavailable("too few repeats")}


@pytest.mark.parametrize("earlier", ESTIMATES)
@pytest.mark.parametrize("own", ESTIMATES)
def test_a_quick_verdict_is_never_firmer_than_the_published_one_and_never_borrows_it(own, earlier):
    claim = Rule("a", "", "", below=1).judge(ESTIMATES[own])
    shown = Published(verdicts={"a": earlier}).beside(claim)
    assert (shown.verdict, shown.published) == ("inconclusive" if earlier == "inconclusive" else own, earlier)
    assert ("too short" in shown.reason) == (own == "inconclusive" != earlier)
    assert bool(disagreements([shown])) == ({own, earlier} == {"supported", "contradicted"})
    restored = replace(shown, verdict=own, reason=claim.reason, published="")
    assert repr(restored) == repr(claim) == repr(Published().beside(claim))  # a value may be NaN


@pytest.mark.parametrize(
    ("keys", "plain"),
    [
        ([], True),
        (["seed=3", "workers=1", "repeats=5"], True),
        (["repeats=30"], False),
        (["budget=paper"], False),
    ],
)
def test_only_a_quick_run_at_its_defaults_asks_the_published_question(keys, plain):
    [request] = requests(Arguments(split(["experiment=function_space", *keys])))
    assert request.variants[0].plain_quick == plain


def test_the_package_carries_what_the_published_runs_say(tmp_path):
    for name in NAMES:
        carry(Experiment(name), REFERENCE / name, tmp_path)
    carried, made = (
        {path.name: path.read_text() for path in own.iterdir()} for own in (published.FOLDER, tmp_path)
    )
    assert carried == made
    claims = pd.read_csv(REFERENCE / "function_space/claims.csv")
    assert Published.of(Experiment("function_space")).verdicts == dict(
        zip(claims.id, claims.verdict, strict=True)
    )


def test_a_quick_runs_last_lines_and_report_give_the_published_answer_and_verdict(
    command, monkeypatch, tmp_path
):
    found = {"answer": "It is negative.", "verdicts": {"positive": "inconclusive"}}
    (tmp_path / "toy.json").write_text(json.dumps(found))
    monkeypatch.setattr(published, "FOLDER", tmp_path)
    out, _ = command("experiment=toy")
    [claim] = pd.read_csv("outputs/toy/latest/claims.csv").itertuples()
    assert "It is negative." in out and (claim.verdict, claim.published) == ("inconclusive",) * 2
    (tmp_path / "toy.json").write_text(json.dumps(found | {"verdicts": {"positive": "contradicted"}}))
    command("report", "outputs/toy/latest")
    [claim] = pd.read_csv("outputs/toy/latest/claims.csv").itertuples()
    assert (claim.verdict, claim.published) == ("supported", "contradicted")
    assert "<b>contradicted</b>" in Path("outputs/toy/latest/report.html").read_text()
