"""The tables of function_space; docs/experiments/function_space.md lists their columns."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnnexp.comparison.repeats import SCORES
from bnnexp.comparison.results import Assessed, assessed, long_table, timing
from bnnexp.experiments.function_space.compute import LINEAR, Design
from bnnexp.experiments.function_space.config import Config
from bnnexp.experiments.function_space.design import CLAIMED
from bnnexp.experiments.function_space.linear import known_distances
from bnnexp.experiments.function_space.means import means_of
from bnnexp.experiments.function_space.views import CELL
from bnnexp.inference.methods import REFERENCE
from bnnexp.numerics.model.prediction import ValuePrediction
from bnnexp.problems.builtin import diabetes
from bnnexp.runner.tables import TableRows, Tables, collect, select
from bnnexp.runner.unit import Results

# The long table's columns that `distances` has, each under its name there.
LABELS = [*CELL, "repeat", "method", "region", "reference"]
VERDICTS = {
    "prediction_verdict": "verdict",
    "prediction_reason_code": "reason_code",
    "spread_verdict": "spread_verdict",
    "spread_reason_code": "spread_reason_code",
    "converged": "converged",
    "reason": "doubt",
    "reason_code": "doubt_code",
}
OF_CHAINS = ["parameters", "reference", "rhat", "ess", "gradients", "transitions", "divergences"]


def _compared(table: pd.DataFrame) -> Tables:
    fits, scores = table[~table.is_reference], [name for name in SCORES if name in table]
    measures = fits.filter(regex="^(prediction|spread)_(distance|ratio|floor)|^distance_from_prior")
    verdicts = fits[list(VERDICTS)].rename(columns=VERDICTS)
    references, keys = select(table, is_reference=True, region="data"), [*CELL, "repeat", "region"]
    losses = references.set_index(keys).test_nll.rename("reference_test_nll")
    fits = fits.join(losses, on=keys)
    others = fits.reindex(columns=[*scores, losses.name, "elbo", "draws_gain", "gradients"])
    return {
        "distances": pd.concat([fits[LABELS], measures, verdicts, others], axis=1),
        "references": references[[*CELL, "repeat", *OF_CHAINS, *scores, "reason", "reason_code"]].astype(
            dict.fromkeys(("gradients", "transitions", "divergences"), int)
        ),
    }


def _linear(design: Design) -> Iterator[TableRows]:
    for cell in (cell for cell in design.cells if cell.labels == LINEAR._asdict()):
        for region, x in ("data", cell.regions.test_x), ("away", cell.regions.away_x):
            known = known_distances(cell.fit.target, diabetes.NOISE, x)
            columns = {f"known_{name}": known[name] for name in ("prediction_distance", "spread_distance")}
            yield "linear", {"repeat": cell.repeat, "region": region} | columns


def _bands(cells: Assessed) -> Iterator[TableRows]:
    drawn = set()
    for cell, methods in cells.items():
        source, train = (cell.labels["problem"], cell.labels["rows"]), cell.fit.data.train
        mixed = not methods[REFERENCE].reason_in("away")
        for method in (name for name in (*[REFERENCE] * mixed, *CLAIMED) if name in methods):
            if isinstance(grid := methods[method].predictions.get("grid"), ValuePrediction):
                band = {"mean": grid.mean[:, 0].astype(np.float32), "sd": grid.sd[:, 0].astype(np.float32)}
                yield (
                    "bands",
                    pd.DataFrame({**cell.labels, "method": method, "x": cell.split.grid[:, 0], **band}),
                )
                if source not in drawn:
                    drawn.add(source)
                    points = {"problem": source[0], "rows": source[1], "x": train[:, 0], "y": train[:, 1]}
                    yield "points", pd.DataFrame(points)


def make_tables(config: Config, results: Results) -> Tables:
    design: Design = results.plan.inputs
    cells = assessed(design.cells, results)
    overlaps = {cell.labels["problem"]: cell.split.overlap for cell in design.cells if not cell.repeat}
    places = [
        (
            "series",
            {"series": series.name, "line": line} | member._asdict() | {"overlap": overlaps[member.problem]},
        )
        for series, each in design.places.items()
        for line, member, _ in each
    ]
    tables = _compared(long_table(cells, results, config.budget == "smoke"))
    tables |= collect(places, _linear(design), _bands(cells))
    return tables | {"means": means_of(tables), "timing": timing(cells, results)}
