"""For a network that the kernel lacks: torch differentiates that, and the kernel does the rest."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.numerics.kernel.density import density_of
from bnnexp.numerics.kernel.given_outputs import at_outputs
from bnnexp.numerics.model import Model
from bnnexp.numerics.target.autograd import AutogradDensity, as_tensor
from bnnexp.numerics.target.recording import as_one_step


class HybridDensity(AutogradDensity):
    """In single precision. The prior has no factor."""

    def __init__(self, model: Model, x: NDArray[Any], y: NDArray[Any], temperature: float) -> None:
        super().__init__(model, x, y, temperature)
        self._network, self._x, self._rest = model.network, as_tensor(x), density_of(model, x, y, temperature)

    def _at_outputs(self, positions: Tensor, outputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(torch.from_numpy, at_outputs(self._rest, positions.numpy(), outputs.numpy())))

    def _value_and_gradient(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        network = self._network
        with torch.inference_mode(False), torch.enable_grad():
            weights = positions[..., : network.size].float().requires_grad_()
            outputs = network.forward(weights, self._x)
            each = positions.reshape(-1, positions.shape[-1])
            values, gradients, slopes = as_one_step(
                self._at_outputs, each, outputs.detach().reshape(len(each), len(self._x), network.outputs)
            )
            [of_weights] = torch.autograd.grad(outputs, weights, slopes.view(outputs.shape))
        gradients = gradients.view(positions.shape)
        gradients[..., : network.size].add_(of_weights)
        return values.view(positions.shape[:-1]), gradients
