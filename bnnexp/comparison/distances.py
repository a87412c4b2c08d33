"""An assessed posterior's distances from the reference in one region, with intervals over its rows."""

from collections.abc import Mapping

import numpy as np

from bnnexp.claims import Estimate
from bnnexp.comparison.scores import Bootstrap, interval
from bnnexp.inference.distances import epistemic_sd, total_variation
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import Prediction


def behind(prefix: str, arrays: Mapping[str, Floats]) -> Prediction:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def distances(fit: Prediction, reference: Prediction, rows: Bootstrap) -> dict[str, Estimate]:
    """The two distances, and the ratio that says which way the spread errs.

    Spreads are compared as sums over the rows, so that rows which both call certain count for little.
    """
    own, true = epistemic_sd(fit["spread"]), epistemic_sd(reference["spread"])
    total = np.maximum(rows.means(true), np.finfo(np.float32).tiny)
    return {
        "prediction_distance": interval(rows.means(total_variation(fit, reference))),
        "spread_distance": interval(rows.means(np.abs(own - true)) / total),
        "spread_ratio": interval(rows.means(own) / total),
    }


def columns(estimates: Mapping[str, Estimate]) -> dict[str, float]:
    """Each as `name`, `name_low` and `name_high`."""
    ends = {"": "value", "_low": "low", "_high": "high"}
    return {name + end: getattr(own, part) for name, own in estimates.items() for end, part in ends.items()}


def against_reference(
    fit: Mapping[str, Floats], reference: Mapping[str, Floats], rows: Bootstrap, region: str = ""
) -> dict[str, float]:
    """The `columns` of the distances, and the floor of each.

    That is the distance between the reference's halves, or that from shorter chains if it has them and this
    is greater. Both are arrays of `assess`, and `region` is the prefix of one of its regions.
    """
    whole = behind(region, reference)
    pairs = [(behind(f"first_{region}", reference), behind(f"second_{region}", reference))]
    if shorter := behind(f"shorter_{region}", reference):
        pairs.append((shorter, whole))
    floors = [distances(*pair, rows) for pair in pairs]
    return columns(distances(behind(region, fit), whole, rows)) | {
        f"{name}_floor": float(np.max([floor[f"{name}_distance"].value for floor in floors]))
        for name in ("prediction", "spread")
    }
