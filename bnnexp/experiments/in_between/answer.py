"""Whether mean-field can be, and is, uncertain in a gap."""

from bnnexp.claims import Claim
from bnnexp.experiments.in_between.claims import stages
from bnnexp.experiments.in_between.config import Config
from bnnexp.report.words import by_verdict, number
from bnnexp.runner.tables import Tables, select


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    can = by_verdict(
        claims["construction"],
        "A deep mean-field network can express rich uncertainty, as the paper says",
        "Our construction of a mean-field network with rich uncertainty fails",
        "A deep mean-field network is not shown to express rich uncertainty",
    )
    does = by_verdict(
        claims["gap_like_posterior"],
        "training finds it",
        by_verdict(
            claims["objective_prefers_narrow"],
            "its training objective prefers to give that up",
            "training finds it only from a good start",
            "training does not find it",
        ),
        "whether training finds it is not settled by this run",
    )
    deepest = select(tables["gap"], depth=max(config.depth))
    fits, exact = (select(deepest, method=method) for method in ("meanfield", "nuts"))
    converged = fits.converged.all() and exact.converged.all()
    caveat = "" if converged else " Not all of those fits have converged."
    text = (
        f"{can}; {does}. The paper does not promise that it will. Between two clusters of data, in the test "
        f"of Foong et al. (2020), trained mean-field is {fits.sd_ratio.mean():.1f} times as uncertain as on "
        f"the data, and exact sampling {exact.sd_ratio.mean():.0f} times.{caveat}"
    )
    if "from_construction" in tables:
        before, after = (rows[["sd_gap", "elbo"]].mean() for rows in stages(tables))
        text += (
            " When mean-field starts from weights that we built to be uncertain there, training takes its "
            f"standard deviation from {before.sd_gap:.2f} to {after.sd_gap:.2f} (exact sampling has "
            f"{exact.sd_gap.mean():.2f}), and its ELBO from {number(before.elbo)} to "
            f"{number(after.elbo)} nats."
        )
    return [text]
