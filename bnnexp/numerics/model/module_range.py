"""Whether a module's outputs can reach the values that the likelihood needs of them."""

import re

import numpy as np
import torch
from torch import Tensor

from bnnexp.errors import UserError
from bnnexp.numerics.model.likelihood import Classification, Likelihood
from bnnexp.numerics.model.module import ModuleNetwork, graph_of
from bnnexp.numerics.model.probe import seeded_weights, some_rows

ROWS = 64
SCALES = [8.0**power for power in range(7) for _ in range(4)]
SURE = 0.95  # a probability that a classifier must be able to give
# The noise may account for this share of the targets at each end, and for this share of the range between.
TAIL = 0.02
BOUNDING = re.compile(
    r"(Softplus|Softmax|Sigmoid|LogSigmoid|Tanh|Hardtanh|Hardsigmoid|Relu|Elu|Gelu|Silu|Exp|Abs|Clamp|Pow|Sqrt"
    r"|Sin|Cos)(Min|Max)?Backward"
)


def _last_bound(network: ModuleNetwork, x: Tensor) -> str:
    """The operation nearest to the outputs that has a bounded range, as in "softplus"."""
    with torch.enable_grad():
        nodes = graph_of(network.forward(seeded_weights(network, [1.0])[0].requires_grad_(), x))
    return next((found[1].lower() for node in nodes if (found := BOUNDING.match(node.name()))), "activation")


def _shortfall(outputs: Tensor, likelihood: Likelihood, y: Tensor) -> str:
    """What no row of the outputs (rows, outputs) reaches; or nothing."""
    values = likelihood.function(outputs, outputs.new_tensor(likelihood.prior_means)).nan_to_num()
    if isinstance(likelihood, Classification):
        # Of many classes, these few weights need not favour every one.
        best = float(values.amax(0).min() if likelihood.classes == 2 else values.max())
        return f"give a class a probability over {best:.2f}, since they are taken as logits" * (best < SURE)
    low, high = np.quantile(y.numpy(), [TAIL, 1 - TAIL])
    if values.min() > low + TAIL * (high - low) or values.max() < high - TAIL * (high - low):
        missed = ((y < values.min()) | (y > values.max())).double().mean()
        return f"reach {missed:.0%} of the targets, which are rescaled and may be negative"
    if not ((outputs[:, 1:].amin(0) < 0) & (outputs[:, 1:].amax(0) > 0)).all():
        return "take both signs after the first, which are logarithms or logits"
    return ""


@torch.no_grad()
def check_range(network: ModuleNetwork, likelihood: Likelihood, x: Tensor, y: Tensor) -> None:
    """Raises `UserError` unless some weights, however large, take the outputs where they have to go."""
    x, draws = some_rows(x, ROWS), seeded_weights(network, SCALES)
    outputs = torch.cat([network.forward(weights, x) for weights in (*draws, *-draws)]).double()
    outputs = outputs[~outputs.isnan().any(1)].clamp(-1e30, 1e30)
    if len(outputs) and (shortfall := _shortfall(outputs, likelihood, y)):
        raise UserError(
            f"The outputs of {network.name} cannot {shortfall}. Remove its last {_last_bound(network, x)}."
        )
