"""Older runs of in_between."""

from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.tables import Tables


def migrate(version: int, tables: Tables) -> Migrated:
    return Migrated(tables, ("objective_prefers_narrow",) if version == 1 else ())
