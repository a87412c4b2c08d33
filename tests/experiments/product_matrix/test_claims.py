import re
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bnnexp.experiments.product_matrix.claims import check


def made_up():
    """Tables in which every claim holds."""
    networks = pd.DataFrame(
        product(["linear", "leaky"], [1, 3, 10], range(3)), columns=["activation", "depth", "repeat"]
    )
    leaky, jitter = networks["activation"] == "leaky", networks["repeat"] * 1e-3
    networks = networks.assign(
        test_accuracy=0.8,
        off_diagonal_share=np.where(networks["depth"] == 1, 0.02, 0.6),
        noise_floor=0.02 + jitter,
        correlation=0.01 * networks["depth"] * (1 + jitter),
        correlation_same_row=0.2 + (0.1 + jitter) * leaky,
        block_share=0.3 + jitter,
        multimodal_share=0.3 * leaky + jitter,
    )
    return {
        "networks": networks,
        "untrained_networks": networks.query("depth >= 3").assign(
            correlation=lambda t: -0.01 * t.depth, block_share=0.0
        ),
        "lemma": pd.DataFrame({"depth": [1, 2, 3], "zero_entries": [240, 144, 0]}),
        "random_products": pd.DataFrame({"repeat": range(3), "block_share": [0.01, 0.011, 0.012]}),
        "random_exact": pd.DataFrame({"block_share": [0.0], "correlation_same_row": [0.001]}),
        "prior_moments": pd.DataFrame(
            {"width": [16, 16, 19, 19], "depth": [1, 7] * 2, "exact_sd": [1, 1, 1, 1.1]}
        ),
    }


def judged(tables):
    return {claim.id: claim for claim in check(SimpleNamespace(width=16), tables)}


# The table, the rows and the column that each claim reads, and a value there that breaks it.
BREAKS = {
    "lemma_1": ("lemma", "depth == 3", "zero_entries", 4),
    "off_diagonal_linear": ("networks", "activation == 'linear' and depth == 3", "noise_floor", 0.55),
    "off_diagonal_leaky": ("networks", "activation == 'leaky' and depth == 10", "noise_floor", 0.55),
    "grows_with_depth_linear": ("networks", "activation == 'linear' and depth == 10", "correlation", 0.02),
    "grows_with_depth_leaky": ("networks", "activation == 'leaky' and depth == 10", "correlation", 0.02),
    "trained_blocks": ("networks", "activation == 'linear'", "block_share", 0.01),
    "blocks_learned": ("untrained_networks", "activation == 'linear'", "block_share", 0.4),
    **{
        f"growth_learned_{name}": (
            "untrained_networks",
            f"activation == '{name}' and depth == 10",
            "correlation",
            0.1,
        )
        for name in ("linear", "leaky")
    },
    "activations_correlate_rows": ("networks", "activation == 'leaky'", "correlation_same_row", 0.1),
    "leaky_multimodal": ("networks", "activation == 'leaky' and depth == 3", "multimodal_share", 0.0),
    "linear_unimodal": ("networks", "activation == 'linear' and depth == 10", "multimodal_share", 0.2),
    "random_no_blocks": ("random_products", "repeat >= 0", "block_share", 0.4),
    "random_no_blocks_exact": ("random_exact", "block_share == 0", "block_share", 0.4),
    "prior_kept": ("prior_moments", "depth == 7", "exact_sd", 0.6),
}


def claims_with(table, rows, column, value):
    tables = made_up()
    tables[table][column] = tables[table][column].mask(tables[table].eval(rows), value)
    return judged(tables)


def verdicts_with(*change):
    return {name: claim.verdict for name, claim in claims_with(*change).items()}


def test_every_claim_can_be_supported():
    assert {name: claim.verdict for name, claim in judged(made_up()).items()} == dict.fromkeys(
        BREAKS, "supported"
    )


@pytest.mark.parametrize("name", BREAKS)
def test_each_claim_alone_can_fail(name):
    """Those of the paper's that rest on one way to start training cannot be contradicted by it."""
    claims = claims_with(*BREAKS[name])
    assert {other for other, claim in claims.items() if claim.verdict != "supported"} == {name}
    if BREAKS[name][0] == "networks":
        assert claims[name].verdict == "inconclusive" and "not tried" in claims[name].reason
    else:
        assert claims[name].verdict == "contradicted"


@pytest.mark.parametrize("name", BREAKS)
def test_each_claim_can_be_inconclusive(name):
    table, rows, column, value = BREAKS[name]
    if "repeat" in made_up()[table]:
        assert verdicts_with(table, f"{rows} and repeat == 0", column, value)[name] == "inconclusive"
    else:
        assert verdicts_with(table, rows, column, np.nan)[name] == "inconclusive"


def test_a_collapsed_network_withholds_only_the_verdicts_that_rest_on_it():
    verdicts = verdicts_with("networks", "activation == 'leaky' and repeat == 0", "test_accuracy", 0.1)
    assert (verdicts["leaky_multimodal"], verdicts["linear_unimodal"]) == ("inconclusive", "supported")


def test_one_depth_of_one_activation_still_gives_every_row():
    tables = made_up()
    tables["networks"] = tables["networks"].query("activation == 'linear' and depth == 3")
    claims = judged(tables)
    assert claims.keys() == BREAKS.keys()
    assert "2 depths" in claims["grows_with_depth_linear"].reason
    assert "linear and leaky" in claims["activations_correlate_rows"].reason


def test_the_prior_is_not_contradicted_at_a_width_that_the_paper_does_not_give():
    claim = claims_with("prior_moments", "width == 16 and depth == 7", "exact_sd", 0.6)["prior_kept"]
    assert claim.value == 0.6 and re.search("holds.*width 19.*fails.*width 16", claim.reason)
