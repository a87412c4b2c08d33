"""Whether mean-field catches up with full covariance."""

from bnnexp.claims import Claim
from bnnexp.experiments.iris_depth.claims import JUDGED, PROSE, differences
from bnnexp.experiments.iris_depth.config import Config
from bnnexp.runner.tables import Tables


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    if len(config.depth) < 2:
        return []
    gaps = {preset: differences(tables["summary"], preset, "test").mean() for preset in config.presets}
    return PROSE.paragraphs(
        "answer",
        config=config,
        verdict=claims["meanfield_matches_deep"].verdict,
        winners_differ=len({gap.iloc[-1] > 0 for preset, gap in gaps.items() if preset in JUDGED}) > 1,
        gaps=[(preset, preset in JUDGED, gap.iloc[0], gap.iloc[-1]) for preset, gap in gaps.items()],
    )
