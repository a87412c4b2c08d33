"""A posterior with all that takes the user's rows to it, and its predictions back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from bnnexp.data.dataset.encoding import FILLS
from bnnexp.data.dataset.loading import Dataset
from bnnexp.data.dataset.schema import TableSchema
from bnnexp.fitting.building import budget_for, model_for, prepared, settled
from bnnexp.fitting.keys import FitSettings
from bnnexp.fitting.residuals import residual_fault
from bnnexp.inference.distances import epistemic_sd
from bnnexp.inference.posterior import ImputedPosterior, Posterior
from bnnexp.inference.predictive import predict
from bnnexp.inference.settings import Budget
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import Prediction
from bnnexp.numerics.model.module import Builder
from bnnexp.numerics.target import Target
from bnnexp.numerics.torch_settings import standard_torch

INTERVAL = 0.05, 0.95
FILLED_ROWS = 1000  # at a time, since each becomes FILLS rows
# A prediction takes time for every draw, and neighbouring draws of Langevin's short chains differ little.
LANGEVIN_DRAWS = 400


@dataclass(frozen=True, eq=False)
class Fitted:
    recipe: FitSettings
    origin: TableSchema
    posterior: Posterior
    network: str = ""  # the name of the user's own, if it has one

    @property
    def warning(self) -> str:
        """Why it is not to be trusted, or is not what its method's name promises."""
        if self.posterior.reason:
            return f"This model is not to be trusted: {self.posterior.reason}."
        if self.posterior.diagnostics.get("reference") == "pooled":
            return (
                "The chains did not mix, so this model pools many short ones, and is not the exact posterior."
            )
        return ""

    def predict(self, rows: Floats, y: Floats | None = None, levels: Sequence[float] = ()) -> Prediction:
        """Rows (rows, features) and y are numbers in the user's units, or labels' places."""
        encoding, scaling = self.origin.encoding, self.origin.encoding.target.scaling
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
        return {name: np.concatenate([part[name] for part in found])[order] for name in found[0]}

    def table(self, rows: Floats) -> pd.DataFrame:
        """What `bnnexp predict` writes."""
        found = self.predict(rows, levels=INTERVAL)
        columns = prediction_columns(found, self.origin.encoding.target.labels)
        if "quantiles" in found:
            columns["low"], columns["high"] = found["quantiles"].T
        return pd.DataFrame(columns)

    @standard_torch()
    def functions(self, rows: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Joint draws of the noise-free value (count, rows), or of probabilities (count, rows, classes).

        No stored draw is taken again until all have been. Each fills the gaps in a way of its own.
        """
        encoding, draws = self.origin.encoding, self.posterior.arrays["draws"]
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


def target_for(
    recipe: FitSettings, data: Dataset, standardize: bool = True, build: Builder | None = None
) -> tuple[Dataset, Target, Budget]:
    """Also the data as the model encodes them. With no row held out, mixing is watched on them all."""
    recipe = settled(recipe, recipe.method, bool(data.encoding.target.labels))
    data = prepared(recipe, data, standardize)
    model = model_for(recipe, data, recipe.depth, build)  # refuses too many inputs before they fill memory
    x, y = data.encoded(data.train)
    return data, Target(model, x, y), budget_for(recipe, x)


@standard_torch()
def finished(fitted: Fitted, target: Target) -> Fitted:
    """As it is kept, with any doubt that its training rows raise."""
    posterior = fitted.posterior
    if not np.isfinite(posterior.outputs(target.x[:1])).all():
        raise FloatingPointError(f"The fit is not finite. {posterior.reason.capitalize()}")
    if fitted.recipe.method == "langevin":
        step = max(1, posterior.arrays["log_density"].size // LANGEVIN_DRAWS)
        each_draw = "draws", "log_density", "tally"
        kept = {name: posterior.arrays[name][:, step - 1 :: step].copy() for name in each_draw}
        posterior = replace(posterior, arrays={**posterior.arrays, **kept})
    reason = posterior.reason or residual_fault(posterior, target, fitted.origin.encoding)
    return replace(fitted, posterior=replace(posterior, reason=reason))


def prediction_columns(
    found: Mapping[str, Floats], labels: Sequence[str], prefix: str = ""
) -> dict[str, Any]:
    """As every table of predictions has them."""
    mean = found[f"{prefix}mean"]
    if labels:
        values = {f"p_{label}": p for label, p in zip(labels, mean.T, strict=True)}
    else:
        values = {"mean": mean[:, 0], "sd": found[f"{prefix}sd"][:, 0]}
    return values | {"epistemic_sd": epistemic_sd(found[f"{prefix}spread"])}
