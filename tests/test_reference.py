"""The published results, and the pages that show them."""

import csv
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from shell import Page

from bnnexp.commands.reference import make_reference
from bnnexp.errors import UserError

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "outputs/reference"


def test_the_readmes_verdicts_are_those_of_the_tracked_claims():
    table = (ROOT / "README.md").read_text().split("<!-- verdicts -->")[1].split("<!-- /verdicts -->")[0]
    shown = [
        [cell.strip(" `*") for cell in line.split(" | ")]
        for line in re.findall(r"^\| (`.*) \|$", table, re.M)
    ]
    claims = [
        (path.parent.name, claim)
        for path in sorted(REFERENCE.glob("*/claims.csv"))
        for claim in csv.DictReader(path.read_text().splitlines())
    ]
    assert len({name for name, _ in claims}) == 6 and {claim["budget"] for _, claim in claims} == {"paper"}
    assert shown == [[name, claim["statement"], claim["verdict"]] for name, claim in claims]


def test_the_reference_is_small_and_its_links_work():
    assert sum(path.stat().st_size for path in REFERENCE.rglob("*") if path.is_file()) < 15e6
    reports = {path for path in Page(REFERENCE / "index.html").targets() if path.name == "report.html"}
    assert len(reports) == 6
    for report in reports:
        assert Page(report).targets() >= set(report.parent.glob("figures/*"))


def copy_as_latest(out):
    for run in REFERENCE.glob("*/manifest.json"):
        shutil.copytree(run.parent, out / run.parent.name / "latest")
    return out / "hmc_kl/latest/manifest.json"


def test_make_reference_gives_the_tracked_readme_and_pages(tmp_path):
    copy_as_latest(tmp_path)
    readme = tmp_path / "README.md"
    readme.write_text((ROOT / "README.md").read_text().replace("contradicted", "supported"))
    make_reference(tmp_path, readme)
    rows = [re.findall(r"^\| `.*", path.read_text(), re.M) for path in (readme, ROOT / "README.md")]
    assert rows[0] == rows[1]
    assert len(Page(tmp_path / "reference/index.html").targets()) > 17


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
        make_reference(tmp_path, tmp_path / "README.md")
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


def test_a_published_run_folder_still_opens_and_gives_its_claims(shell):
    """All keep their ids, and those whose rule is unchanged their numbers and verdicts."""
    run = shutil.copytree(REFERENCE / "in_between", shell.folder / "run")
    (run / "claims.csv").unlink()
    shell.run("report", run)
    published, redrawn = (
        pd.read_csv(folder / "claims.csv", index_col="id") for folder in (REFERENCE / "in_between", run)
    )
    assert set(published.index) <= set(redrawn.index)
    unchanged = ["construction"], ["value", "low", "high", "verdict"]
    pd.testing.assert_frame_equal(redrawn.loc[unchanged], published.loc[unchanged])
