"""Whether a setting's chains say anything about the posterior."""

MAX_NULL_SHARE = 0.25
MIN_DRAWS_PER_WEIGHT = 50


def objections(null_share: float, draws_per_weight: float, chain_fault: str) -> list[str]:
    """Empty if the gate passes. `null_share` is the mean null over the mean KL, and fails if it is NaN."""
    found = []
    if not null_share <= MAX_NULL_SHARE:
        found.append(f"the null is {null_share:.1%} of the KL (limit {MAX_NULL_SHARE:.0%})")
    if draws_per_weight < MIN_DRAWS_PER_WEIGHT:
        found.append(f"{draws_per_weight:.1f} draws a weight (needs {MIN_DRAWS_PER_WEIGHT})")
    if chain_fault:
        found.append(f"the chains have not converged ({chain_fault})")
    return found
