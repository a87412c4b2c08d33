"""Whether independent layers give a correlated product."""

from bnnexp.claims import Claim
from bnnexp.experiments.product_matrix.config import Config
from bnnexp.experiments.product_matrix.protocol import FULL_DEPTH
from bnnexp.report.words import by_verdict
from bnnexp.runner.tables import Tables, select


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    if "networks" not in tables or "linear" not in config.activation or max(config.depth) < FULL_DEPTH:
        return []
    shares = select(tables["networks"], activation="linear").groupby("depth").off_diagonal_share.mean()
    lead = by_verdict(
        claims["off_diagonal_linear"],
        "Layers of independent weights multiply into a correlated matrix, as the paper says.",
        "Layers of independent weights do not multiply into a correlated matrix here.",
        "Whether layers of independent weights multiply into a correlated matrix is not settled by this run.",
    )
    return [
        f"{lead} In trained linear networks, {shares.iloc[-1]:.0%} of the squared covariance of a product of "
        f"{shares.index[-1]} matrices lies off the diagonal."
    ]
