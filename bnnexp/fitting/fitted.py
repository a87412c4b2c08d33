"""A posterior with all that takes the user's rows to it, and its predictions back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
import torch

from bnnexp.data.dataset.bounds import Bounds
from bnnexp.data.dataset.encoding import FILLS
from bnnexp.data.dataset.schema import TableSchema
from bnnexp.fitting.keys import FitSettings
from bnnexp.fitting.new_units import Units
from bnnexp.inference.posterior import ImputedPosterior, Posterior, ShiftedPosterior
from bnnexp.inference.predictive import predict
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.likelihoods.mixture import MixtureNoise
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
    units: Units | None = None  # if the training rows repeat for some

    @property
    def bounds(self) -> Bounds:
        likelihood, scale = self.posterior.model.likelihood, self.schema.encoding.target.scaling.scale
        if not isinstance(likelihood, MixtureNoise):
            return None, None
        low, high = (None if bound is None else scale * bound for bound in (likelihood.low, likelihood.high))
        return low, high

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

    def _posterior_for(self, gapped: bool, new: bool) -> Posterior:
        """For rows with cells to fill, or of new units."""
        posterior = ImputedPosterior.among(self.posterior, FILLS) if gapped else self.posterior
        if not (new and self.units):
            return posterior
        shifts = self.units.effects(math.prod(posterior.arrays["draws"].shape[:-1]))
        return ShiftedPosterior(posterior.model, {"shifts": shifts}, plain=posterior)

    def predict(self, rows: Floats, y: Floats | None = None, levels: Sequence[float] = ()) -> Prediction:
        """Rows (rows, features) and y are numbers in the user's units, or labels' places."""
        encoding, scaling = self.schema.encoding, self.schema.encoding.target.scaling
        are_gapped = encoding.unknown(rows).any(axis=1)
        are_new = self.units.are_new(rows) if self.units else np.zeros(len(rows), dtype=bool)
        found, places = [], []
        for gapped, new in product((False, True), repeat=2):
            if not len(chosen := np.flatnonzero((are_gapped == gapped) & (are_new == new))):
                continue
            posterior = self._posterior_for(gapped, new)
            inputs, step = (encoding.fills, FILLED_ROWS) if gapped else (encoding.inputs, FILLS * FILLED_ROWS)
            for own in np.split(chosen, range(step, len(chosen), step)):
                found.append(
                    predict(posterior, inputs(rows[own]), None if y is None else y[own], scaling, levels)
                )
                places.append(own)
        return found[0].joined(found, len(rows)).take(np.argsort(np.concatenate(places)))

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
        order = np.resize(rng.permutation(len(draws)), count)
        gapped = encoding.unknown(rows).any()
        versions = encoding.fills(rows).swapaxes(0, 1)[:count] if gapped else [encoding.inputs(rows)]
        outputs = np.empty((count, len(rows), self.posterior.model.network.outputs))
        for number, x in enumerate(versions):
            own = slice(number, None, len(versions))
            distinct, places = np.unique(order[own], return_inverse=True)
            part = replace(self.posterior, arrays={**self.posterior.arrays, "draws": draws[distinct]})
            for start in range(0, len(x), FILLED_ROWS):
                outputs[own, start : start + FILLED_ROWS] = part.outputs(x[start : start + FILLED_ROWS])[
                    places
                ]
        if self.units:
            # A unit's effect on a function is the same in all of its rows, and in every call.
            new, effects = self.units.are_new(rows), self.units.effects(len(draws))
            outputs[:, new] += effects[(order[:, None] + self.units.fingerprints(rows[new])) % len(draws)]
        model = self.posterior.model
        parameters = torch.from_numpy(draws[order, model.network.size :].astype(float))
        values = model.likelihood.function(torch.from_numpy(outputs), parameters).numpy()
        return encoding.target.scaling.centre + encoding.target.scaling.scale * values
