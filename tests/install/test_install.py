"""Installs into a new environment outside the checkout, and runs from a folder of its own."""

import csv
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[2]
BRIEF = "BNNEXP_BRIEF_INSTALL" in os.environ  # CI has no time to run every experiment once more
PIP = [sys.executable, "-m", "pip", "--quiet"]
IMPORT_ALL = """
import importlib, pkgutil, bnnexp
for module in pkgutil.walk_packages(bnnexp.__path__, "bnnexp."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""


def build_wheel(folder):
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    [wheel] = folder.glob("bnnexp-*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0].split("-")[0] for name in names} == {"bnnexp"}
    assert any(name.endswith("licenses/LICENSE") for name in names)
    return wheel


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_after_a_clean_install(tmp_path, source):
    package = build_wheel(tmp_path) if source == "wheel" else f"git+{ROOT.as_uri()}"
    environment, elsewhere = tmp_path / "environment", tmp_path / "some folder"
    elsewhere.mkdir()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    install = ["install", "--no-compile", "--constraint", ROOT / "constraints.txt", package]
    subprocess.run([*PIP, "--python", environment / "bin/python", *install], check=True)

    command = environment / "bin/bnnexp"
    subprocess.run([environment / "bin/python", "-c", IMPORT_ALL], cwd=elsewhere, check=True)
    shipped = {path.stem for path in ROOT.glob("conf/experiment/*.yaml")}
    subprocess.run([command, f"experiment=[{','.join(shipped)}]", "--help"], cwd=elsewhere, check=True)
    if not BRIEF:
        subprocess.run([command, "experiment=[all,image_depth]", "budget=smoke"], cwd=elsewhere, check=True)
        keys = "experiment=benchmark", "problem=gap", "method=laplace"
        subprocess.run([command, *keys], cwd=elsewhere, check=True)
        with (elsewhere / "outputs/benchmark/latest/tables/references.csv").open() as file:
            assert [row["stored"] for row in csv.DictReader(file)] == ["True"] * 5
    subprocess.run([command, "experiment=meanfield_cost", "budget=smoke"], cwd=elsewhere, check=True)
    manifests = [json.loads(path.read_text()) for path in elsewhere.glob("outputs/*/latest/manifest.json")]
    ran = {manifest["experiment"] for manifest in manifests}
    assert ran == ({"meanfield_cost"} if BRIEF else shipped)
    assert all(manifest["git_commit"] is None for manifest in manifests)
    rows = "outputs/meanfield_cost/latest/rows/train.csv"
    fit = ["fit", f"data.path={rows}", "data.ignore=row", "gradients=12000", "--to", "model.npz"]
    for words in (fit, ["predict", "model.npz", rows, "--to", "found.csv"]):
        subprocess.run([command, *words], cwd=elsewhere, check=True)
    assert (elsewhere / "found.csv").read_text().startswith("row,p_lower,p_upper,epistemic_sd")
