"""Older runs of function_space."""

from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.tables import Tables

OVERLAPS = {"diabetes": 100 / 342, "cancer": 100 / 469}


def migrate(version: int, tables: Tables) -> Migrated:
    """Only the gap had points to draw, a verdict had no reason, and splits counted as independent."""
    series = tables["series"].assign(overlap=tables["series"].problem.map(OVERLAPS).fillna(0.0))
    tables = tables | {"distances": tables["distances"].assign(reason_code=""), "series": series}
    if "points" in tables:
        tables["points"] = tables["points"].assign(problem="gap")
    return Migrated(tables)
