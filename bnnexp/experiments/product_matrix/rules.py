"""The claims of sections 3, 4, 5.1 and appendix C.2, and our controls on them."""

from functools import partial

from bnnexp.claims import SIMILAR, Rule
from bnnexp.experiments.product_matrix.protocol import MODE_LEVEL, PRIOR_DEPTH, PRIOR_SD, STEADY_WIDTH

BLOCK_SHARE = 0.1
MULTIMODAL_SHARE = 2 * MODE_LEVEL
NETWORKS = {"linear": "linear networks", "leaky": "leaky ReLU networks"}
BLOCKS = "the share of the variance of |covariance| that pairs of rows explain"
DEEP = "three or more matrices"
MASK = " The activation pattern can do this with a single matrix, which networks.csv has as a control."

# The paper's claims about trained networks. It does not say how the means start, and a second training would
# double the run.
_of_trained = partial(Rule, source="paper", untried="other starting means than He's")

LEMMA = Rule(
    "lemma_1",
    "A product of three mean-field matrices can have non-zero covariance between all its entries.",
    "the number of zeros in the exact covariance of three matrices with random means",
    below=1,
    note="Section 3.2. This shows that no entry need be zero, not that any given covariance can be reached.",
    source="paper",
)
BEYOND_NOISE = {
    activation: _of_trained(
        f"off_diagonal_{activation}",
        f"In trained {networks}, the product matrix has off-diagonal covariance beyond sampling noise.",
        f"the least part of the squared off-diagonal covariance that is not noise, with {DEEP},",
        above=0.5,
        note="Section 5.1 shows heatmaps, with no measure of their noise."
        + (MASK if activation == "leaky" else ""),
    )
    for activation, networks in NETWORKS.items()
}
GROWS = {
    activation: _of_trained(
        f"grows_with_depth_{activation}",
        f"In trained {networks}, the entries of the product matrix grow more correlated with depth.",
        "the rise in the mean |correlation| up to the greatest depth",
        above=0,
        note="Section 5.1 and Figure 4 judge by eye, and name no measure. Growth up to three matrices "
        "follows from Lemma 1, so it is not counted.",
    )
    for activation, networks in NETWORKS.items()
}
GROWTH_LEARNED = {
    activation: Rule(
        f"growth_learned_{activation}",
        f"In {networks}, that correlation grows faster with depth after training than before.",
        f"the rise in the mean |correlation| over the depths with {DEEP}, trained less untrained,",
        above=0,
        note="The paper does not claim this. The control is each network as its training starts.",
    )
    for activation, networks in NETWORKS.items()
}
TRAINED_BLOCKS = _of_trained(
    "trained_blocks",
    "In trained linear networks, the covariance of the product matrix shows blocks.",
    f"{BLOCKS}, averaged over the depths with {DEEP},",
    above=BLOCK_SHARE,
    note="Section 5.1, footnote 8, by eye. This does not show that the blocks are learned.",
)
BLOCKS_LEARNED = Rule(
    "blocks_learned",
    "Those blocks are learned: they are plainer after training than before.",
    f"{BLOCKS}, trained less untrained, averaged over the depths with {DEEP},",
    above=0,
    note="Appendix B.1 says only that they might be, from random matrices with almost zero means. Our "
    "control is each network as its training starts.",
)
WITHIN_ROWS = _of_trained(
    "activations_correlate_rows",
    "Leaky ReLU activations add correlation between entries of the product matrix that share a row.",
    f"the mean |correlation| within rows, leaky less linear, averaged over the depths with {DEEP},",
    above=0,
    note="Section 5.1. The two kinds of network are trained apart, so they differ in their weights as well.",
)
LEAKY_MODES = _of_trained(
    "leaky_multimodal",
    "In a leaky ReLU network, entries of the product matrix can have several modes.",
    f"the share of entries multimodal at p ≤ {MODE_LEVEL}, at the least depth with {DEEP},",
    above=MULTIMODAL_SHARE,
    note="Section 5.1 judges 20 entries at one image by eye. Our test is stricter: it counts no shoulders "
    "and may miss a mode with under 5% of the samples." + MASK,
)
LINEAR_MODES = _of_trained(
    "linear_unimodal",
    "In a linear network, entries of the product matrix have one mode.",
    f"the largest share of entries multimodal at p ≤ {MODE_LEVEL}, with {DEEP},",
    below=MULTIMODAL_SHARE,
    note="Section 5.1. A test can fail to find a second mode, but cannot prove that there is none.",
)
RANDOM_SAMPLED = Rule(
    "random_no_blocks",
    "The sampled covariance of a product of random matrices shows no blocks.",
    BLOCKS,
    below=BLOCK_SHARE,
    note="Appendix B.1 and Figure 9, with the caution that noise makes it hard to be sure.",
    source="paper",
)
RANDOM_EXACT = Rule(
    "random_no_blocks_exact",
    "Even without sampling noise, the covariance of that random product has no blocks, however faint.",
    BLOCKS,
    below=BLOCK_SHARE,
    note="The paper does not claim this. The statistic measures the blocks' pattern and not their strength.",
)
PRIOR_KEPT = Rule(
    "prior_kept",
    f"With weights from N(0, {PRIOR_SD}²), an entry of the product matrix has about the same prior spread "
    "at any depth.",
    f"an entry's exact standard deviation with {PRIOR_DEPTH} matrices over that with one",
    above=1 / SIMILAR,
    below=SIMILAR,
    note="Appendix C.2 gives no width for Figure 10. The paper's networks have 16; the variance is kept at "
    f"{STEADY_WIDTH}, where the tails still grow.",
    source="paper",
)
