"""Older runs of in_between."""

from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.tables import Tables

LAST_FORMAT = 1


def migrate(version: int, tables: Tables) -> Migrated:
    return Migrated(tables, ("objective_prefers_narrow",))
