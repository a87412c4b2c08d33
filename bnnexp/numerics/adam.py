"""Adam on a list of tensors, and the cosine decay of its rate."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from bnnexp.numerics.kernel.adam_step import BETA1, EPSILON, compiled_step


class Adam:
    """Updates `parameters`, which are contiguous and in single precision, in place (Kingma and Ba, 2015).

    `torch.optim.Adam` takes the same steps, but making one imports torch's compiler: seconds a process.
    Its functional form spends longer sorting the tensors than a small step takes.
    """

    def __init__(self, parameters: Sequence[Tensor], amsgrad: bool = False, beta2: float = 0.999) -> None:
        self.parameters, self.amsgrad, self.beta2 = list(parameters), amsgrad, beta2
        # The gradient's mean, its mean square, and the largest mean square so far.
        self.moments = [tensor.new_zeros(3, *tensor.shape) for tensor in parameters]
        self._steps = 0
        self._look_at_memory()

    def _look_at_memory(self) -> None:
        pairs = zip(self.parameters, self.moments, strict=True)
        # Views, since the kernel writes through them.
        self._flat = [
            (own.view(-1).numpy(), moments.view(3, -1).numpy()) for own, moments in pairs if own.is_cpu
        ]

    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        """One step of descent."""
        self._steps += 1
        rate, correction = rate / (1 - float(BETA1) ** self._steps), (1 - self.beta2**self._steps) ** -0.5
        if not self._flat:
            return self._step_by_torch(gradients, rate, correction)
        for (values, moments), gradient in zip(self._flat, gradients, strict=True):
            # The kernel checks no bounds.
            flat = np.ascontiguousarray(gradient.numpy(), np.float32).reshape(len(values))
            compiled_step()(values, flat, moments, rate, self.beta2, correction, self.amsgrad)

    def _step_by_torch(self, gradients: Sequence[Tensor], rate: float, correction: float) -> None:
        for values, (first, second, largest), gradient in zip(
            self.parameters, self.moments, gradients, strict=True
        ):
            first.lerp_(gradient, 1 - float(BETA1))
            second.lerp_(gradient.square(), 1 - self.beta2)
            square = torch.maximum(largest, second, out=largest) if self.amsgrad else second
            values.addcdiv_(first, square.sqrt() * correction + float(EPSILON), value=-rate)

    def keep(self, members: Tensor) -> None:
        """Go on with these entries of the first axis alone; `parameters` become new tensors."""
        self.parameters[:] = [tensor[members] for tensor in self.parameters]
        self.moments = [moments[:, members].contiguous() for moments in self.moments]
        self._look_at_memory()


def cosine_decay(rate: float, progress: float) -> float:
    """What is left of a rate at `progress` from 0 to 1."""
    return rate * (1 + math.cos(math.pi * progress)) / 2
