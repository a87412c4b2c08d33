"""The claims of sections 3, 4, 5.1 and appendix C.2."""

from collections.abc import Callable

import pandas as pd

from bnnexp.experiments.product_matrix.config import Config
from bnnexp.experiments.product_matrix.protocol import FULL_DEPTH, MODE_LEVEL, PRIOR_DEPTH, STEADY_WIDTH
from bnnexp.runner.claims import Claim, Estimate, Rule, exact, over_repeats, unavailable
from bnnexp.runner.tables import Tables

BLOCK_SHARE = 0.1
MULTIMODAL_SHARE = 2 * MODE_LEVEL
COLLAPSED_ACCURACY = 0.5
UNSTATED = "The paper does not give the starting means; here they are He-uniform with the activation's gain."
BLOCKS = "the share of the variance of |covariance| that pairs of rows explain"
MASK = " The activation pattern can do this without depth: networks.csv has L = 1 as the control."

LEMMA = Rule(
    "lemma_1",
    "A product of three mean-field matrices can have non-zero covariance everywhere.",
    "the number of zeros in the exact covariance of three matrices with random means",
    below=1,
    note="This shows that no entry need be zero, not that any given covariance can be reached.",
)
BEYOND_NOISE = {
    activation: Rule(
        f"off_diagonal_{activation}",
        f"Trained {activation} products have off-diagonal covariance beyond sampling noise.",
        "the part of the off-diagonal share above the noise floor, at the worst depth from 3 on,",
        above=0.5,
        note=f"The paper shows heatmaps without a noise floor. {UNSTATED}"
        + (MASK if activation == "leaky" else ""),
    )
    for activation in ("linear", "leaky")
}
GROWS = {
    activation: Rule(
        f"grows_with_depth_{activation}",
        f"Correlation in trained {activation} products grows with depth.",
        "the mean |correlation| at the greatest depth less that at the least depth from 3 on",
        above=0,
        note="The paper judges by eye and names no measure. Growth up to three matrices follows from "
        "Lemma 1, so it is not counted.",
    )
    for activation in ("linear", "leaky")
}
TRAINED_BLOCKS = Rule(
    "trained_blocks",
    "The covariance of trained linear products shows blocks.",
    f"{BLOCKS}, averaged over depths from 3 on,",
    above=BLOCK_SHARE,
    note="Footnote 8 is an observation by eye. Blocks need not be learned: see random_no_blocks_exact.",
)
WITHIN_ROWS = Rule(
    "activations_correlate_rows",
    "Activations add correlation between entries that share a row.",
    "the mean |correlation| within rows, leaky less linear, averaged over depths from 3 on,",
    above=0,
    note="The two kinds of network are trained apart, so they differ in their weights as well.",
)
LEAKY_MODES = Rule(
    "leaky_multimodal",
    "Entries of a leaky product can be multimodal.",
    f"the share of entries multimodal at p ≤ {MODE_LEVEL}, at the least depth from 3 on,",
    above=MULTIMODAL_SHARE,
    note="The paper judged 20 entries at one image by eye. The test is stricter: it counts no shoulders and "
    "may miss a mode with under 5% of the samples." + MASK,
)
LINEAR_MODES = Rule(
    "linear_unimodal",
    "Entries of a linear product are not multimodal.",
    f"the share of entries multimodal at p ≤ {MODE_LEVEL}, at the worst depth from 3 on,",
    below=MULTIMODAL_SHARE,
    note="A test can fail to find a second mode, but cannot prove that there is none.",
)
RANDOM_SAMPLED = Rule(
    "random_no_blocks",
    "The sampled covariance of a random product shows no blocks.",
    BLOCKS,
    below=BLOCK_SHARE,
    note="This is what the paper observes, with the caution that noise makes it hard to be sure.",
)
RANDOM_EXACT = Rule(
    "random_no_blocks_exact",
    "Without sampling noise, the covariance of a random product has no blocks.",
    BLOCKS,
    below=BLOCK_SHARE,
    note="The paper only suggests that blocks might be learned. The statistic measures their pattern and not "
    "their strength: compare the colour scales of Figure 9.",
)
PRIOR_KEPT = Rule(
    "prior_kept",
    "Weights from N(0, 0.23²) keep the product's prior about the same over depth.",
    f"an entry's exact standard deviation at L = {PRIOR_DEPTH} over that at L = 1, at this run's width,",
    above=0.8,
    below=1.25,
    note="The paper gives no width for Figure 10. Its networks have 16; the variance is kept at "
    f"{STEADY_WIDTH}, where the tails still grow.",
)


def _failed(networks: pd.DataFrame) -> pd.Series:
    """NaN or collapsed."""
    return ~(networks["test_accuracy"] >= COLLAPSED_ACCURACY) | networks["off_diagonal_share"].isna()


def _over_networks(
    tables: Tables,
    activations: tuple[str, ...],
    statistic: Callable[[pd.DataFrame], float],
    depths: int = 1,
) -> Estimate:
    """A statistic of each repeat's networks from three matrices on, which it gets in order of depth."""
    if "networks" not in tables:
        return unavailable("FashionMNIST was not available")
    networks = tables["networks"]
    deep = networks[networks["activation"].isin(activations) & (networks["depth"] >= FULL_DEPTH)]
    if deep["activation"].nunique() < len(activations) or deep["depth"].nunique() < depths:
        wanted = "a depth" if depths == 1 else f"{depths} depths"
        return unavailable(f"needs {' and '.join(activations)} networks at {wanted} of {FULL_DEPTH} or more")
    estimate = over_repeats([statistic(rows) for _, rows in deep.sort_values("depth").groupby("repeat")])
    failed = _failed(deep).sum()
    return estimate.with_reason(f"{failed} of {len(deep)} networks failed to train" if failed else "")


def _signal(rows: pd.DataFrame) -> float:
    return (1 - rows["noise_floor"] / rows["off_diagonal_share"]).min()


def _growth(rows: pd.DataFrame) -> float:
    return rows["correlation"].iloc[-1] - rows["correlation"].iloc[0]


def _added_in_rows(rows: pd.DataFrame) -> float:
    means = rows.groupby("activation")["correlation_same_row"].mean()
    return means["leaky"] - means["linear"]


def _prior_ratio(config: Config, moments: pd.DataFrame) -> float:
    sd = moments[moments["width"] == config.width].set_index("depth")["exact_sd"]
    return sd[PRIOR_DEPTH] / sd[1]


def check(config: Config, tables: Tables) -> list[Claim]:
    linear, leaky = ("linear",), ("leaky",)
    return [
        LEMMA.judge(exact(tables["lemma"].set_index("depth")["zero_entries"][FULL_DEPTH])),
        *(rule.judge(_over_networks(tables, (name,), _signal)) for name, rule in BEYOND_NOISE.items()),
        *(rule.judge(_over_networks(tables, (name,), _growth, depths=2)) for name, rule in GROWS.items()),
        TRAINED_BLOCKS.judge(_over_networks(tables, linear, lambda rows: rows["block_share"].mean())),
        WITHIN_ROWS.judge(_over_networks(tables, linear + leaky, _added_in_rows)),
        LEAKY_MODES.judge(_over_networks(tables, leaky, lambda rows: rows["multimodal_share"].iloc[0])),
        LINEAR_MODES.judge(_over_networks(tables, linear, lambda rows: rows["multimodal_share"].max())),
        RANDOM_SAMPLED.judge(over_repeats(tables["random_products"]["block_share"])),
        RANDOM_EXACT.judge(exact(tables["random_exact"]["block_share"].iloc[0])),
        PRIOR_KEPT.judge(exact(_prior_ratio(config, tables["prior_moments"]))),
    ]


def findings(config: Config, tables: Tables) -> list[str]:
    lines = []
    if "networks" in tables:
        networks = tables["networks"]
        accuracy = networks["test_accuracy"]
        lines.append(
            f"Test accuracy on {networks['dataset'].iloc[0]}: {accuracy.min():.3f} to {accuracy.max():.3f}; "
            f"{_failed(networks).sum()} of {len(networks)} networks collapsed or are not finite."
        )
        depth = next((depth for depth in config.depth if depth >= FULL_DEPTH), config.depth[-1])
        lines += [
            f"{str(activation).capitalize()}, L = {depth}: {rows['off_diagonal_share'].mean():.0%} of the "
            f"squared covariance is off the diagonal (noise floor {rows['noise_floor'].mean():.1%}), "
            f"and {rows['multimodal_share'].mean():.0%} of the entries are multimodal."
            for activation, rows in networks[networks["depth"] == depth].groupby("activation", sort=False)
        ]
    ratio = _prior_ratio(config, tables["prior_moments"])
    return [
        *lines,
        f"At width {config.width}, {PRIOR_DEPTH} prior matrices give {ratio:.2g} times the spread of one.",
    ]
