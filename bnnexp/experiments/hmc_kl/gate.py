"""Whether a setting's chains say anything about the posterior."""

from dataclasses import dataclass

from bnnexp.numerics.hmc.diagnostics import MAX_RHAT, MIN_ESS

MAX_NULL_SHARE = 0.25
MIN_DRAWS_PER_WEIGHT = 50


@dataclass(frozen=True)
class Evidence:
    """The repeats of one setting, together. A NaN fails every test that reads it."""

    null_share: float  # the mean null over the mean KL
    draws_per_weight: float  # of one chain
    rhat: float  # the largest, of the predictions and the log density
    ess: float  # the smallest

    @property
    def mixed(self) -> bool:
        return bool(self.rhat <= MAX_RHAT and self.ess >= MIN_ESS)

    @property
    def objections(self) -> list[str]:
        """Empty if the gate passes."""
        tests = {
            f"the null is {self.null_share:.1%} of the KL (limit {MAX_NULL_SHARE:.0%})": (
                self.null_share <= MAX_NULL_SHARE
            ),
            f"{self.draws_per_weight:.1f} draws a weight (needs {MIN_DRAWS_PER_WEIGHT})": (
                self.draws_per_weight >= MIN_DRAWS_PER_WEIGHT
            ),
            f"R-hat {self.rhat:.3f} (limit {MAX_RHAT})": self.rhat <= MAX_RHAT,
            f"ESS {self.ess:.0f} (needs {MIN_ESS:.0f})": self.ess >= MIN_ESS,
        }
        return [objection for objection, passed in tests.items() if not passed]
