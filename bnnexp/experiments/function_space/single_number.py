"""Whether one number, such as hidden units per training row, predicts mean-field's error across a map."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from bnnexp.claims import Estimate, exact, over_repeats, unavailable
from bnnexp.comparison.keys import MEANFIELD
from bnnexp.comparison.repeats import logarithm
from bnnexp.experiments.function_space.config import Series
from bnnexp.experiments.function_space.views import CELL
from bnnexp.numerics.gaussian import Floats
from bnnexp.runner.tables import Tables, select

LEAST_CELLS = 8
FOUND_ON = "moons"  # so that problem cannot test the hypothesis
UNITS, ROWS_ALONE = "hidden units per row", "rows alone"
NUMBERS: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    UNITS: lambda cells: cells.depth * cells.width / cells.rows,
    "width per row": lambda cells: cells.width / cells.rows,
    "weights per row": lambda cells: cells.parameters / cells.rows,
    ROWS_ALONE: lambda cells: 1 / cells.rows,
}


def held_out_share(x: Floats, y: Floats) -> float:
    """The share of y's variance that is explained, where a line through the other points predicts each."""
    design = np.column_stack([np.ones(len(x)), x])
    hat = design @ np.linalg.pinv(design)
    if np.isclose(np.diag(hat), 1).any():  # the other points all have one x
        return np.nan
    # A point's error under the fit without it is its residual over one less its leverage.
    errors = (y - hat @ y) / (1 - np.diag(hat))
    return float(1 - np.square(errors).sum() / np.square(y - y.mean()).sum())


def _fits(tables: Tables, series: Series) -> pd.DataFrame:
    cells = select(tables["series"], series=series.name).drop_duplicates(CELL)
    sizes = tables["references"][[*CELL, "parameters"]].drop_duplicates()
    fits = select(tables["distances"], method=MEANFIELD, region="data", reference="mixed")
    return fits.merge(cells, on=CELL).merge(sizes, on=CELL)


def _explained(fits: pd.DataFrame, number: str) -> float:
    logs = fits.assign(x=np.log(NUMBERS[number](fits)), y=logarithm(fits.prediction_distance))
    cells = logs.groupby(CELL)[["x", "y"]].mean()
    return held_out_share(cells.x.to_numpy(), cells.y.to_numpy()) if len(cells) >= LEAST_CELLS else np.nan


def explained(tables: Tables, series: Series, number: str = UNITS) -> Estimate:
    """On logarithms. The interval is the jackknife's over the repeats."""
    fits = _fits(tables, series)
    if np.isnan(whole := _explained(fits, number)):
        return unavailable(f"needs {LEAST_CELLS} networks whose references mixed")
    if len(repeats := fits.repeat.unique()) == 1:
        return exact(whole).with_reason(over_repeats([whole]).reason)
    rest = np.array([_explained(fits[fits.repeat != repeat], number) for repeat in repeats])
    # The jackknife's pseudo-values, moved to lie around the statistic itself.
    found = over_repeats(whole + (len(rest) - 1) * (rest.mean() - rest), fits.overlap.iloc[0])
    return found.with_reason("" if fits.converged.all() else "a fit had not converged")
