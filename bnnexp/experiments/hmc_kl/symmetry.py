"""The mean and covariance of a network's posterior, estimated through the exchangeability of hidden units.

Swapping two units of a hidden layer changes neither the likelihood nor a prior with one scale a layer. So a
parameter's mean depends only on its kind: its layer, whether it is a bias, and which input or output it
touches. The covariance of two depends only on their class: both kinds, and which hidden units they share.
A thousand weights have a few hundred classes, which far fewer draws than weights can estimate.

Swaps are a symmetry under every activation, and no other is assumed. Flipping a unit's signs is one only
under an odd activation such as tanh, where leaving it out costs precision and adds no error of its own.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.gaussian import Floats, Gaussian
from bnnexp.numerics.model.perceptron import Perceptron

Indices = NDArray[np.intp]
NO_UNIT = -1


def _kinds_and_units(network: Perceptron, extras: int) -> tuple[Indices, Indices, Indices]:
    """For each parameter its kind, the hidden unit that it feeds, and the one that it reads."""
    parameters = []
    first_unit = np.cumsum([0, *network.sizes])
    for layer, (outputs, inputs) in enumerate(network.shapes):
        rows, columns = np.divmod(np.arange(outputs * inputs), inputs)
        rows = np.append(rows, np.arange(outputs))
        is_bias = np.arange(len(rows)) >= outputs * inputs
        columns = np.append(columns, np.zeros(outputs, dtype=np.intp))
        feeds_hidden, reads_hidden = layer < network.depth, layer > 0
        parameters.append(
            np.broadcast_arrays(
                layer,
                is_bias,
                0 if feeds_hidden else rows,
                0 if reads_hidden else columns,
                first_unit[layer + 1] + rows if feeds_hidden else NO_UNIT,
                np.where(reads_hidden & ~is_bias, first_unit[layer] + columns, NO_UNIT),
            )
        )
    parameters.append(np.broadcast_arrays(len(parameters), 0, np.arange(extras), 0, NO_UNIT, NO_UNIT))
    *traits, fed, read = np.hstack(parameters)
    return np.unique(traits, axis=1, return_inverse=True)[1].ravel(), fed, read


@dataclass(frozen=True, eq=False)
class Symmetry:
    """Labels from 0: each parameter's kind (size,), and each ordered pair's class (size, size)."""

    kinds: Indices
    classes: Indices

    @classmethod
    def of(cls, network: Perceptron, extras: int = 0) -> "Symmetry":
        """`extras` further parameters, such as a log noise, follow the network's; each is its own kind."""
        kinds, fed, read = _kinds_and_units(network, extras)
        codes = np.add.outer(kinds * (kinds.max() + 1), kinds)
        for one in (fed, read):
            for other in (fed, read):
                codes *= 2
                codes += np.equal.outer(one, other) & (one != NO_UNIT)[:, None]
        occurs = np.zeros(codes.max() + 1, dtype=bool)
        occurs[codes] = True
        return cls(kinds, (occurs.cumsum() - 1)[codes])

    def moments(self, draws: Floats) -> Floats:
        """(draws, size) -> the mean of each kind, followed by the mean product of each class.

        They are linear in the distribution, so those of equally long chains can be averaged.
        """
        averaged = (self.kinds, draws.mean(axis=0)), (self.classes, draws.T @ draws / len(draws))
        return np.concatenate(
            [np.bincount(at.ravel(), values.ravel()) / np.bincount(at.ravel()) for at, values in averaged]
        )

    def covariance(self, moments: Floats) -> Floats:
        """(size, size): that of the draws behind `moments` together with all their symmetric copies."""
        means, products = np.split(moments, [self.kinds.max() + 1])
        return products[self.classes] - np.outer(means[self.kinds], means[self.kinds])

    def gaussian(self, moments: Floats) -> Gaussian:
        """With that covariance, and the mean of the same draws."""
        return Gaussian(moments[self.kinds], self.covariance(moments))


def class_count(network: Perceptron, extras: int = 0) -> int:
    """The classes of ordered pairs. Two units a layer already show every way to share one."""
    inputs, *hidden, outputs = network.sizes
    narrow = replace(network, sizes=(inputs, *(min(width, 2) for width in hidden), outputs))
    return int(Symmetry.of(narrow, extras).classes.max()) + 1
