"""Where the methods that were run stand, and whether recomputed references agree."""

from bnnexp.claims import Claim
from bnnexp.experiments.benchmark.claims import AGREES
from bnnexp.experiments.benchmark.config import Config
from bnnexp.experiments.benchmark.prose import PROSE
from bnnexp.experiments.benchmark.ranking import DISTANCES, Board
from bnnexp.inference.methods import CONTROL
from bnnexp.runner.tables import Tables


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    board = Board.of(tables)
    ranked = board.ranking[board.ranking["rank"].notna()]
    own = ranked[~ranked.published.astype(bool) & (ranked.method != CONTROL)]
    checked = {
        name.removeprefix(AGREES): claim.verdict for name, claim in claims.items() if name.startswith(AGREES)
    }
    return PROSE.paragraphs(
        "answer",
        checked={
            verdict: [name for name in checked if checked[name] == verdict] for verdict in checked.values()
        },
        problems=board.settled(DISTANCES[0]),
        first=next((own if len(own) else ranked).itertuples(), None),
        chosen=len(own) and (board.ranking.label == own.label.iloc[0]).sum() > 1,
        count=len(ranked),
        rows=list(board.ranking.itertuples()),
        mixed=board.ranking.published.nunique() > 1,
        unranked=board.unranked,
    )
