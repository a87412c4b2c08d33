"""What the warping paper claims, each with the statistic and threshold that it is judged by."""

import math
from dataclasses import replace

from bnnexp.claims import Rule
from bnnexp.report.words import case_label

POOR_MSE = 0.05
BY_EYE = "The paper argues from pictures, so the measure and its threshold are ours."
ERROR = "relative error of the covariance"

PAIRS_ALIKE = Rule(
    "pairs_alike",
    "The activations and kernels that the paper pairs give more alike functions than other pairings do.",
    f"the mean {ERROR} of the six pairs over that of the other pairings",
    below=1,
    note=f"Section 2.2. {BY_EYE} It gives no prior, so each activation takes the best of twelve mean-field "
    "priors.",
    source="paper",
)
PAIRS_CLOSE = replace(
    PAIRS_ALIKE,
    id="pairs_all_close",
    statement="Each of the six activations gives functions like those of the kernel that it is paired with.",
    statistic=f"the largest {ERROR} among the six pairs",
    below=0.3,
)
SLOPE = Rule(
    "linear_slope",
    "Given a linear GP, the method recovers the prior on the slope, N(0, 1).",
    "the standard deviation of the slope",
    above=0.95,
    below=1.05,
    note=f"Section 4.1. {BY_EYE}",
    source="paper",
)
BIAS = replace(
    SLOPE,
    id="linear_bias",
    statement="Given a linear GP, the diagonal prior's lines pass through the origin, as the GP's do.",
    statistic="the root mean square of the intercept",
    above=-math.inf,
    below=0.05,
)
FITS = Rule(
    "hypernetwork_fits",
    "The hypernetwork's networks fit functions that it was not trained on.",
    "the worst row's mean squared error over its target's variance",
    below=POOR_MSE,
    note=f"Sections 3.2 and 3.3. {BY_EYE}",
    source="paper",
)
SHAPES = {
    column: Rule(
        f"weights_{column}",
        f"Most of the weights that reproduce a target's functions are {shape}.",
        f"the share of weights that a 1% test finds {shape}, averaged over the rows,",
        above=0.5,
        note="Section 4.2 says so of every histogram in Figure 4; we ask it of most weights.",
        source="paper",
    )
    for column, shape in (("heavy_tailed", "heavy-tailed"), ("skewed", "skewed"))
}
MULTIMODAL = Rule(
    "weights_multimodal",
    "For some target, weights that reproduce its functions have several modes.",
    "the largest share in any row of weights that a 1% test finds multimodal",
    above=0.02,
    note="Section 4.2 says only that one column of Figure 4 appears multimodal.",
    source="paper",
)
COVARY = Rule(
    "adjacent_weights_covary",
    "Among the networks that reproduce a target's functions, adjacent weights covary.",
    "the least row's mean absolute correlation of adjacent weights, less that of independent Gaussians,",
    above=0.1,
    note=f"Section 4.2. {BY_EYE}",
    source="paper",
)
DISTANCE = "mean Kolmogorov distance of the diagonal prior's values from a fitted normal"
NORMAL = Rule(
    "marginals_normal_gp",
    "For GP targets, the diagonal prior's value at one input is roughly normal.",
    f"the worst row's {DISTANCE}",
    below=0.05,
    note=f"Section 4.3.1. {BY_EYE} It is about the shape of the distribution and not its width.",
    source="paper",
)
NOT_NORMAL = replace(
    NORMAL,
    id="marginals_not_normal_abs",
    statement="For the absolute values, the diagonal prior's value at one input is clearly non-Gaussian.",
    statistic=f"the {DISTANCE}",
    above=NORMAL.below,
    below=math.inf,
)
KINDS = {"gp": "For every GP target", "implicit": "For a target that is no GP"}


def nearer_in_size(kind: str) -> Rule:
    return Rule(
        f"nearer_than_standard_{kind}",
        f"{KINDS[kind]}, the diagonal prior's covariance is nearer to the target's than that of N(0, I) is.",
        f"the worst row's {ERROR}, the diagonal prior's over that of N(0, I),",
        below=1,
        note=f"Section 4.3. {BY_EYE}",
        source="paper",
    )


def nearer_than_scaled(kind: str) -> Rule:
    return Rule(
        f"nearer_than_scaled_{kind}",
        f"{KINDS[kind]}, the diagonal prior's covariance is nearer to the target's than that of the "
        "rescaled N(0, I) is.",
        f"the worst row's {ERROR}, the diagonal prior's over that of the rescaled N(0, I),",
        below=1,
        note="This is the control on the paper's claim. The diagonal prior keeps the size that it learned.",
    )


def nearer_in_shape(cases: str) -> Rule:
    """For one of `KINDS`, or for a single case."""
    subject, worst = (KINDS[cases], "worst row's ") if cases in KINDS else (f"In the {case_label(cases)}", "")
    return Rule(
        f"nearer_than_rescaled_{cases}",
        f"{subject}, the diagonal prior is nearer than N(0, I) once both are rescaled.",
        f"the {worst}{ERROR} once multiplied by its best factor, the diagonal prior's over that of N(0, I),",
        below=1,
        note=f"Section 4.3 compares the heatmaps of Figure 6. {BY_EYE}",
        source="paper",
    )
