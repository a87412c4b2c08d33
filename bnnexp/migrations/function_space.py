"""Older runs of function_space."""

from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.tables import Tables


def migrate(version: int, tables: Tables) -> Migrated:
    """Only the gap had points to draw, and a verdict had no reason."""
    tables = tables | {"distances": tables["distances"].assign(reason_code="")}
    if "points" in tables:
        tables["points"] = tables["points"].assign(problem="gap")
    return Migrated(tables)
