"""How a saved model knows the user's network again: by its outputs at some of the model's own draws."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import ConfigDict

from bnnexp.data.dataset.encoding import FILLS
from bnnexp.data.dataset.schema import TableSchema
from bnnexp.errors import UserError
from bnnexp.fitting.fitted import Fitted
from bnnexp.fitting.networks import drafted, name_of, quickest_form
from bnnexp.migrations.models import probe_weights
from bnnexp.numerics.model.module import Builder
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.probe import Probe, some_rows, with_distant_rows
from bnnexp.numerics.torch_settings import standard_torch
from bnnexp.runner.user_code import blamed

DRAWS = 16
PROBE_ARRAYS = tuple(f"probe_{own.name}" for own in fields(Probe))


def _rows_like(schema: TableSchema) -> NDArray[np.float32]:
    """Inputs from all over each feature's range, since a model holds no training row."""
    encoding = schema.encoding
    blank, ends = np.full((1, len(encoding.features)), np.nan), np.transpose(schema.ranges)
    if not encoding.spreads_gaps:
        between = np.random.default_rng(0).uniform(ends[0], ends[1], (FILLS, ends.shape[1]))
        return encoding.inputs(np.vstack([between, ends]))
    return np.vstack([encoding.fills(blank)[0], encoding.inputs(ends)])


@standard_torch()
def probe_arrays(fitted: Fitted) -> dict[str, NDArray[np.float32]]:
    network, draws = fitted.posterior.model.network, fitted.posterior.arrays["draws"]
    weights = some_rows(draws.reshape(-1, draws.shape[-1]), DRAWS)[:, : network.size]
    with blamed(f"The network {fitted.network}"):
        x = with_distant_rows(network, torch.from_numpy(_rows_like(fitted.schema)))
        probe = Probe.of(network, torch.tensor(weights).float(), x)
    return dict(zip(PROBE_ARRAYS, (own.numpy() for own in vars(probe).values()), strict=True))


@dataclass(frozen=True)
class Signature:
    """What a saved model says of the user's network, beside its probe. It is no code, and names no file."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: str
    sizes: tuple[int, int]  # inputs and outputs
    weights: int

    def suits(self, arrays: dict[str, NDArray[np.floating]]) -> bool:
        """Whether these can be its probe."""
        x, outputs = (arrays.get(name, np.empty(0)) for name in PROBE_ARRAYS[1:])
        weights = arrays.get(PROBE_ARRAYS[0], np.empty((1, self.weights), np.float32))
        shapes = [own.shape[1:] if own.dtype == np.float32 else None for own in (weights, x, outputs)]
        wanted = [(size,) for size in (self.weights, *self.sizes)]
        return shapes == wanted and len(outputs) == len(weights) * len(x) > 0

    @standard_torch()
    def matching(
        self, build: Builder, arrays: dict[str, NDArray[np.floating]], shape: tuple[int, ...]
    ) -> Network:
        """The checks of a fit are not made again, so a stricter one locks nobody out of a model."""
        weights, x, outputs = (torch.tensor(arrays.get(name, [])) for name in PROBE_ARRAYS)
        with blamed(f"The network {name_of(build)}"):
            network, module = drafted(build, shape or self.sizes[0], self.sizes[1])
            if network.size != self.weights:
                fault = f"it has {network.size:,} weights, and that had {self.weights:,}"
            elif not Probe(weights if len(weights) else probe_weights(module, x), x, outputs).agrees_with(
                network
            ):
                fault = "the same weights give other outputs"
            else:
                return quickest_form(network, module, x)
        raise UserError(
            f"{name_of(build)} is not the network {self.name} that this model was fitted with: {fault}. "
            "Give that one as it was then, or fit again."
        )
