"""Older runs of hmc_kl."""

from dataclasses import replace

import numpy as np

from bnnexp.migrations.configs import RETIRED
from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.tables import Tables, select

LAST_FORMAT = 2
PROTOCOLS = RETIRED["hmc_kl"].values
# A run has these claims even if it did not run their protocol.
CLAIMS = (
    "one_width_",
    "fits_predict_one_width_",
    "corrected_falls_",
    "fits_predict_controlled_",
    "often_multimodal_",
)
FIGURES = {"controlled": ("hmc_kl_controlled", "hmc_kl_draws"), "one_width": ("hmc_kl_full_size",)}


def _from_format_1(tables: Tables) -> Migrated:
    kl, gate = tables["kl"].copy(), tables["gate"].copy()
    gate[[f"accuracy_{name}" for name in ("chains", "full", "meanfield", "prior")]] = np.nan
    if "kl_symmetric" in gate:
        return Migrated(tables | {"gate": gate}, ("fits_predict",))
    kl[["kl_symmetric", "kl_local"]] = gate[["kl_symmetric", "kl_local"]] = np.nan
    return Migrated(
        tables | {"kl": kl, "gate": gate},
        ("dominant_halves", "fall_exceeds_null", "fits_predict"),
        {"depth_fig06_kl": "In this older run the dashed lines do not keep the chains' rejected proposals."},
    )


def _without_retired(stored: Migrated) -> Migrated:
    """Figure 7's random weight may be of any chain, so its tables stay whole."""
    tables = stored.tables
    ran = [name for name in PROTOCOLS if len(select(tables["chains"], protocol=name))]
    names = tables.keys() & {"kl", "gate", "chains", "kl_draws"}
    note = (
        f"This run has chains of {' and '.join(ran)}, which bnnexp has since retired. Their rows stay in its "
        "tables, but are no longer drawn or judged. Their KL over the whole posterior is no evidence for or "
        "against the paper's claim."
    )
    return replace(
        stored,
        tables=tables | {name: tables[name][~tables[name].protocol.isin(ran)] for name in names},
        retired_claims=CLAIMS,
        retired_figures=tuple(figure for name in ran for figure in FIGURES[name]),
        note=note if ran else "",
    )


def migrate(version: int, tables: Tables) -> Migrated:
    return _without_retired(_from_format_1(tables) if version == 1 else Migrated(tables))
