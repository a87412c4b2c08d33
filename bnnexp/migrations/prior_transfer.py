"""Older runs of prior_transfer."""

from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.tables import Tables

LAST_FORMAT = 2


def migrate(version: int, tables: Tables) -> Migrated:
    """The method `full` was called `whitened` here."""
    return Migrated(
        {name: table.replace({"inference": {"whitened": "full"}}) for name, table in tables.items()}
    )
