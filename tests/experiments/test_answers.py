"""The plain answers hold for the runs that a user may ask for."""

import re

import pytest
from runs import run

from bnnexp.report.words import cells_of
from bnnexp.runner.experiment import Experiment


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "count"),
    [
        (["hmc_kl", "protocol=full_size", "depth=1", "width=3"], 0),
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
    assert sum(not cells_of(text) for text in answers) == count
    assert not any(re.search(r"\bnan\b", text, re.IGNORECASE) for text in answers)
