"""What every method returns."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.kernel.outputs import predict
from bnnexp.numerics.model import Model


@dataclass(frozen=True, eq=False)
class Posterior:
    """A distribution over a network's outputs, here through `arrays["draws"]` of its weights.

    Those are (..., weights), or (..., weights + 1) with a learned log noise last; chains are a first axis.
    A method whose outputs do not come from such draws overrides `outputs` and `log_noise`.
    """

    model: Model
    arrays: Mapping[str, NDArray[Any]]
    diagnostics: Mapping[str, Any] = field(default_factory=dict)  # plain numbers and words, by column name
    reason: str = ""  # why it is not to be trusted, and what to do; empty if it is

    def outputs(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        """(rows, inputs) -> (draws, rows, outputs), the same draws in every call."""
        draws = self.arrays["draws"]
        return predict(self.model.architecture, draws.reshape(-1, draws.shape[-1]), x)

    def log_noise(self) -> NDArray[np.floating]:
        """Of each draw, (draws,), where the model learns it."""
        return self.arrays["draws"][..., -1].ravel()

    def saved(self) -> dict[str, Any]:
        """All but the model, as plain arrays."""
        return {**self.arrays, "diagnostics": json.dumps(dict(self.diagnostics)), "reason": self.reason}

    @classmethod
    def load(cls, model: Model, saved: Mapping[str, Any]) -> Self:
        arrays = {name: array for name, array in saved.items() if name not in ("diagnostics", "reason")}
        return cls(model, arrays, json.loads(str(saved["diagnostics"])), str(saved["reason"]))
