"""What a run ends on: the main parts of its conclusion, around the table of its verdicts."""

from bnnexp.claims import Claim
from bnnexp.comparison.keys import SCORED
from bnnexp.experiments.meanfield_cost.config import Config
from bnnexp.experiments.meanfield_cost.prose import PROSE
from bnnexp.experiments.meanfield_cost.views import HEADINGS, UNITS, Outcome, amount, with_verdict
from bnnexp.runner.tables import Tables, select


def _verdict_table(outcome: Outcome) -> list[str]:
    rows = []
    for fit in outcome.summary.itertuples():
        own = select(outcome.verdicts, depth=fit.depth, method=fit.method).set_index("aspect")
        judged = [own.loc[aspect.name] for aspect in outcome.aspects if len(own)]
        cells = [with_verdict(row.distance, row.verdict) for row in judged]
        rows.append((fit, cells, amount(getattr(fit, outcome.currency))))
    return PROSE.paragraphs(
        "verdicts",
        rows=rows,
        headings=[HEADINGS[aspect] for aspect in outcome.aspects],
        tolerances=[aspect.tolerance for aspect in outcome.aspects],
        unit=UNITS[outcome.currency],
        has_depths=outcome.summary.depth.nunique() > 1,
    )


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    def said(*aspects: str) -> list[str]:
        return tables["conclusion"].sentence[tables["conclusion"].aspect.isin(aspects)].tolist()

    if not config.has_reference:
        return said("overall", "held_out")
    table = _verdict_table(Outcome.of(tables))
    return [*said("overall", "own_method", SCORED), *table, *said("not_judged", "recommendation")]
