"""Whether mean-field catches up with full covariance."""

from bnnexp.experiments.iris_depth.claims import PRESETS, differences
from bnnexp.experiments.iris_depth.config import Config
from bnnexp.report.words import by_verdict
from bnnexp.runner.claims import Claim
from bnnexp.runner.tables import Tables


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    if len(config.depth) < 2:
        return []
    lead = by_verdict(
        claims["meanfield_matches_deep"],
        "On Iris, deep mean-field networks predict as well as full covariance, as the paper says.",
        "On Iris, mean-field does not catch up with full covariance in deeper networks.",
        "On Iris, it is not settled whether mean-field catches up with full covariance in deeper networks.",
    )
    gaps = {
        preset: differences(tables["summary"], preset, "test").mean()
        for preset in PRESETS
        if preset in config.preset
    }
    parts = (
        f"{gap.iloc[0]:+z.3f} to {gap.iloc[-1]:+z.3f} with {PRESETS[preset]}" for preset, gap in gaps.items()
    )
    return [
        f"{lead} From depth {config.depth[0]} to {config.depth[-1]}, its test loss less that of full "
        f"covariance goes, in nats, from {', and from '.join(parts)}.".replace("-0", "−0")
    ]
