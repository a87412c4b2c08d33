"""What each release wrote keeps working. An archive here holds that release's own runs, at smoke.

Add an archive for each release, and change none.
"""

import io
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from shell import Page, manifest_of

import bnnexp
from bnnexp.claims import Rule, exact
from bnnexp.migrations.migrated import OLDER_RUN
from bnnexp.migrations.runs import WITHDRAWN, migrated
from bnnexp.report.html import write_index
from bnnexp.runner.experiment import Experiment
from bnnexp.runner.manifest import table_file
from bnnexp.runner.tables import load_run_table

RELEASES = "97f5774", "a7ca769", "a2f23b6"  # oldest first
ARCHIVES = [Path(__file__).with_name(f"{release}.tar.xz") for release in RELEASES]


def run_folders():
    for archive in ARCHIVES:
        with tarfile.open(archive) as tar:
            yield from sorted(
                str(Path(name).parent) for name in tar.getnames() if name.endswith("/manifest.json")
            )


RUNS = list(run_folders())


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    for archive in ARCHIVES:
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
    return folder


# CHANGELOG.md says what takes their place.
HALVES = {"kl_halves", "halves_low", "halves_high", "halves_passed"}
RETIRED = {"kl.csv": HALVES, "gate.csv": HALVES, "chains.csv": {"modes_p_value", "untested_weights"}}
RETIRED_CLAIMS = r"(fits_predict_)?(one_width|controlled)_|corrected_falls_|often_multimodal_"
RETIRED_FIGURES = {"hmc_kl_controlled"}


def figure_names(run):
    sections = json.loads((run / "report.json").read_text())
    return {figure["name"] for section in sections for figure in section["figures"]}


def assert_offers_all_of(old, new):
    """What the manual names: tables and their columns, claims, figures and saved files."""
    for table in [*old.glob("tables/*.csv"), old / "claims.csv"]:
        before, after = (pd.read_csv(path, nrows=0) for path in (table, new / table.relative_to(old)))
        assert set(before) - set(after) <= RETIRED.get(table.name, set()), table.name
    before, after = (pd.read_csv(run / "claims.csv") for run in (old, new))
    assert set(before.id[~before.id.str.match(RETIRED_CLAIMS)]) <= set(after.id)
    for name in figure_names(old) - RETIRED_FIGURES:
        assert (new / "figures" / f"{name}.png").is_file() and (new / "figures" / f"{name}.pdf").is_file()
    assert set(manifest_of(old)["files"]) <= set(manifest_of(new)["files"])


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS)
def test_a_released_run_folder_redraws_and_keeps_its_tables(released, shell, command, unrendered, run):
    copy = shutil.copytree(released / run, shell.folder / "run")
    command("report", copy)
    assert_offers_all_of(released / run, copy)
    for table in (released / run).glob("tables/*.csv"):
        assert (copy / "tables" / table.name).read_bytes() == table.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("run", [run for run in RUNS if run.startswith(RELEASES[-1])])
def test_the_latest_releases_config_runs_and_offers_all_it_did(released, shell, command, unrendered, run):
    command("--config", released / run / "config.yaml")
    assert_offers_all_of(released / run, shell.out / manifest_of(released / run)["experiment"] / "latest")


@pytest.mark.parametrize("release", RELEASES)
def test_released_priors_give_the_same_values(released, release):
    values = pd.read_csv(released / release / "prior_values.csv")
    assert {released / release / file for file in values.file} == set((released / release).rglob("priors/*"))
    for file, rows in values.groupby("file"):
        found = bnnexp.load_prior(released / release / file).functions(rows.x, 1, 0)
        np.testing.assert_allclose(found[0], rows.value, rtol=1e-5, atol=1e-6, err_msg=file)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This model is not to be trusted")
def test_released_models_predict_the_same_values(released, command):
    models = list(released.glob("*/models/*.npz"))
    assert len(models) == 19
    for model in models:
        found = pd.read_csv(io.StringIO(command("predict", model, model.with_name("new.csv"))[0]))
        # The kernel's single precision rounds differently on another processor.
        pd.testing.assert_frame_equal(
            found, pd.read_csv(model.with_suffix(".csv")), rtol=1e-4, obj=model.name
        )


def read(folder):
    manifest = manifest_of(folder)
    tables = {
        name: load_run_table(table_file(folder, name), own)[0] for name, own in manifest["tables"].items()
    }
    return manifest, tables


def test_the_spread_at_a_width_that_was_not_stored_is_the_one_that_later_runs_store(released):
    first, second = (
        migrated(*read(released / release / "product_matrix")).tables["prior_moments"].query("width == 16")
        for release in ("97f5774", "a7ca769")
    )
    assert len(first) == 7 and first.exact_sd.tolist() == pytest.approx(second.exact_sd.tolist())


@pytest.mark.parametrize(
    ("name", "claim"),
    [("hmc_kl", "dominant_halves_slope_0"), ("product_matrix", "blocks_learned"), ("warping", "pairs_alike")],
)
def test_a_claim_that_the_first_releases_tables_cannot_decide_gets_no_verdict(released, name, claim):
    supported = Rule(claim, "", "", below=1).judge(exact(0))
    first, second = (
        migrated(*read(released / release / name)).judged(supported) for release in ("97f5774", "a7ca769")
    )
    assert (first.verdict, first.reason) == ("inconclusive", OLDER_RUN) and second == supported


@pytest.mark.slow
def test_the_first_releases_warping_draws_with_enough_repeats_for_the_other_settings(released, configure):
    tables, config = migrated(*read(released / "97f5774/warping")).tables, configure("warping", "repeats=3")
    experiment = Experiment("warping")
    assert "warping_settings" in [captioned.name for captioned in experiment.figures.draw(config, tables)]
    assert np.isfinite(experiment.claims.check(config, tables)[-1].value)


def test_an_index_shows_the_older_runs_and_not_their_withdrawn_headline(released, tmp_path):
    for release, name in ("97f5774", "warping"), ("a7ca769", "hmc_kl"):
        shutil.copytree(released / release / name, tmp_path / name / "v001")
    sections = json.loads((stored := tmp_path / "hmc_kl/v001/report.json").read_text())
    stored.write_text(json.dumps([sections[0] | {"answers": [f"{WITHDRAWN}, as the paper says."]}]))
    write_index(tmp_path)
    text = Page(tmp_path / "index.html").text
    assert "Warping Figure 1" in text and "withdrawn" in text and WITHDRAWN not in text
