"""The references and the results that the package carries."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from bnnexp.comparison.measures import floors
from bnnexp.data.fashion_files import Unavailable, locate
from bnnexp.errors import UserError
from bnnexp.experiments.benchmark import stored
from bnnexp.experiments.benchmark.compute import plan
from bnnexp.experiments.benchmark.published import publish, published_results
from bnnexp.experiments.benchmark.suites import NAMED
from bnnexp.inference.distances import distances
from bnnexp.inference.methods import approximations
from bnnexp.numerics.model.likelihood import LearnedNoise
from bnnexp.numerics.model.prediction import ValuePrediction
from bnnexp.problems.builtin import gap

EVERY_METHOD = {*approximations(), "prior", "tuned MC dropout", "tuned SWAG", "tuned IVON"} - {
    "laplace_last_layer"
}


def assert_stored_and_published(planned, problems, splits, methods):
    published = published_results()
    assert len(planned.inputs) == problems and not planned.units
    for problem in planned.inputs:
        assert problem.stored and len(problem.cells) == splits, problem.entry.name
        for cell, identity in zip(problem.cells, problem.identities, strict=True):
            assert cell.given["nuts"].diagnostics["rhat"] < 1.05
            assert set(published.method[published.checksum == identity.checksum[:12]]) >= methods


def assert_precise(planned):
    for problem in planned.inputs:
        for reference in (cell.given["nuts"] for cell in problem.cells):
            data, away = (floors(reference, region) for region in ("data", "away"))
            assert reference.away_diagnostics["rhat"] < 1.05
            assert (
                max(data["spread_floor"], away["spread_floor"]) < 0.2 / 3
                and data["prediction_floor"] < 0.05 / 3
            )
            assert away["prediction_floor"] < 0.05 / (1 if problem.entry.name == "energy" else 3)


@pytest.mark.parametrize(("suite", "problems"), [("small", 8), ("uci", 4)])
def test_a_suite_of_tables_is_stored_and_published_and_runs_no_chain(configure, request, suite, problems):
    folder = [f"data.dir={request.getfixturevalue('test_data') / 'uci'}"] if suite == "uci" else []
    planned = plan(configure("benchmark", f"suite={suite}", *folder))
    assert_stored_and_published(planned, problems, 5, EVERY_METHOD)
    assert_precise(planned)


@pytest.mark.parametrize(("problem", "too_large"), [("digits", set()), ("fashion", {"full", "laplace"})])
def test_a_problem_of_images_is_stored_and_published(configure, problem, too_large):
    if problem == "fashion":
        try:
            locate(None)
        except Unavailable:
            pytest.skip("needs FashionMNIST")
    assert_stored_and_published(
        plan(configure("benchmark", f"problem={problem}")), 1, 1, EVERY_METHOD - too_large
    )


def test_the_uci_suite_has_the_standard_splits(configure, test_data):
    planned = plan(configure("benchmark", "suite=uci", f"data.dir={test_data / 'uci'}", "budget=smoke"))
    assert [problem.cells[0].fit.target.rows for problem in planned.inputs] == [927, 691, 277, 1439]
    assert [problem.cells[0].fit.target.x.shape[1] for problem in planned.inputs] == [8, 8, 6, 11]
    assert len(planned.checksums) == 8


def test_every_problem_has_a_file_and_they_are_small():
    assert {path.stem for path in stored.FOLDER.glob("*.npz")} == set(NAMED)
    assert sum(path.stat().st_size for path in stored.FOLDER.iterdir()) < 5e6


def test_the_linear_reference_is_the_closed_form(configure):
    for cell in plan(configure("benchmark", "problem=diabetes")).inputs[0].cells:
        target = cell.fit.target
        design = np.column_stack([target.x, np.ones(target.rows)])
        covariance = np.linalg.inv(design.T @ design / 0.7**2 + np.eye(11) * 10 / 2)
        for region, x in ("data", cell.regions.test_x), ("away", cell.regions.away_x):
            rows = np.column_stack([x, np.ones(len(x))])
            spread = np.sqrt((rows @ covariance * rows).sum(axis=1, keepdims=True))
            mean = (rows @ covariance @ design.T @ target.y / 0.7**2)[:, None]
            exact = ValuePrediction.normal(mean, spread, np.hypot(spread, 0.7))
            found = distances(cell.given["nuts"].predictions[region], exact)
            assert found["prediction_distance"] < 0.01 and found["spread_distance"] < 0.04


@pytest.mark.parametrize("change", ["rows", "keys", "version", "code"])
def test_a_reference_of_other_rows_or_another_model_is_not_used(configure, monkeypatch, change):
    problem = "friedman" if change == "code" else "gap"
    standard = {"keys": {"keys": {**gap.STANDARD.keys, "prior_scale": 3.1}}, "version": {"version": 2}}
    if change == "rows":
        monkeypatch.setattr(gap, "CLUSTERS", ((-2.0, -1.4), (2.0, 2.801)))
    elif change == "code":
        monkeypatch.setattr(LearnedNoise, "prior_means", (-1.5,))
    else:
        monkeypatch.setattr(
            gap, "PROBLEM", replace(gap.PROBLEM, standard=replace(gap.STANDARD, **standard[change]))
        )
    planned = plan(configure("benchmark", f"problem={problem}", "splits=1"))
    assert not planned.inputs[0].stored and planned.units
    assert any(note.startswith("Warning") and problem in note for note in planned.notes)


def test_the_runs_seed_moves_neither_rows_nor_references(configure):
    one, other = (plan(configure("benchmark", "problem=iris", f"seed={seed}")).inputs[0] for seed in (0, 7))
    assert one.identities == other.identities and other.stored
    assert one.cells[0].seed != other.cells[0].seed


def test_a_file_of_a_later_format_or_a_damaged_one_is_refused(configure, monkeypatch, tmp_path):
    whole = (stored.FOLDER / "gap.npz").read_bytes()
    arrays = dict(np.load(stored.FOLDER / "gap.npz"))
    assert arrays["version"] == 1
    shutil.copy(stored.FOLDER / "results.csv", tmp_path)
    monkeypatch.setattr(stored, "FOLDER", tmp_path)
    np.savez(tmp_path / "gap.npz", **arrays | {"version": 2})
    with pytest.raises(UserError, match="format 2"):
        plan(configure("benchmark", "problem=gap"))
    (tmp_path / "gap.npz").write_bytes(whole[:-500])
    with pytest.raises(UserError, match="damaged"):
        plan(configure("benchmark", "problem=gap"))


def test_publishing_replaces_a_methods_rows_and_all_those_of_other_references(monkeypatch, tmp_path):
    shutil.copy(stored.FOLDER / "results.csv", tmp_path)
    monkeypatch.setattr(stored, "FOLDER", tmp_path)
    before = published_results()
    new = before.query("problem in ['gap', 'iris'] and method == 'full'").assign(
        test_nll=7.0, version=1, budget=""
    )
    publish(new.assign(checksum=new.checksum.where(new.problem == "gap", "other")))
    after = published_results()
    assert (after.test_nll == 7).sum() == 10 and set(after.query("problem == 'iris'").method) == {"full"}
    assert (after.problem != "iris").sum() == (before.problem != "iris").sum()
