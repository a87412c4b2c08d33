"""The one path from keys and a table to a finished model: `prepare`, a method's work, and then `finished`."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset.loading import Dataset
from bnnexp.errors import UserError
from bnnexp.fitting.building import encoded, model_for, note_on_bounds, resolved
from bnnexp.fitting.fitted import Fitted
from bnnexp.fitting.keys import FitSettings, ModelKeys
from bnnexp.fitting.networks import name_of, warnings_on
from bnnexp.fitting.new_units import Units
from bnnexp.fitting.residuals import moment_reason, residual_reason
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.reduction import without_reductions
from bnnexp.inference.regions import Regions
from bnnexp.inference.registry import Method
from bnnexp.inference.settings import Budget, Sampling, Training
from bnnexp.inference.stages import LEAST_DRAWS
from bnnexp.numerics.model.module import Builder
from bnnexp.numerics.target import Target
from bnnexp.numerics.torch_settings import standard_torch
from bnnexp.report.reasons import in_words
from bnnexp.report.words import capital


def budget_for(
    keys: ModelKeys, watched: NDArray[np.floating], device: str = "cpu", regions: Regions | None = None
) -> Budget:
    draws = max(LEAST_DRAWS, keys.ess)
    sampling = Sampling(keys.chains, keys.warmup, draws, watched, keys.ess, keys.gradients, regions=regions)
    return Budget(sampling, Training(keys.steps, keys.restarts, device, regions=regions))


@dataclass(frozen=True, eq=False)
class PreparedFit:
    """A model of a table's training rows, which a method has still to fit."""

    settings: FitSettings
    data: Dataset  # as the model encodes it
    target: Target
    build: Builder | None = None  # of the user's network

    @property
    def method(self) -> Method:
        return Method(self.settings.method)

    @property
    def budget(self) -> Budget:
        """With no row held out, mixing is watched on them all."""
        return budget_for(self.settings, self.target.x)

    @property
    def network_notes(self) -> list[str]:
        """What became of a network that the keys do not describe."""
        if not (self.build or self.settings.prior_file):
            return []
        name, size = name_of(self.build) or "that of the saved prior", self.target.model.network.size
        speed = (
            "is compiled"
            if self.target.compiled
            else "runs through autograd, which is slower than the kernel"
        )
        return [
            f"The network is {name}, with {size:,} weights, so depth, width and activation do not apply. "
            f"It {speed}."
        ]

    @property
    def assumptions(self) -> list[str]:
        """What the model takes from the table that the user did not state."""
        notes = note_on_bounds(resolved(self.settings, self.data), self.data)
        if self.data.unit_features:
            notes.append(f"{self.data.units_in_words} A new unit's prediction is less sure.")
        return notes

    def by(self, method: str) -> "PreparedFit":
        """The very same model under another method, whatever that one's own defaults are."""
        return replace(
            self, settings=resolved(self.settings, self.data).model_copy(update={"method": method})
        )

    @standard_torch()
    def finished(self, posterior: Posterior) -> Fitted:
        """The method's result as it is kept, once its training rows have been checked."""
        if not np.isfinite(posterior.outputs(self.target.x[:1])).all():
            raise FloatingPointError(f"The fit is not finite. {capital(in_words(posterior.reason))}")
        posterior = self.method.thinned(without_reductions(posterior))
        reason = posterior.reason or residual_reason(posterior, self.target, self.data.encoding)
        reason = reason or moment_reason(posterior, self.target, self.data.encoding.target.scaling)
        if reason and (self.build or self.settings.prior_file):  # no key shapes it, so the advice differs
            reason = reason.given(network="own" if self.build else "saved")
        units = Units.fit(self.data, posterior) if self.data.unit_features else None
        return Fitted(
            self.settings, self.data.schema, replace(posterior, reason=reason), name_of(self.build), units
        )


@standard_torch()
def prepare(settings: FitSettings, data: Dataset, build: Builder | None = None) -> PreparedFit:
    """Raises `UserError` for keys that do not suit the table, before any work."""
    definite = resolved(settings, data)
    data = encoded(definite, data, build)
    model = model_for(definite, data, build)  # refuses too many inputs before they fill memory
    target = Target(model, *data.encoded(data.train))
    method, why = Method(settings.method).suited_to(target)
    if not method:
        raise UserError(f"{why} Choose another method.")
    data = replace(data, notes=(*data.notes, *warnings_on(model.network), *filter(None, [why])))
    return PreparedFit(settings.model_copy(update={"method": method.name}), data, target, build)
