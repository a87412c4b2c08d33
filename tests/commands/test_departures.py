"""A run that departs from its paper says so everywhere, and none of its claims is the paper's."""

import json

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "keys", [["experiment=hmc_kl", "depth=3"], ["experiment=iris_depth", "preset=standard"]]
)
def test_only_the_variant_that_departs_says_so(shell, command, unrendered, keys):
    command(*keys, "budget=smoke", "workers=1", "activation=[relu,tanh]")
    [report] = shell.out.glob("*/v001/report.json")
    papers, other = json.loads(report.read_text())
    notice = other["answers"][-1]
    assert "tanh" in notice and notice not in json.dumps(papers)
    assert all(notice in figure["see"] for figure in other["figures"])
    assert all(notice in claim["note"] for claim in other["claims"])
    assert {claim["source"] for claim in papers["claims"]} == {"paper", "ours"}
    assert {claim["source"] for claim in other["claims"]} == {"ours"}


@pytest.mark.parametrize("experiment", ["hmc_kl", "iris_depth"])
@pytest.mark.parametrize("key", ["activation=gelu", "width=5", "prior_scale=2"])
def test_each_key_is_a_departure(configure, experiment, key):
    [departure] = configure(experiment, key).departures
    assert key.partition("=")[2] in departure and not configure(experiment, "budget=paper").departures


@pytest.mark.parametrize("key", ["sampler=nuts", "draws=20000"])
def test_other_chains_than_the_papers_are_a_departure_only_under_its_protocol(configure, key):
    assert configure("hmc_kl", key).departures
    assert not configure("hmc_kl", key, "protocol=full_size").departures
