"""A posterior with all that takes the user's rows to it, and its predictions back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from bnnexp.data.dataset.encoding import FILLS
from bnnexp.data.dataset.schema import TableSchema
from bnnexp.fitting.keys import FitSettings
from bnnexp.inference.posterior import ImputedPosterior, Posterior
from bnnexp.inference.predictive import predict
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.prediction import Prediction, ValuePrediction
from bnnexp.numerics.torch_settings import standard_torch
from bnnexp.report.reasons import in_words

INTERVAL = 0.05, 0.95
FILLED_ROWS = 1000  # at a time, since each becomes FILLS rows


@dataclass(frozen=True, eq=False)
class Fitted:
    settings: FitSettings
    schema: TableSchema
    posterior: Posterior
    network: str = ""  # the name of the user's own, if it has one

    @property
    def warning(self) -> str:
        """Why it is not to be trusted, or is not what its method's name promises."""
        if self.posterior.reason:
            return f"This model is not to be trusted: {in_words(self.posterior.reason)}."
        if self.posterior.diagnostics.get("reference") == "pooled":
            return (
                "The chains did not mix, so this model pools many short ones, and is not the exact posterior."
            )
        return ""

    def predict(self, rows: Floats, y: Floats | None = None, levels: Sequence[float] = ()) -> Prediction:
        """Rows (rows, features) and y are numbers in the user's units, or labels' places."""
        encoding, scaling = self.schema.encoding, self.schema.encoding.target.scaling
        open_rows = np.isnan(rows).any(axis=1) & encoding.spreads_gaps
        whole, gapped = np.flatnonzero(~open_rows), np.flatnonzero(open_rows)
        parts = [(self.posterior, encoding.inputs, whole)] if len(whole) else []
        shared = ImputedPosterior.among(self.posterior, FILLS) if len(gapped) else self.posterior
        parts += [
            (shared, encoding.fills, gapped[n : n + FILLED_ROWS]) for n in range(0, len(gapped), FILLED_ROWS)
        ]
        found = [
            predict(posterior, inputs(rows[own]), None if y is None else y[own], scaling, levels)
            for posterior, inputs, own in parts
        ]
        order = np.argsort(np.concatenate([whole, gapped]))
        return found[0].joined(found).take(order)

    def table(self, rows: Floats) -> pd.DataFrame:
        """What `bnnexp predict` writes."""
        found = self.predict(rows, levels=INTERVAL)
        columns = found.columns(self.schema.encoding.target.labels)
        if isinstance(found, ValuePrediction):
            columns["low"], columns["high"] = found.quantiles.T
        return pd.DataFrame(columns)

    @standard_torch()
    def functions(self, rows: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Joint draws of the noise-free value (count, rows), or of probabilities (count, rows, classes).

        No stored draw is taken again until all have been. Each fills the gaps in a way of its own.
        """
        encoding, draws = self.schema.encoding, self.posterior.arrays["draws"]
        draws = draws.reshape(-1, draws.shape[-1])
        chosen = draws[np.resize(rng.permutation(len(draws)), count)]
        gapped = np.isnan(rows).any() and encoding.spreads_gaps
        versions = encoding.fills(rows).swapaxes(0, 1)[:count] if gapped else [encoding.inputs(rows)]
        outputs = np.empty((count, len(rows), self.posterior.model.network.outputs))
        for number, x in enumerate(versions):
            own = slice(number, None, len(versions))
            part = replace(self.posterior, arrays={**self.posterior.arrays, "draws": chosen[own]})
            for start in range(0, len(x), FILLED_ROWS):
                outputs[own, start : start + FILLED_ROWS] = part.outputs(x[start : start + FILLED_ROWS])
        values = self.posterior.model.likelihood.function(torch.from_numpy(outputs)).numpy()
        return encoding.target.scaling.centre + encoding.target.scaling.scale * values
