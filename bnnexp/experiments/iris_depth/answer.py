"""Whether mean-field catches up with full covariance."""

from bnnexp.claims import Claim
from bnnexp.experiments.iris_depth.claims import JUDGED, PRESETS, differences
from bnnexp.experiments.iris_depth.config import Config
from bnnexp.report.words import by_verdict
from bnnexp.runner.tables import Tables


def _against(gap: float) -> str:
    return f"{abs(gap):.3f} nats {'below' if gap < 0 else 'above'}"


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    if len(config.depth) < 2:
        return []
    lead = by_verdict(
        claims["meanfield_matches_deep"],
        "On Iris, deep mean-field networks predict as well as full covariance, as the paper says.",
        "On Iris, mean-field does not catch up with full covariance in deeper networks.",
        "On Iris, it is not settled whether mean-field catches up with full covariance in deeper networks.",
    )
    gaps = {preset: differences(tables["summary"], preset, "test").mean() for preset in config.presets}
    sentences = [
        f"With {PRESETS[preset]}{' (which departs from the paper)' * (preset not in JUDGED)}, mean-field's "
        f"test loss is {_against(gap.iloc[0])} full covariance's at depth {config.depth[0]}, and "
        f"{_against(gap.iloc[-1])} at depth {config.depth[-1]}."
        for preset, gap in gaps.items()
    ]
    differ = len({gap.iloc[-1] > 0 for preset, gap in gaps.items() if preset in JUDGED}) > 1
    why = "The winner depends on the inputs' scale and the covariance's form, which the paper leaves open."
    return [" ".join([lead, *[why] * differ, *sentences])]
