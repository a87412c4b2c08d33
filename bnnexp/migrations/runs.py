"""Run folders of format 1, as the experiments read them today. Nothing on disk changes.

Both releases wrote format 1. A folder of the first lacks some tables and columns, which is how it is known.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.claims import Claim
from bnnexp.runner.tables import Tables

OLDER_RUN = "this run was made by an older bnnexp and lacks the tables for it; run it again"
WITHDRAWN = "Over the whole posterior, depth makes mean-field cheaper"


@dataclass(frozen=True)
class Migrated:
    tables: Tables
    unjudged: tuple[str, ...] = ()  # how the ids start of the claims that these tables cannot decide
    caveats: Mapping[str, str] = field(default_factory=dict)  # for the captions of some figures, by name

    def judged(self, claim: Claim) -> Claim:
        undecidable = claim.id.startswith(self.unjudged)
        return replace(claim, verdict="inconclusive", reason=OLDER_RUN) if undecidable else claim


def _hmc_kl(tables: Tables) -> Migrated:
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


def _meanfield_cost(tables: Tables) -> Migrated:
    summary = tables["summary"]
    if "reference" not in summary:
        kinds = summary.converged.map({True: "mixed", False: "none"})
        summary = summary.assign(reference=kinds.where(summary.method == "nuts"))
    # Its floors leave out the effect of the chains' length.
    return Migrated(tables | {"summary": summary.assign(floor_counts=False)})


def _product_matrix(tables: Tables) -> Migrated:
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


def _warping(tables: Tables) -> Migrated:
    if "pair_errors" not in tables or "settings_pair_errors" in tables:
        return Migrated(tables)
    names = "hypernetwork", "measures", "weight_summary"
    empty = {f"settings_{name}": tables[name][:0].assign(setting="") for name in names}
    return Migrated(
        tables | empty | {"settings_pair_errors": tables["pair_errors"][:0].assign(lengthscale=0.0)},
        ("pairs_", "hypernetwork_", "weights_", "adjacent_", "nearer_", "marginals_"),
        {"warping_settings": "This older run has only its own setting."},
    )


_FROM_FORMAT_1: dict[str, Callable[[Tables], Migrated]] = {
    "hmc_kl": _hmc_kl,
    "in_between": lambda tables: Migrated(tables, ("objective_prefers_narrow",)),
    "meanfield_cost": _meanfield_cost,
    "product_matrix": _product_matrix,
    "warping": _warping,
}


def migrated(manifest: Mapping[str, Any], tables: Tables) -> Migrated:
    """One variant's tables."""
    older = manifest["format_version"] == 1
    return (_FROM_FORMAT_1.get(manifest["experiment"], Migrated) if older else Migrated)(tables)


def migrated_section(section: dict[str, Any]) -> dict[str, Any]:
    """Of a report.json that has not been redrawn. The first release recorded no claim's source."""
    notice = "The headline of this run has been withdrawn. Redraw it with bnnexp report to see why."
    answers = section.get("answers", section["findings"][:1])
    return section | {
        "answers": [notice if text.startswith(WITHDRAWN) else text for text in answers],
        "claims": [{"source": "", **claim} for claim in section["claims"]],
        "figures": [{"claims": [], **figure} for figure in section["figures"]],
    }
