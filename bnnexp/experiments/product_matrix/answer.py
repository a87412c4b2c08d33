"""Whether independent layers give a correlated product."""

from bnnexp.claims import Claim
from bnnexp.experiments.product_matrix.config import Config
from bnnexp.experiments.product_matrix.prose import PROSE
from bnnexp.experiments.product_matrix.protocol import FULL_DEPTH
from bnnexp.runner.tables import Tables, select


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    if "networks" not in tables or "linear" not in config.activation or max(config.depth) < FULL_DEPTH:
        return []
    shares = select(tables["networks"], activation="linear").groupby("depth").off_diagonal_share.mean()
    verdict = claims["off_diagonal_linear"].verdict
    return PROSE.paragraphs("answer", verdict=verdict, share=shares.iloc[-1], depth=shares.index[-1])
