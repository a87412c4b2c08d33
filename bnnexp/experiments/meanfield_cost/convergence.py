"""Whether a fit may be trusted. Each function returns why not and what to raise, or nothing."""

import math

from bnnexp.numerics.hmc.diagnostics import MAX_RHAT, MIN_ESS
from bnnexp.runner.unit import Arrays

MAX_DIVERGENT_SHARE = 0.02


def reference_doubt(pooled: Arrays, *, shifted: bool = False) -> str:
    """The shifted rows have a gate of their own, since predictions far from the data mix last."""
    if pooled["stuck_chains"]:
        return f"the reference did not converge ({pooled['stuck_chains']} stuck chains; raise warmup)"
    if (share := pooled["divergences"] / pooled["transitions"]) > MAX_DIVERGENT_SHARE:
        return f"the reference did not converge ({share:.0%} of its transitions diverged; raise warmup)"
    for prefix in ("", "shifted_")[: 1 + shifted]:
        rhat, ess = float(pooled[f"{prefix}rhat"]), float(pooled[f"{prefix}ess"])
        if not (rhat <= MAX_RHAT and ess >= MIN_ESS):
            where = " on shifted rows" if prefix else ""
            # A nearly noise-free target makes a posterior too narrow for any likely budget.
            fix = "raise gradients" + ", or fix a larger noise" * ("sd" in pooled)
            return f"the reference did not converge{where} (R-hat {rhat:.3f}, ESS {ess:.0f}; {fix})"
    return ""


def fit_doubt(fit: Arrays, tolerance: float, meanfield_elbo: float = -math.inf) -> str:
    """A full covariance includes every diagonal one, so an ELBO below mean-field's is bad optimisation."""
    elbo, change = float(fit["elbo"]), float(fit["elbo_change"])
    if math.isnan(elbo) or math.isnan(change):
        return "the variational fit did not converge (its ELBO is not finite; check the data's scale)"
    if abs(change) >= tolerance:
        return f"the variational fit did not converge (ELBO still moving {change:+.1f} nats; raise steps)"
    if elbo < meanfield_elbo - tolerance:
        return "the variational fit did not converge (its ELBO is below mean-field's; raise restarts)"
    return ""
