"""What the user's own method is given."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from bnnexp.errors import UserError
from bnnexp.fitting.networks import check_still_builds
from bnnexp.numerics.model import perceptron_of
from bnnexp.numerics.model.likelihood import Classification, Likelihood
from bnnexp.numerics.model.module import Builder, row_shape, started_anew, trainable
from bnnexp.numerics.model.perceptron import module_of
from bnnexp.numerics.model.prior import normal_log_density
from bnnexp.numerics.target import Target

# A likelihood's own parameter is summed over so many nodes. They start so many prior standard deviations to
# either side, and close in until so many of them are within so many nats of the best.
NODES, REACH, RESOLVED, NATS = 32, 8.0, 12, 25.0
MOST_NARROWINGS = 5


def _on_nodes(likelihood: Likelihood, outputs: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Values of its one parameter (..., nodes), and the log of each one's part in the marginal likelihood."""
    [mean], [sd] = likelihood.prior_means, likelihood.prior_sds
    steps = torch.linspace(0, 1, NODES, dtype=outputs.dtype, device=outputs.device)
    nodes = (mean + REACH * sd * (2 * steps - 1)).expand(*outputs.shape[:-2], -1)
    for narrowed in range(MOST_NARROWINGS):
        spacing, values = nodes[..., 1:2] - nodes[..., :1], nodes.unsqueeze(-1)
        terms = likelihood.log_density(outputs.unsqueeze(-3), values, y).sum(-1)
        found = nodes, terms + normal_log_density(values, [mean], [sd]) + spacing.log()
        likely = ~(found[1] < found[1].amax(-1, keepdim=True) - NATS)
        if narrowed and (likely.sum(-1) >= RESOLVED).all():
            break
        low = nodes.where(likely, math.inf).amin(-1, keepdim=True) - spacing
        high = nodes.where(likely, -math.inf).amax(-1, keepdim=True) + spacing
        nodes = low + (high - low) * steps
    return found


def parameters_given(target: Target, outputs: Tensor, rng: np.random.Generator) -> Tensor:
    """For each draw of the training rows' outputs, one of the likelihood's parameter: (draws, 1).

    That is its exact conditional, so exact draws of the outputs become exact draws of both.
    """
    y, found = torch.tensor(target.y).double(), []
    for part in outputs.split(max(1, 2**16 // target.rows)):
        nodes, terms = _on_nodes(target.model.likelihood, part.double(), y)
        chosen = (terms + torch.from_numpy(rng.gumbel(size=tuple(terms.shape)))).argmax(-1, keepdim=True)
        found.append(nodes.gather(-1, chosen))
    return torch.cat(found)


class Task:
    """The problem that `method(task, seed)` is to solve. These five names are stable.

    Attributes:
        x: the training rows as the network takes them: (rows, inputs), or for your own network of arrays
            (rows, *shape).
        y: their scaled targets, or their classes as whole numbers from 0, (rows,).

    >>> def untrained(task: Task, seed: int):
    ...     networks = [task.network() for _ in range(500)]
    ...     return lambda x: torch.stack([network(x) for network in networks])
    """

    def __init__(self, target: Target, build: Builder | None = None, shape: tuple[int, ...] = ()) -> None:
        self._build, self._inputs = build, shape or target.model.network.inputs
        self._model, prior = target.model, target.model.prior
        kind = torch.int64 if isinstance(target.model.likelihood, Classification) else torch.float32
        self.x, self.y = torch.tensor(target.x).float(), torch.tensor(target.y).to(kind)
        if build:
            check_still_builds(build, self._inputs, target.model.network, self.x)
            self.x = self.x.reshape(len(self.x), *row_shape(self._inputs))
        self._log_prior = prior.of_weights or prior.log_density

    def network(self) -> nn.Module:
        """A new module at a random start, which maps rows like `x` to (rows, outputs)."""
        if self._build:
            return started_anew(self._build, self._inputs, self._model.network.outputs)
        return module_of(perceptron_of(self._model))

    def log_likelihood(self, outputs: Tensor, y: Tensor | None = None) -> Tensor:
        """Summed over the rows: outputs (..., rows, outputs) -> (...). y defaults to `task.y`.

        A noise that the model learns is integrated out, so a method need only infer the weights.
        """
        likelihood, y = self._model.likelihood, (self.y if y is None else y).to(outputs)
        if y.ndim != 1:
            raise UserError(f"log_likelihood takes a y of shape (rows,), and got {tuple(y.shape)}.")
        if outputs.shape[-2:] != (wanted := (len(y), likelihood.outputs)):
            raise UserError(
                f"log_likelihood takes outputs of shape {wanted}, and got {tuple(outputs.shape)}."
            )
        if likelihood.size:
            return _on_nodes(likelihood, outputs, y)[1].logsumexp(-1)
        return likelihood.log_density(outputs, outputs.new_empty(0), y).sum(-1)

    def log_prior(self, weights: nn.Module | Tensor) -> Tensor:
        """Of a module from `network`, or of its flattened parameters: (..., weights) -> (...)."""
        if isinstance(weights, nn.Module):
            weights = nn.utils.parameters_to_vector(trainable(weights).values())
        if weights.shape[-1:] != (size := self._model.network.size,):
            raise UserError(f"log_prior takes the network's {size} weights, and got {tuple(weights.shape)}.")
        return self._log_prior(weights.cpu()).to(weights)
