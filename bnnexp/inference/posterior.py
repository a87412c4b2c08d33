"""What every method returns."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.model import Model
from bnnexp.numerics.target import outputs_of
from bnnexp.reasons import Reason, reason_from_json, reason_json


@dataclass(frozen=True, eq=False)
class Posterior:
    """A distribution over a network's outputs, here through `arrays["draws"]` of its weights.

    In each draw the likelihood's own parameters follow the weights, and chains are a first axis. A method
    whose outputs do not come from such draws overrides `outputs` and `parameters`.
    """

    model: Model
    arrays: Mapping[str, NDArray[Any]]
    diagnostics: Mapping[str, Any] = field(default_factory=dict)  # plain numbers and words, by column name
    reason: Reason | None = None  # why it is not to be trusted

    def outputs(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        """(rows, inputs) -> (draws, rows, outputs), the same draws in every call."""
        draws = self.arrays["draws"]
        return outputs_of(self.model.network, draws.reshape(-1, draws.shape[-1]), x)

    def parameters(self) -> NDArray[np.floating]:
        """The likelihood's own in each draw, (draws, parameters)."""
        if not (count := self.model.likelihood.size):
            return np.empty((1, 0))
        return self.arrays["draws"][..., -count:].reshape(-1, count)

    def saved(self) -> dict[str, Any]:
        """All but the model, as plain arrays."""
        diagnostics, reason = json.dumps(dict(self.diagnostics)), reason_json(self.reason)
        return {**self.arrays, "diagnostics": diagnostics, "reason": reason}

    @classmethod
    def load(cls, model: Model, saved: Mapping[str, Any]) -> Self:
        arrays = {name: array for name, array in saved.items() if name not in ("diagnostics", "reason")}
        return cls(
            model, arrays, json.loads(str(saved["diagnostics"])), reason_from_json(str(saved["reason"]))
        )


@dataclass(frozen=True, eq=False)
class ImputedPosterior(Posterior):
    """Draws that are shared out among several versions of each row, so x is (rows, versions, inputs)."""

    parts: Sequence[Posterior] = ()

    @classmethod
    def among(cls, posterior: Posterior, versions: int) -> "ImputedPosterior":
        draws = posterior.arrays["draws"].reshape(-1, posterior.arrays["draws"].shape[-1])
        places = np.arange(-(-len(draws) // versions) * versions).reshape(-1, versions).T % len(draws)
        parts = [replace(posterior, arrays={**posterior.arrays, "draws": draws[own]}) for own in places]
        return cls(posterior.model, {"draws": draws[places]}, parts=parts)

    def outputs(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        return np.concatenate([part.outputs(x[:, version]) for version, part in enumerate(self.parts)])


@dataclass(frozen=True, eq=False)
class ShiftedPosterior(Posterior):
    """Another posterior, to whose outputs each draw adds its own row of `arrays["shifts"]`."""

    plain: Posterior = field(kw_only=True)

    def outputs(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        return self.plain.outputs(x) + self.arrays["shifts"][:, None]

    def parameters(self) -> NDArray[np.floating]:
        return self.plain.parameters()
