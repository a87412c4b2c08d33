"""The user's network: checked on the table's own rows, and compiled if the kernel supports it."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile
from timeit import repeat
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bnnexp.errors import UserError
from bnnexp.numerics.model.likelihood import Classification, Likelihood
from bnnexp.numerics.model.module import Builder, InputSize, ModuleNetwork, built, trainable
from bnnexp.numerics.model.module_checks import checked_activations
from bnnexp.numerics.model.module_range import check_range
from bnnexp.numerics.model.module_weights import checked_parameters, fan_ins, listed, set_weights
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.perceptron import LAYERS, Perceptron
from bnnexp.numerics.model.probe import Probe, behaviour_of, seeded_weights, some_rows
from bnnexp.numerics.target.autograd import as_tensor
from bnnexp.numerics.torch_settings import standard_torch
from bnnexp.runner.user_code import UserCode, blamed

CHECKED_ROWS, PROBED_ROWS = 256, 16
MAX_PARAMETERS = 500_000
ACTIVATIONS = {kind: name for name, kind in LAYERS.items()} | {nn.LeakyReLU: "leaky"}


def name_of(build: Builder | None) -> str:
    if build is None:
        return ""
    return build.name if isinstance(build, UserCode) else getattr(build, "__name__", type(build).__name__)


def _flattened(module: nn.Module) -> Iterator[nn.Module]:
    """A subclass of `Sequential` counts as one, unless it has a `forward` of its own."""
    if type(module).forward is nn.Sequential.forward and isinstance(module, nn.Sequential):
        for layer in module:
            yield from _flattened(layer)
    else:
        yield module


def _is_plain(layer: nn.Module) -> bool:
    """A hook, or a `forward` of this one layer's own, may act only at weights that no probe has."""
    for register in (layer.register_forward_hook, layer.register_forward_pre_hook):
        with register(print) as handle:  # the only way to see the others
            if len(handle.hooks_dict_ref() or ()) > 1:
                return False
    return "forward" not in vars(layer)


def _as_perceptron(network: ModuleNetwork, module: nn.Module, probe: Probe) -> Perceptron | None:
    """If it is `Linear` layers with biases, and one kind of activation between them, after any `Flatten`."""
    if not all(map(_is_plain, module.modules())):
        return None
    layers = list(dropwhile(lambda layer: type(layer) is nn.Flatten, _flattened(module)))
    linear, between = layers[::2], layers[1::2]
    if len(layers) % 2 == 0 or not all(type(layer) is nn.Linear for layer in linear):
        return None
    kinds = {(ACTIVATIONS.get(type(layer)), getattr(layer, "negative_slope", 0.0)) for layer in between}
    activation, slope = next(iter(kinds), ("relu", 0.0))
    if len(kinds) > 1 or not activation or any(getattr(own, "approximate", "") == "tanh" for own in between):
        return None
    sizes = (network.inputs, *(len(layer.weight) for layer in linear if isinstance(layer, nn.Linear)))
    found = Perceptron(sizes, activation, slope)
    # A missing bias, or a shared or frozen weight, shows here.
    return found if probe.agrees_with(found) else None


def _batches(network: ModuleNetwork, x: Tensor) -> bool:
    weights = seeded_weights(network, [1.0, 1.0]).requires_grad_()
    try:
        # torch warns where it would only loop over the draws itself.
        with warnings.catch_warnings(action="error"):
            replace(network, batches=True).forward(weights, x).sum().backward()
    except Exception:  # such as a branch on a tensor's value
        return False
    return True


def check_size(network: Network, subject: str = "", limit: int = MAX_PARAMETERS) -> None:
    if network.size > limit:
        raise UserError(
            f"{subject or f'At depth {network.depth} the network'} has {network.size:,} parameters, over the "
            f"limit of {limit:,}. Make it narrower or shallower, or give it fewer inputs."
        )


def drafted(build: Builder, inputs: InputSize, outputs: int) -> tuple[ModuleNetwork, nn.Module]:
    """A network that has not yet been run, and a module of it to try things on."""
    name, module = name_of(build), built(build, inputs, outputs)
    weights = trainable(module)
    if not weights:
        raise UserError(f"{name} has no trainable parameter.")
    shapes = tuple((own, tuple(weight.shape)) for own, weight in weights.items())
    guessed = tuple(max(1, math.prod(shape[1:])) for _, shape in shapes)
    check_size(network := ModuleNetwork(name, (inputs, outputs), shapes, guessed, build), name)
    return network, module


def _probe_of(network: Network, x: Tensor) -> Probe:
    return Probe.of(network, seeded_weights(network, [0.3, 1.0, 1.0, 3.0]), some_rows(x, PROBED_ROWS))


@torch.enable_grad()
def quickest_form(network: ModuleNetwork, module: nn.Module, x: Tensor) -> Network:
    """A perceptron if it is one, and otherwise with what some rows x show of how it can be run."""
    x = some_rows(x, PROBED_ROWS)
    network = replace(network, fan_ins=fan_ins(module, network.shaped(x)))
    probe = _probe_of(network, x)
    return _as_perceptron(network, module, probe) or replace(
        network, probe=probe, batches=_batches(network, x)
    )


def check_still_builds(build: Builder, inputs: InputSize, network: Network, x: Tensor) -> None:
    """For a module that is built later, perhaps in a queued job, to stand for a network of the same code."""
    with blamed(f"The network {name_of(build)}"):
        draft, module = drafted(build, inputs, network.outputs)
        probe = network.probe if isinstance(network, ModuleNetwork) else _probe_of(network, x)
        replace(draft, probe=probe).check_is_own(module)


def _meaning_of_outputs(likelihood: Likelihood) -> str:
    if isinstance(likelihood, Classification):
        return "Two classes take one logit, and more take one each."
    return "The first output is the prediction, and any others describe the noise." + (
        " For a network with one output, set noise=null (None in Python)." * (likelihood.outputs > 1)
    )


@torch.no_grad()
def _check_finite(network: ModuleNetwork, x: Tensor) -> None:
    if not any(network.forward(own, x).isfinite().all() for own in seeded_weights(network, [0.3] * 4)):
        raise UserError(
            f"{network.name} gives NaN or infinity on the table's rows. Every weight may be negative, and so "
            "may a feature, unless scaling=none keeps it as it is."
        )


def _seconds_a_row(network: ModuleNetwork, x: Tensor) -> float:
    """Of a gradient, beyond torch's cost of a call."""
    weights = seeded_weights(network, [1.0])[0].requires_grad_()

    def seconds(rows: Tensor) -> float:
        return min(repeat(lambda: network.forward(weights, rows).sum().backward(), repeat=3, number=1))

    return max(0.0, seconds(x) - seconds(x[:2])) / len(x)


def warnings_on(network: Network) -> list[str]:
    if not (isinstance(network, ModuleNetwork) and network.idle):
        return []
    return [
        f"Warning: No gradient reaches {listed(list(network.idle))} of {network.name}. Remove a parameter "
        "that is unused. One that only chooses a branch is inferred poorly, since no gradient leads to the "
        "best branch."
    ]


@standard_torch()
def network_of(
    build: Builder,
    likelihood: Likelihood,
    x: NDArray[np.floating],
    y: NDArray[np.floating],
    shape: tuple[int, ...] = (),
) -> Network:
    """Checked on the encoded training rows. Raises `UserError`, with the layer or the line at fault.

    `shape` is that of a row, if the rows came as an array.
    """
    name, every_row = name_of(build), as_tensor(x)
    rows = some_rows(every_row, min(len(x), CHECKED_ROWS))
    with blamed(f"The network {name}"), torch.enable_grad(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        draft, module = drafted(build, shape or x.shape[1], likelihood.outputs)
        # Its own start may hide a layer behind weights of zero.
        set_weights(module, weights := seeded_weights(draft, [0.5])[0])
        activations = checked_activations(
            module, name, draft.shaped(rows), draft.outputs, _meaning_of_outputs(likelihood)
        )
        draft.forward(weights, rows[:1])  # a lone row must pass too
        _check_finite(draft, rows)
        idle = checked_parameters(draft, module, rows)
        network = quickest_form(draft, module, rows)
        if not isinstance(network, ModuleNetwork):
            return network
        network.check_is_own(built(build, *network.sizes))
        check_range(network, likelihood, rows, torch.tensor(y).double())
        found: dict[str, Any] = {
            "behaviour": behaviour_of(network, every_row),
            "seconds": _seconds_a_row(network, rows),
        }
        return replace(network, activations=activations, idle=idle, **found)
