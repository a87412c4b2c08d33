"""Runs and configs that have the retired protocols."""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from shell import Page, manifest_of

from bnnexp.cli import user_config
from bnnexp.cli.requests import Arguments, requests
from bnnexp.errors import UserError


@pytest.fixture
def run(tmp_path):
    """With a file for each of its figures, which the archive leaves out."""
    with tarfile.open(Path(__file__).parents[1] / "released/a2f23b6.tar.xz") as tar:
        tar.extractall(tmp_path, [file for file in tar if "/hmc_kl/" in file.name], filter="data")
    folder = tmp_path / "a2f23b6/hmc_kl"
    (folder / "figures").mkdir()
    for figure in json.loads((folder / "report.json").read_text())[0]["figures"]:
        for ending in ("png", "pdf"):
            (folder / "figures" / f"{figure['name']}.{ending}").write_text(figure["name"])
    return folder


@pytest.mark.slow
def test_figures_of_retired_protocols_outlast_every_redraw(run, command, unrendered):
    command("report", run)
    first = (run / "report.json").read_text()
    _, notes = command("report", run)
    assert (run / "report.json").read_text() == first and "one_width" in notes
    # A redrawn figure's file is empty.
    kept = {file.stem: file.read_text() for file in run.glob("figures/*.p*") if file.read_text()}
    assert kept == {
        "hmc_kl_controlled": "hmc_kl_controlled",
        "hmc_kl_draws_earlier": "hmc_kl_draws",
        "hmc_kl_full_size_earlier": "hmc_kl_full_size",
    }
    assert Page(run / "report.html").targets() >= {*run.glob("figures/*"), *run.glob("tables/*")}


@pytest.mark.slow
def test_a_run_of_retired_protocols_alone_still_opens(run, command, unrendered):
    manifest = manifest_of(run)
    del manifest["checksums"], manifest["tables"]["picked_draws"], manifest["tables"]["picked_fits"]
    manifest["variants"][0]["config"]["protocol"] = ["controlled"]
    for name in ("kl", "gate", "chains", "kl_draws"):
        rows = pd.read_csv(file := run / f"tables/{name}.csv", dtype=str).query("protocol == 'controlled'")
        rows.to_csv(file, index=False)
        manifest["tables"][name][0]["rows"] = len(rows)
    (run / "manifest.json").write_text(json.dumps(manifest))
    for name in ("report.json", "claims.csv"):
        (run / name).unlink()
    command("report", run)
    assert "controlled" in json.loads((run / "report.json").read_text())[0]["findings"][-1]


@pytest.mark.parametrize(
    ("text", "protocols", "named"),
    [
        ("protocol: [paper, one_width]", ("paper",), "one_width"),
        ("protocol: controlled", ("full_size",), "full_size"),
        (
            "default_depths: {controlled: [1], paper: [2]}",
            ("paper", "full_size"),
            "default_depths.controlled",
        ),
    ],
)
def test_a_config_file_runs_without_its_retired_parts(tmp_path, text, protocols, named):
    (file := tmp_path / "config.yaml").write_text(f"experiment: hmc_kl\n{text}")
    [request] = requests(Arguments({}, file=user_config.read(file)))
    assert request.variants[0].config.protocol == protocols and named in request.notes[0]


@pytest.mark.parametrize(
    "key", ["protocol=controlled", "protocol=[paper,one_width]", "prior=unit", "default_repeats.controlled=2"]
)
def test_a_retired_part_on_the_command_line_is_refused_with_its_successor(configure, key):
    with pytest.raises(UserError, match=r"(?s)retired.*protocol=full_size"):
        configure("hmc_kl", key)
