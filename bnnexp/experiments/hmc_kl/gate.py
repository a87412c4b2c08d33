"""Whether a setting's chains say anything about the posterior. Each function lists the reasons against."""

MAX_NULL_SHARE = 0.25
MIN_DRAWS_PER_WEIGHT = 50
MAX_BIAS_SHARE = 0.25
# No number of draws makes the bias a small share of a KL of zero.
HARMLESS_BIAS = 0.1


def plain_reasons(null_share: float, draws_per_weight: float) -> list[str]:
    """To one Gaussian fitted to each chain. `null_share` is the mean null over the mean KL; NaN fails."""
    found = []
    if not null_share <= MAX_NULL_SHARE:
        found.append(f"the null is {null_share:.1%} of the KL (limit {MAX_NULL_SHARE:.0%})")
    if draws_per_weight < MIN_DRAWS_PER_WEIGHT:
        found.append(f"{draws_per_weight:.1f} draws a weight (needs {MIN_DRAWS_PER_WEIGHT})")
    return found


def symmetric_reasons(uncorrected: float, corrected: float) -> list[str]:
    """To the symmetric estimate: a correction of first order is trusted only while it is small."""
    bias = abs(uncorrected - corrected)
    if bias <= HARMLESS_BIAS or bias <= MAX_BIAS_SHARE * uncorrected:
        return []
    return [
        f"the estimate's bias is {bias:.2f} of {uncorrected:.2f} nats (limit {MAX_BIAS_SHARE:.0%} or "
        f"{HARMLESS_BIAS} nats); raise draws"
    ]
