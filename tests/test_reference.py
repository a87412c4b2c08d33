"""The published results, and the pages that show them."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from shell import Page

from bnnexp.cli.main import main
from bnnexp.commands.reference import make_reference
from bnnexp.errors import UserError

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "outputs/reference"


@pytest.mark.parametrize(
    ("heading", "verdict"),
    [("Holds", "supported"), ("Does not hold", "contradicted"), ("Unsettled", "inconclusive")],
)
def test_each_finding_in_the_readme_stands_under_the_verdict_of_its_published_claims(heading, verdict):
    lists = re.findall(rf"\*\*{heading}\.\*\*\n\n(.*?)\n\n", (ROOT / "README.md").read_text(), re.DOTALL)
    assert len(lists) == 2
    for finding in (item for own in lists for item in own.split("\n- ")):
        [(experiment, names)] = re.findall(r"<!-- (\w+): (.*) -->", finding)
        verdicts = pd.read_csv(REFERENCE / experiment / "claims.csv").set_index("id").verdict
        assert set(verdicts[names.split()]) == {verdict}, finding


@pytest.mark.slow
def test_every_published_run_redraws_to_its_claims(tmp_path, unrendered, monkeypatch):
    monkeypatch.setattr("bnnexp.commands.reference._in_palette", bytes)  # unrendered figures are empty files
    copy_as_latest(tmp_path)
    for run in tmp_path.glob("*/latest"):
        assert main(["report", str(run)]) == 0
        redrawn, published = (
            pd.read_csv(folder / "claims.csv") for folder in (run, REFERENCE / run.parent.name)
        )
        pd.testing.assert_frame_equal(redrawn, published)
        assert set(published.budget) == {"paper"}
    make_reference(tmp_path)
    assert Page(tmp_path / "reference/index.html").text == Page(REFERENCE / "index.html").text


def test_the_index_opens_on_a_figure_and_has_the_findings_and_then_the_17_figures_in_order():
    page = (REFERENCE / "index.html").read_text()
    shown = re.findall(r'<figure id="(\w+_fig\d\d)', page)
    assert shown == [f"depth_fig{n:02d}" for n in range(1, 11)] + [f"warping_fig{n:02d}" for n in range(1, 8)]
    assert page.count("The paper says.") == page.count("We get.") == 17
    assert page.index("function_space_headline.png") < page.index('class="answers"') < page.index("<figure")
    folded = re.sub(r"</summary>.*?</details>", "", page.partition("<body>")[2], flags=re.DOTALL)
    assert 500 < len(re.sub(r"<[^>]*>", " ", folded).split()) <= 1500


def test_the_reference_is_small_and_its_links_work():
    assert sum(path.stat().st_size for path in REFERENCE.rglob("*") if path.is_file()) < 15e6
    reports = {path for path in Page(REFERENCE / "index.html").targets() if path.name == "report.html"}
    assert len(reports) == 8
    for report in reports:
        assert Page(report).targets() >= set(report.parent.glob("figures/*"))


def copy_as_latest(out):
    for run in REFERENCE.glob("*/manifest.json"):
        shutil.copytree(run.parent, out / run.parent.name / "latest")
    return out / "hmc_kl/latest/manifest.json"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("budget=paper", "budget=paper repeats=1", "paper run"),
        ('"notes": [', '"notes": ["Read /home/me/a"], "more": [', "local path"),
    ],
)
def test_make_reference_refuses_and_changes_nothing(tmp_path, old, new, cause):
    manifest = copy_as_latest(tmp_path)
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(UserError, match=cause):
        make_reference(tmp_path)
    assert not (tmp_path / "reference").exists()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda p: p.name
)
def test_every_link_in_the_manual_leads_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in {
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            }, link
