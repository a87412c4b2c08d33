"""What each release wrote keeps working. An archive here holds that release's own runs, at smoke.

These tests stay for good: add an archive for each release, and change none.
"""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from shell import Page, manifest_of

import bnnexp

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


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


def figure_names(run):
    sections = json.loads((run / "report.json").read_text())
    return {figure["name"] for section in sections for figure in section["figures"]}


def assert_offers_all_of(old, new):
    """Every table, column, claim id, figure and saved file."""
    for table in [*old.glob("tables/*.csv"), old / "claims.csv"]:
        before, after = (pd.read_csv(path, nrows=0) for path in (table, new / table.relative_to(old)))
        assert set(before) <= set(after), table.name
    before, after = (pd.read_csv(run / "claims.csv") for run in (old, new))
    assert set(before.id) <= set(after.id)
    for name in figure_names(old):
        assert (new / "figures" / f"{name}.png").is_file() and (new / "figures" / f"{name}.pdf").is_file()
    assert set(manifest_of(old)["files"]) <= set(manifest_of(new)["files"])
    assert Page(new / "report.html").targets() >= set(new.glob("figures/*"))


def test_every_experiment_of_the_first_release_is_here():
    assert len([run for run in RUNS if run.startswith("97f5774/")]) == 8


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS)
def test_a_released_run_folder_redraws_and_keeps_its_tables(released, shell, command, unrendered, run):
    copy = shutil.copytree(released / run, shell.folder / "run")
    command("report", copy)
    assert_offers_all_of(released / run, copy)
    for table in (released / run).glob("tables/*.csv"):
        assert (copy / "tables" / table.name).read_bytes() == table.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS)
def test_a_released_config_runs_again_and_offers_all_that_it_did(released, shell, command, unrendered, run):
    command("--config", released / run / "config.yaml")
    assert_offers_all_of(released / run, shell.out / manifest_of(released / run)["experiment"] / "v001")


@pytest.mark.parametrize("release", [archive.name.removesuffix(".tar.xz") for archive in ARCHIVES])
def test_released_priors_give_the_same_values(released, release):
    values = pd.read_csv(released / release / "prior_values.csv")
    assert {released / release / file for file in values.file} == set((released / release).rglob("*.npz"))
    for file, rows in values.groupby("file"):
        found = bnnexp.load_prior(released / release / file).functions(rows.x, 1, 0)
        np.testing.assert_allclose(found[0], rows.value, rtol=1e-5, atol=1e-6, err_msg=file)
