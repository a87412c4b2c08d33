"""Made-up rows of the comparison's long table."""

import pandas as pd

from bnnexp.comparison.repeats import COUNTED
from bnnexp.comparison.verdicts import judged
from bnnexp.inference.distances import TOLERANCES

NEAR, FAR = 0.2, 3.0  # distances, in tolerances
COSTS = {"nuts": 9000, "meanfield": 100, "full": 500}
UNMIXED = {"reason_code": "unmixed", "reason": "it has not mixed; raise gradients"}
MOVING = {"reason_code": "still_moving", "reason": "raise steps", "converged": False}


def cell(depth, meanfield, full=(NEAR,) * 3, floor=0.1, nll=1.0, reference=None, away=None, fit=None):
    """Distances are of the three aspects. `reference`, `away` and `fit` change the rows of NUTS, its row away
    from the data, and mean-field's rows."""
    for region in ("data", "away"):
        for method, distances in zip(COSTS, [(0, 0, 0), meanfield, full], strict=True):
            row = dict.fromkeys(COUNTED, 0) | {"depth": depth, "method": method, "region": region}
            row |= {"test_nll": nll, "test_nll_low": nll - 0.1, "test_nll_high": nll + 0.1}
            row |= {"gradients": COSTS[method], "distinct_rows": 100, "spread": 1.0, "converged": True}
            row |= {"is_reference": method == "nuts", "reference": "mixed", "reason_code": "", "reason": ""}
            own = distances[0], distances[1 if region == "data" else 2]
            for (measure, tolerance), distance in zip(TOLERANCES.items(), own, strict=True):
                for end, factor in (("", 1), ("_low", 0.9), ("_high", 1.1)):
                    row[f"{measure}_distance{end}"] = factor * distance * tolerance
                row[f"{measure}_floor"] = floor * tolerance
            if method == "nuts":
                row |= {"rhat": 1.0, "ess": 900, "stopped": "ess", "floor_counts": False, "chains": 4} | (
                    reference or {}
                )
                row |= away if away and region == "away" else {}
            yield row | (fit if fit and method == "meanfield" else {})


def long_table(*cells, smoke=False):
    return judged(pd.DataFrame(row for rows in cells for row in rows), ["depth"], smoke)
