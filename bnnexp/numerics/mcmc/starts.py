"""The `init` of `bnnexp.sample`: flat starting points, and the way back to named tensors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

Named = Mapping[str, Tensor | ArrayLike]
Init = Tensor | ArrayLike | Named | Iterable[tuple[str, Tensor]] | Sequence[Named]


@dataclass(frozen=True)
class Starts:
    flat: Tensor  # (chains, dimensions)
    parts: dict[str, Tensor]  # one chain's tensors, in the order of `flat`; empty for a flat `init`

    def argument(self, point: Tensor) -> Tensor | dict[str, Tensor]:
        """A point (dimensions,) in the form of `init`, through operations that keep the gradient."""
        if not self.parts:
            return point
        pieces = point.split([part.numel() for part in self.parts.values()])
        return {
            name: piece.reshape(part.shape).to(part)
            for (name, part), piece in zip(self.parts.items(), pieces, strict=True)
        }

    def by_name(self, draws: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        """(chains, draws, dimensions) -> (chains, draws, *shape) for each name."""
        named, start = {}, 0
        for name, part in self.parts.items():
            named[name] = draws[..., start : start + part.numel()].reshape(*draws.shape[:2], *part.shape)
            start += part.numel()
        return named


def _real(values: Any) -> Tensor:
    tensor = torch.as_tensor(values).detach()
    return tensor if tensor.dtype in (torch.float32, torch.float64) else tensor.to(torch.get_default_dtype())


def _named(dicts: Sequence[Named], chains: int) -> Starts:
    try:
        each = [{name: _real(value) for name, value in one.items()} for one in dicts]
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"each value in init must be a tensor or an array of numbers: {error}") from None
    shapes = [{name: part.shape for name, part in one.items()} for one in each]
    if len(each) not in (1, chains) or not shapes[0] or any(other != shapes[0] for other in shapes):
        raise ValueError(f"init must be a dict of tensors, or {chains} dicts with the same names and shapes")
    rows = [torch.cat([one[name].cpu().reshape(-1) for name in each[0]]) for one in each]
    return Starts(torch.stack(rows).expand(chains, -1), each[0])


def _flat(init: Any, chains: int) -> Starts:
    flat = _real(init)
    if flat.numel() == 0 or flat.ndim == 0 or flat.shape[:-1] not in ((), (chains,)):
        raise ValueError(
            f"init must have shape (dimensions,) or ({chains}, dimensions), not {tuple(flat.shape)}"
        )
    return Starts(flat.expand(chains, -1), {})


def starts_from(init: Init, chains: int) -> Starts:
    given: Any = list(init) if isinstance(init, Iterator) else init
    items = given if isinstance(given, list | tuple) else []
    if isinstance(given, Mapping | torch.nn.ParameterDict):
        starts = _named([dict(given.items())], chains)
    elif items and all(isinstance(item, Mapping) for item in items):
        starts = _named(items, chains)
    elif items and all(isinstance(item, tuple) and item and isinstance(item[0], str) for item in items):
        starts = _named([dict(items)], chains)
    else:
        starts = _flat(given, chains)
    if not starts.flat.numel():
        raise ValueError("init must hold at least one number")
    if not starts.flat.isfinite().all():
        raise ValueError("init must be finite")
    return starts
