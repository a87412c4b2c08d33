"""The rows of the long table for one cell: each method in each region, measured against the reference."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnnexp.claims import Estimate
from bnnexp.comparison.assessment import Assessment
from bnnexp.comparison.scores import Bootstrap, held_out_scores, interval, separation
from bnnexp.comparison.verdicts import reason_columns
from bnnexp.inference.distances import TOLERANCES, distances
from bnnexp.inference.methods import CONTROL
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.prediction import ClassPrediction

REGIONS = "data", "away"
ENDS = {"": "value", "_low": "low", "_high": "high"}


def columns(estimates: Mapping[str, Estimate]) -> dict[str, float]:
    """Each as `name`, `name_low` and `name_high`."""
    return {name + end: getattr(own, part) for name, own in estimates.items() for end, part in ENDS.items()}


def floors(reference: Assessment, region: str) -> dict[str, float]:
    """The distances between its halves, or from shorter chains where those are greater."""
    own, pairs = reference.predictions, []
    for one, other in (f"{region}.first", f"{region}.second"), (f"{region}.shorter", region):
        if one in own:
            pairs.append(distances(own[one], own[other]))
    return {
        f"{name}_floor": float(np.max([pair[f"{name}_distance"] for pair in pairs])) for name in TOLERANCES
    }


@dataclass(frozen=True, eq=False)
class Comparison:
    """The methods of one cell."""

    assessments: Mapping[str, Assessment]  # by method, the reference first
    test_y: Floats
    bootstraps: Mapping[str, Bootstrap]  # of the rows of each region that is compared
    mixed_only: bool = False  # whether a reference with a reason against it leaves no distances
    has_reference: bool = True

    @property
    def reference(self) -> Assessment:
        return next(iter(self.assessments.values()))

    def _distances(self, own: Assessment, region: str) -> dict[str, float]:
        prediction, rows = own.predictions[region], self.bootstraps[region]
        found = distances(prediction, self.reference.predictions[region], rows.means)
        numbers = columns({name: interval(statistic) for name, statistic in found.items()})
        if control := self.assessments.get(CONTROL):
            numbers["distance_from_prior"] = prediction.total_variation(control.predictions[region]).mean()
        return numbers

    def _scores(self, own: Assessment) -> dict[str, float]:
        near, rows = own.predictions["data"], self.bootstraps
        scores = held_out_scores(near, self.test_y, rows["data"])
        if isinstance(near, ClassPrediction) and "away" in rows:
            scores["auroc"] = separation(near, own.predictions["away"], rows["data"], rows["away"])
        return columns(scores)

    def _alone(self, own: Assessment, region: str) -> dict[str, Any]:
        """What needs no reference."""
        row: dict[str, Any] = {"spread": float(own.predictions[region].epistemic_sd.mean())}
        row |= self._scores(own) if region == "data" else {}
        # A pooled reference gives verdicts, but its chains have not mixed.
        row["converged"] = not own.reason and own.diagnostics.get("reference") != "pooled"
        row |= reason_columns(own.reason_in(region)) | {"distinct_rows": self.bootstraps[region].distinct}
        return row | own.diagnostics_in(region)

    def row(self, own: Assessment, region: str) -> dict[str, Any]:
        if not self.has_reference:
            return self._alone(own, region)
        reference = self.reference
        kind, void = reference.diagnostics["reference"], self.mixed_only and reference.reason_in(region)
        numbers = self._distances(own, region) | floors(reference, region)
        numbers = dict.fromkeys(numbers, math.nan) if void else numbers
        return numbers | self._alone(own, region) | {"reference": "none" if void else kind}

    def rows(self) -> Iterator[dict[str, Any]]:
        for region in self.bootstraps:
            for method, own in self.assessments.items():
                is_reference = self.has_reference and own is self.reference
                yield {"method": method, "region": region, "is_reference": is_reference} | self.row(
                    own, region
                )
