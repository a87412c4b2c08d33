"""Older runs of hmc_kl."""

import numpy as np

from bnnexp.migrations.migrated import Migrated
from bnnexp.runner.tables import Tables


def _from_format_1(tables: Tables) -> Migrated:
    """`kl_corrected` was the estimate from halves, except where `corrected_by` named the symmetric one."""
    names = {"kl_corrected": "kl_halves", "low": "halves_low", "high": "halves_high"}
    kl, gate = (tables[name].rename(columns=names) for name in ("kl", "gate"))
    gate[[f"accuracy_{name}" for name in ("chains", "full", "meanfield", "prior")]] = np.nan
    if "corrected_by" not in gate:
        kl[["kl_symmetric", "kl_local"]] = gate[["kl_symmetric", "symmetric_high", "kl_local"]] = np.nan
        caveat = "In this older run the dashed lines do not keep the chains' rejected proposals."
        return Migrated(
            tables | {"kl": kl, "gate": gate.assign(halves_passed=gate.passed)},
            ("dominant_halves", "fall_exceeds_null", "corrected_falls", "fits_predict"),
            {"depth_fig06_kl": caveat},
        )
    symmetric, setting = gate.pop("corrected_by") == "symmetry", ["protocol", "prior", "depth", "slope"]
    kl.loc[kl.set_index(setting).index.isin(gate[symmetric].set_index(setting).index), "kl_halves"] = np.nan
    gate.loc[symmetric, list(names.values())] = np.nan
    gate["halves_passed"] = ~symmetric & gate.mixed & (gate.passed | (gate.protocol != "paper"))
    return Migrated(tables | {"kl": kl, "gate": gate}, ("fits_predict",))


def migrate(version: int, tables: Tables) -> Migrated:
    return _from_format_1(tables) if version == 1 else Migrated(tables)
