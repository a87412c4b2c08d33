"""The plain answers follow the verdicts, and hold for the runs that a user may ask for."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from bnnexp.cli.requests import stored_request
from bnnexp.runner.experiment import Experiment, run
from bnnexp.runner.manifest import table_file
from bnnexp.runner.migration import migrated
from bnnexp.runner.tables import read_table

REFERENCE = Path(__file__).parents[2] / "outputs/reference"


@pytest.mark.slow
@pytest.mark.parametrize(
    "folder", sorted(path.parent for path in REFERENCE.glob("*/manifest.json")), ids=lambda path: path.name
)
def test_each_verdict_has_its_own_words(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    request = stored_request(manifest)
    experiment, config = request.experiment, request.variants[0].config
    stored = {
        name: read_table(table_file(folder, name), schema)[0] for name, schema in manifest["tables"].items()
    }
    tables = migrated(manifest, stored).tables
    claims = experiment.claims.check(config, tables)
    supported, *others = (
        experiment.answer(config, tables, {claim.id: replace(claim, verdict=verdict) for claim in claims})[0]
        for verdict in ("supported", "contradicted", "inconclusive")
    )
    assert len({supported, *others}) == 3
    # These two open on a question of ours, which confirms nothing in the paper.
    assert (" says" in supported) == (folder.name not in ("hmc_kl", "prior_transfer"))
    assert not any(" says" in text for text in others)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "count"),
    [
        (["hmc_kl", "protocol=controlled", "depth=1"], 0),
        (["hmc_kl", "protocol=paper", "width=3"], 1),
        (["iris_depth", "depth=2"], 0),
        (["iris_depth", "preset=crossover"], 1),
        (["product_matrix", "activation=leaky", "depth=1"], 0),
        (["in_between", "depth=1"], 1),
        (["warping", "activation=tanh", "target=abs"], 2),
        (["prior_transfer", "inference=meanfield"], 0),
        (["prior_transfer", "prior.name=diagonal"], 2),
        (["function_space", "series=diabetes_relu_one_width", "depth=1"], 1),
    ],
)
def test_a_part_of_an_experiment_answers_what_it_can(configure, keys, count):
    config, experiment = configure(*keys, "budget=smoke"), Experiment(keys[0])
    tables = run(config)
    answers = experiment.answer(config, tables, {c.id: c for c in experiment.claims.check(config, tables)})
    assert len(answers) == count and not any("nan" in text.split() for text in answers)
