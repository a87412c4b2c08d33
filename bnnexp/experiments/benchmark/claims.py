"""Whether fresh chains agree with a stored reference, and the control that the prior comes last."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnnexp.claims import Claim, Rule, exact
from bnnexp.comparison.keys import FRESH
from bnnexp.experiments.benchmark.config import Config
from bnnexp.experiments.benchmark.prose import PROSE
from bnnexp.experiments.benchmark.ranking import DISTANCES, WHERE, Board
from bnnexp.inference.distances import TOLERANCES
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.problems.problem import FLOOR_SHARE
from bnnexp.runner.tables import Tables, select

# Two sets of chains of one length are expected to differ by 0.7 floors, and a floor is itself noisy.
FLOORS = 1.5
AGREES = "reference_"


def share_of_limit(fresh: pd.DataFrame, references: pd.DataFrame) -> float:
    """The greatest of the four distances, each averaged over the splits, in units of what chance allows."""
    return float(
        np.max(
            [
                fresh[f"{region}{name}_distance"].mean(skipna=False)
                / max(FLOORS * references[f"{region}{name}_floor"].mean(), FLOOR_SHARE * tolerance)
                for region in ("", "away_")
                for name, tolerance in TOLERANCES.items()
            ]
        )
    )


def _recomputed(tables: Tables) -> Iterator[Claim]:
    for problem, fresh in select(tables["results"], method=FRESH, published=False).groupby(
        "problem", sort=False
    ):
        statement, statistic = PROSE.paragraphs("agrees", problem=problem, floors=FLOORS)
        estimate = exact(share_of_limit(fresh, tables["references"].merge(fresh[WHERE])))
        reason = next(iter(fresh.reason[fresh.reason != ""]), "")
        yield Rule(f"{AGREES}{problem}", statement, statistic, below=1).judge(estimate.with_reason(reason))


def _control(board: Board) -> Iterator[Claim]:
    scores = board.ranking.set_index("method").score
    if CONTROL in scores and len(others := scores.drop(CONTROL)):
        statement, statistic = PROSE.paragraphs("control")
        rule = Rule("prior_comes_last", statement, statistic, above=1)
        yield rule.judge(exact(scores[CONTROL] / others.max()))


def check(config: Config, tables: Tables) -> list[Claim]:
    return [*_recomputed(tables), *_control(Board.of(tables))]


def findings(config: Config, tables: Tables) -> list[str]:
    board, results = Board.of(tables), tables["results"]
    doubted = results[~results.published & (results.method != REFERENCE) & (results.reason != "")]
    references = board.references
    return PROSE.paragraphs(
        "findings",
        problems=list(references.drop_duplicates("problem").itertuples()),
        unsettled=list(references[references.reference == "none"].drop_duplicates("problem").itertuples()),
        unfit=list(references[references.shortcoming != ""].drop_duplicates("problem").itertuples()),
        unsettled_away=[
            name for name in board.settled(DISTANCES[0]) if name not in board.settled(DISTANCES[2])
        ],
        doubted=[
            (method, list(rows.problem.unique()), rows.reason.iloc[0])
            for method, rows in doubted.groupby("method")
        ],
    )
