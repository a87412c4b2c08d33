"""Older runs of product_matrix."""

import pandas as pd

from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.tables import Tables

LAST_FORMAT = 1


def migrate(version: int, tables: Tables) -> Migrated:
    moments = tables["prior_moments"]
    if 16 not in set(moments.width):
        # Each matrix of the prior multiplies an entry's variance by the width times 0.23².
        depths = moments.depth.unique()
        exact = pd.DataFrame({"width": 16, "depth": depths, "exact_sd": 0.23**depths * 4.0 ** (depths - 1)})
        tables = tables | {"prior_moments": pd.concat([moments, exact], ignore_index=True)}
    if "networks" not in tables or "untrained_networks" in tables:
        return Migrated(tables)
    return Migrated(
        tables | {"untrained_networks": tables["networks"][:0]}, ("growth_learned", "blocks_learned")
    )
