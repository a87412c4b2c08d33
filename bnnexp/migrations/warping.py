"""Older runs of warping."""

from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.tables import Tables

LAST_FORMAT = 1


def migrate(version: int, tables: Tables) -> Migrated:
    if "pair_errors" not in tables or "settings_pair_errors" in tables:
        return Migrated(tables)
    names = "hypernetwork", "measures", "weight_summary"
    empty = {f"settings_{name}": tables[name][:0].assign(setting="") for name in names}
    return Migrated(
        tables | empty | {"settings_pair_errors": tables["pair_errors"][:0].assign(lengthscale=0.0)},
        ("pairs_", "hypernetwork_", "weights_", "adjacent_", "nearer_", "marginals_"),
        {"warping_settings": "This older run has only its own setting."},
    )
