"""A stored run's tables as the experiments read them today, and what they cannot show."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from bnnexp.claims import Claim
from bnnexp.runner.tables import Tables

OLDER_RUN = "this run was made by an older bnnexp and lacks the tables for it; run it again"


@dataclass(frozen=True)
class Migrated:
    tables: Tables
    unjudged: tuple[str, ...] = ()  # how the ids start of the claims that these tables cannot decide
    caveats: Mapping[str, str] = field(default_factory=dict)  # for the captions of some figures, by name
    retired_claims: tuple[str, ...] = ()  # how the ids start of those that are no longer judged
    retired_figures: tuple[str, ...] = ()  # the names of those that can no longer be drawn as they were
    note: str = ""  # for the report's findings

    def judged(self, claim: Claim) -> Claim:
        undecidable = claim.id.startswith(self.unjudged)
        return replace(claim, verdict="inconclusive", reason=OLDER_RUN) if undecidable else claim
