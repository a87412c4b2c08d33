"""Older runs of meanfield_cost."""

from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.tables import Tables


def _from_format_1(tables: Tables) -> Migrated:
    summary = tables["summary"]
    if "reference" not in summary:
        kinds = summary.converged.map({True: "mixed", False: "none"})
        summary = summary.assign(reference=kinds.where(summary.method == "nuts"))
    # Its floors leave out the effect of the chains' length.
    return Migrated(tables | {"summary": summary.assign(floor_counts=False)})


def migrate(version: int, tables: Tables) -> Migrated:
    return _from_format_1(tables) if version == 1 else Migrated(tables)
