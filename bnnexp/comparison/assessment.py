"""All that a comparison needs of a posterior, and the unit that takes it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.chains import reference_reason, statistics_of
from bnnexp.inference.convergence import mixing, tuning_reason
from bnnexp.inference.pooling import instability
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.reduction import monitored_at, predictions_of, predictions_of_halves
from bnnexp.inference.regions import Regions
from bnnexp.inference.registry import Method
from bnnexp.inference.stages import length_check
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.prediction import Prediction
from bnnexp.reasons import Reason, reason_from_json, reason_json
from bnnexp.runner.unit import Arrays, Unit


@dataclass(frozen=True, eq=False)
class Assessment:
    """A reference also has predictions of its parts, as in `data.first`, and checks away from the data.

    The parts are `first` and `second`, the halves of its chains, and perhaps `shorter`, from chains of half
    the length.
    """

    predictions: Mapping[str, Prediction]  # by region
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    reason: Reason | None = None
    away_diagnostics: Mapping[str, Any] = field(default_factory=dict)
    away_reason: Reason | None = None

    @classmethod
    def of(cls, posterior: Posterior, regions: Regions) -> "Assessment":
        return cls(predictions_of(posterior, regions), posterior.diagnostics, posterior.reason)

    def diagnostics_in(self, region: str) -> dict[str, Any]:
        return {**self.diagnostics, **(self.away_diagnostics if region == "away" else {})}

    def reason_in(self, region: str) -> Reason | None:
        return self.away_reason if region == "away" and self.away_reason else self.reason

    def saved(self) -> dict[str, Any]:
        """As plain arrays."""
        arrays: dict[str, Any] = {
            "regions": list(self.predictions),
            "diagnostics": json.dumps([dict(self.diagnostics), dict(self.away_diagnostics)]),
            "reasons": [reason_json(self.reason), reason_json(self.away_reason)],
        }
        for region, prediction in self.predictions.items():
            arrays |= prediction.arrays(f"{region}:")
        return arrays

    @classmethod
    def load(cls, model: Model, saved: Arrays) -> "Assessment":
        kind = model.likelihood.prediction
        predictions = {region: kind.from_arrays(saved, f"{region}:") for region in saved["regions"].tolist()}
        diagnostics, away_diagnostics = json.loads(str(saved["diagnostics"]))
        reason, away_reason = map(reason_from_json, saved["reasons"].tolist())
        return cls(predictions, diagnostics, reason, away_diagnostics, away_reason)


@dataclass(frozen=True, eq=False)
class AssessmentJob:
    method: Method
    model: Model
    regions: Regions

    def unit(self, fit: Unit, is_reference: bool = False) -> Unit:
        """`fit` is the method's own unit."""
        model, regions = self.model, self.regions
        rows = len(regions.test_x) + len(regions.away_x) + len(regions.grid_x)
        # Thousands of draws at each row, three times over for the reference's halves. A large network's
        # have been reduced already.
        seconds = 0.5 + 1e-6 * (model.size + 1000 * model.network.outputs) * rows * (not model.network.large)
        label = f"assess {self.method.name} {model.network.label}"
        function, needs = (assess_reference, (fit, *length_check(fit))) if is_reference else (assess, (fit,))
        return Unit(function, self, label, seconds, fit.memory + 2**27, needs, (self.method.module,))


def assess(job: AssessmentJob, saved: Arrays) -> dict[str, Any]:
    return Assessment.of(job.method.load(job.model, saved), job.regions).saved()


def _checked_away(reference: Posterior, x: NDArray[Any]) -> tuple[dict[str, float], Reason | None]:
    """Far from the data, chains mix last."""
    found = mixing(monitored_at(reference, x, "away"))
    if reference.diagnostics["reference"] == "pooled":
        reason = instability(reference, x, ("spread",))
    else:
        reason = reference_reason(found, reference.arrays, reference.diagnostics["stopped"])
    return found._asdict(), reference.reason or (reason and reason.given(away=True))


def assess_reference(job: AssessmentJob, saved: Arrays, *shorter: Arrays) -> dict[str, Any]:
    reference = job.method.load(job.model, saved)
    parts = dict(zip(("first", "second"), predictions_of_halves(reference, job.regions), strict=True))
    if groups := [group["draws"] for group in shorter if group]:
        regions = replace(job.regions, grid_x=job.regions.grid_x[:0])
        parts["shorter"] = regions.predictions(replace(reference, arrays={"draws": np.vstack(groups)}))
    predictions = predictions_of(reference, job.regions)
    for part, own in parts.items():
        predictions |= {f"{region}.{part}": prediction for region, prediction in own.items()}
    sound = not tuning_reason(statistics_of(reference.arrays))
    diagnostics = {**reference.diagnostics, "floor_counts": sound and bool(groups or not reference.reason)}
    away = _checked_away(reference, job.regions.away_x)
    return Assessment(predictions, diagnostics, reference.reason, *away).saved()
