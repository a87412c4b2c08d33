"""What depth and width do to mean-field's predictions, series by series."""

from collections import Counter

from bnnexp.claims import Claim, Rule
from bnnexp.comparison.keys import MEANFIELD
from bnnexp.experiments.function_space.claims import AWAY, GAIN, ON_DATA, width_verdict, with_full
from bnnexp.experiments.function_space.config import Config, Series
from bnnexp.experiments.function_space.prose import PROSE
from bnnexp.experiments.function_space.views import changes, label
from bnnexp.runner.tables import Tables


def tally(claims: dict[str, Claim], rule: Rule) -> Counter[str]:
    """The verdicts of the series that the claim itself rests on."""
    whole = claims[rule.id]
    each = [
        own for name, own in claims.items() if name.startswith(f"{rule.id}_") and own.source == whole.source
    ]
    return Counter(claim.verdict for claim in each or [whole])


def _verdict(claims: dict[str, Claim], rule: Rule, series: Series, among: list[Series]) -> str:
    """A series that is alone in being judged has no claim but the whole one."""
    claim = claims.get(f"{rule.id}_{series.name}") or (claims[rule.id] if among == [series] else None)
    return claim.verdict if claim else ""


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    deep = config.along("depth")
    judged = {ON_DATA: deep, AWAY: deep, GAIN: with_full(config, tables)}
    rows = [
        {"label": label(series), "networks": series.networks}
        | {rule.id: _verdict(claims, rule, series, among) for rule, among in judged.items()}
        for series in deep
    ]
    on_data = {(row["networks"], row[ON_DATA.id]) for row in rows}
    own = [name for name in config.own_methods if name in set(tables["distances"].method)]
    return PROSE.paragraphs(
        "answer",
        rows=rows,
        departs=config.departures,
        verdicts={row[rule.id] for row in rows for rule in (ON_DATA, AWAY)},
        only_where_narrower=on_data == {("equal_weights", "supported"), ("one_width", "contradicted")},
        has_widths=bool(config.along("width")),
        width=width_verdict(config, claims),
        own=[
            changes(tables, series, name)
            for series in config.all_series
            for name in own and [MEANFIELD, *own]
        ],
    )
