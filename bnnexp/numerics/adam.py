"""Adam on a list of tensors, and the cosine decay of its rate."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

FLUSH_EVERY, NEGLIGIBLE = 100, 1e-30  # in so many steps a moment falls by 0.9¹⁰⁰, to no less than 1e-35


class Adam:
    """The state for torch's fused Adam, which updates `parameters` in place.

    `torch.optim.Adam` takes the same steps, but making one imports torch's compiler: seconds a process.
    Its functional form spends longer sorting the tensors than a small step takes.
    """

    def __init__(self, parameters: Sequence[Tensor], amsgrad: bool = False, beta2: float = 0.999) -> None:
        self.parameters = list(parameters)
        self.amsgrad, self.beta2 = amsgrad, beta2
        self.first, self.second, self.largest = ([torch.zeros_like(p) for p in parameters] for _ in range(3))
        self.count = torch.zeros((), dtype=torch.float32, device=parameters[0].device)
        self._steps = 0

    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        """One step of descent."""
        # The fused kernel walks memory in order, whatever the strides are.
        dense = [gradient.contiguous() for gradient in gradients]
        self._steps += 1
        counts = [self.count.fill_(self._steps)] * len(dense)
        with torch.no_grad():
            torch._fused_adam_(
                self.parameters, dense, self.first, self.second, self.largest if self.amsgrad else [], counts,
                lr=rate, beta1=0.9, beta2=self.beta2, weight_decay=0.0, eps=1e-8, amsgrad=self.amsgrad,
                maximize=False,
            )  # fmt: skip
        # A dead unit's moment decays into denormal numbers and stays there, and they slow Intel's cores.
        if self._steps % FLUSH_EVERY == 0:
            for moment in self.first:
                moment.masked_fill_(moment.abs() < NEGLIGIBLE, 0)

    def keep(self, members: Tensor) -> None:
        """Go on with these entries of the first axis alone; `parameters` become new tensors."""
        for tensors in (self.parameters, self.first, self.second, self.largest):
            tensors[:] = [tensor[members] for tensor in tensors]


def cosine_decay(start: float, end: float, progress: float) -> float:
    """The rate at `progress` from 0 to 1."""
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2
