"""The published results, and the pages that show them."""

import io
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from shell import Page

from bnnexp.cli.main import main
from bnnexp.commands.reference import _in_palette, make_reference
from bnnexp.errors import UserError

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "outputs/reference"
FACTS = ["id", "value", "low", "high", "verdict", "source"]


@pytest.mark.parametrize(
    ("heading", "verdict"),
    [
        ("Agrees with the paper", "supported"),
        ("Goes against it", "contradicted"),
        ("Unsettled", "inconclusive"),
    ],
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
        pd.testing.assert_frame_equal(redrawn[FACTS], published[FACTS])
        assert set(published.budget) == {"paper"}
    make_reference(tmp_path)
    assert Page(tmp_path / "reference/index.html").links == Page(REFERENCE / "index.html").links


def test_a_figure_in_a_palette_keeps_its_size_and_its_colours():
    picture, png = Image.new("RGB", (30, 20), "red"), io.BytesIO()
    picture.save(png, "png")
    found = Image.open(io.BytesIO(_in_palette(png.getvalue())))
    assert found.mode == "P" and found.convert("RGB").tobytes() == picture.tobytes()


def test_the_index_has_the_map_then_17_thumbnails_then_the_findings_and_then_the_figures():
    page = (REFERENCE / "index.html").read_text()
    shown = re.findall(r'<figure id="(\w+_fig\d\d)', page)
    assert shown == [f"depth_fig{n:02d}" for n in range(1, 11)] + [f"warping_fig{n:02d}" for n in range(1, 8)]
    assert re.findall(r'<li><a href="#(\w+_fig\d\d)[^>]*><img', page) == shown
    marks = "function_space_headline.png", 'class="thumbnails"', 'class="answers"', "<figure"
    assert sorted(marks, key=page.index) == list(marks)
    folded = re.sub(r"</summary>.*?</details>", "", page.partition("<body>")[2], flags=re.DOTALL)
    assert 500 < len(re.sub(r"<[^>]*>", " ", folded).split()) <= 1500


def test_every_published_figure_fits_a_page_and_each_of_the_papers_says_what_the_paper_found():
    for report in REFERENCE.glob("*/report.json"):
        for figure in json.loads(report.read_text())[0]["figures"]:
            assert figure["inches"] == 5.5 and figure["see"], figure["name"]
            assert figure["paper"] or "_fig" not in figure["name"]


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
