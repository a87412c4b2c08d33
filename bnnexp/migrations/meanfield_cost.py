"""Older runs of meanfield_cost."""

import pandas as pd

from bnnexp.comparison.verdicts import by_aspect, judged, reason_columns
from bnnexp.migrations.migrated import Migrated
from bnnexp.reasons import Code, Reason
from bnnexp.runner.tables import Tables

LAST_FORMAT = 2


def _from_format_1(summary: pd.DataFrame) -> pd.DataFrame:
    if "reference" not in summary:
        kinds = summary.converged.map({True: "mixed", False: "none"})
        summary = summary.assign(reference=kinds.where(summary.method == "nuts"))
    # Its floors leave out the effect of the chains' length.
    return summary.assign(floor_counts=False)


def _code(sentence: str) -> str:
    return str(Code.ONE_FEATURE if "one feature gives no" in sentence else Code.STATED) if sentence else ""


def _long(summary: pd.DataFrame) -> pd.DataFrame:
    """As far as a verdict needs it. The summary has no distance of the predictions on the shifted rows."""
    is_reference = summary.method == "nuts"
    data = summary.assign(
        region="data",
        is_reference=is_reference,
        reason=summary.doubt,
        distinct_rows=summary.distinct_test_rows,
    )
    spreads = {
        name.removeprefix("shifted_"): summary[name] for name in summary.filter(regex="^shifted_spread")
    }
    away = data.assign(
        region="away", reason=summary.shifted_doubt.where(is_reference, summary.doubt), **spreads
    )
    table = pd.concat([data, away], ignore_index=True)
    table["reason_code"] = table.reason.map(_code)
    lacking = summary.index[summary.shifted_spread_distance.isna() & summary.spread_distance.notna()]
    for column, words in reason_columns(Reason(Code.NO_AWAY_ROWS)).items():
        table.loc[len(summary) + lacking, column] = words
    return table


def migrate(version: int, tables: Tables) -> Migrated:
    """Their reasons were sentences, and their verdicts were judged again whenever they were drawn."""
    summary = _from_format_1(tables["summary"]) if version == 1 else tables["summary"]
    for name in ("doubt", "shifted_doubt"):
        words = summary[name].fillna("").astype(str)
        summary = summary.assign(**{name: words, f"{name}_code": words.map(_code)})
    smoke = tables["verdicts"].reason.astype(str).str.startswith("the smoke budget").any()
    verdicts = by_aspect(judged(_long(summary), ["depth"], smoke), ["depth"])
    timing = tables["timing"]
    timing = timing.reindex(columns=timing.columns.union(["depth", "method", "fit_seconds"]))
    return Migrated(tables | {"summary": summary, "verdicts": verdicts, "timing": timing})
