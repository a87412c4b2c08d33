"""Adam on a list of tensors, and the cosine decay of its rate."""

import math
from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """The state for torch's fused Adam, which updates `parameters` in place.

    `torch.optim.Adam` takes the same steps, but making one imports torch's compiler: seconds a process.
    """

    def __init__(self, parameters: Sequence[Tensor], amsgrad: bool = False, beta2: float = 0.999) -> None:
        self.parameters = list(parameters)
        self.amsgrad, self.beta2 = amsgrad, beta2
        self.first, self.second, self.largest = ([torch.zeros_like(p) for p in parameters] for _ in range(3))
        self.steps = [torch.zeros((), dtype=torch.float32, device=p.device) for p in parameters]

    def step(self, gradients: Sequence[Tensor], rate: float | Sequence[float]) -> None:
        """One step of descent, at one rate or at one for each parameter."""
        # The fused kernel walks memory in order, whatever the strides are.
        dense = [gradient.contiguous() for gradient in gradients]
        state = self.parameters, dense, self.first, self.second, self.largest, self.steps
        rates, end = rate if isinstance(rate, Sequence) else [rate] * len(dense), 0
        for shared, run in groupby(rates):
            start, end = end, end + len(list(run))
            parameters, slopes, first, second, largest, steps = (tensors[start:end] for tensors in state)
            with torch.no_grad():
                adam(
                    parameters, slopes, first, second, largest if self.amsgrad else [], steps,
                    fused=True, amsgrad=self.amsgrad, beta1=0.9, beta2=self.beta2, lr=shared,
                    weight_decay=0.0, eps=1e-8, maximize=False,
                )  # fmt: skip

    def keep(self, members: Tensor) -> None:
        """Go on with these entries of the first axis alone; `parameters` become new tensors."""
        for tensors in (self.parameters, self.first, self.second, self.largest):
            tensors[:] = [tensor[members] for tensor in tensors]


def cosine_decay(start: float, end: float, progress: float) -> float:
    """The rate at `progress` from 0 to 1."""
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2
