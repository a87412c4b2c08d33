"""The instructions of a network's forward and backward passes."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bnnexp.numerics.kernel.assembler import Assembler, even_blocks
from bnnexp.numerics.kernel.instructions import CACHE_LINE, GATE_STRIDE, MAX_LENGTH, STRIDE, Finish
from bnnexp.numerics.kernel.shallow import GATED_HEIGHTS
from bnnexp.numerics.kernel.simd import LANES
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.perceptron import Perceptron


def fused_slope(network: Perceptron) -> float | None:
    """The activation's slope below zero, if it is a leaky ReLU that a product can finish with."""
    slope = {"relu": 0.0, "linear": 1.0, "leaky": network.slope}.get(network.activation)
    return slope if slope is not None and 0 <= slope <= 1 else None


def _activation(network: Perceptron) -> tuple[Finish, Finish]:
    """How forward and backward products finish. With TIMES, the activation is a step of its own."""
    slope = fused_slope(network)
    if slope is None:
        return Finish.KEEP, Finish.TIMES
    if slope == 1:
        return Finish.KEEP, Finish.KEEP
    return (Finish.LEAKY, Finish.BEHIND_LEAKY) if slope else (Finish.RELU, Finish.BEHIND_RELU)


class Elsewhere:
    """A network that is computed elsewhere. Its outputs take the place of the inputs."""

    def __init__(self, code: Assembler, network: Network, weights: int, inputs: int) -> None:
        self.outputs, self._slots = inputs, np.full(network.size, code.reserve(1))

    def forward(self) -> None:
        pass

    def backward(self) -> NDArray[np.int64]:
        """Every weight's gradient is left at 0."""
        return self._slots


class Layers:
    """Any network, a layer at a time."""

    def __init__(self, code: Assembler, network: Perceptron, weights: int, inputs: int) -> None:
        self._code, self._network = code, network
        self._forward, self._backward = _activation(network)
        self._matrices = weights + np.cumsum([0, *network.layer_sizes])
        self._slope = code.constant(np.array(network.slope))
        self._zeros = code.reserve(max(network.sizes))
        self._values = [inputs, *map(code.layer, network.sizes[1:])]
        # Gradients overwrite the activations, or their derivatives where those are stored.
        self._deltas = list(self._values)
        if self._backward == Finish.TIMES:
            self._deltas[1:-1] = map(code.layer, network.sizes[1:-1])
        self.outputs = self._values[-1]

    def forward(self) -> None:
        shapes = self._network.shapes
        for k, (outputs, inputs) in enumerate(shapes):
            hidden, target = k + 1 < len(shapes), self._values[k + 1]
            self._code.product(
                outputs,
                source=self._values[k],
                target=target,
                other=self._matrices[k] + outputs * inputs,
                inner=inputs,
                weights=self._matrices[k],
                unit_step=inputs,
                finish=self._forward if hidden else Finish.KEEP,
                slope=self._slope,
            )
            if hidden and self._backward == Finish.TIMES:
                name, derivatives = self._network.activation, self._deltas[k + 1]
                self._code.add(name, source=target, target=derivatives, blocks=outputs, slope=self._slope)

    def _last_backward(self) -> NDArray[np.int64]:
        code, units, delta = self._code, self._network.sizes[-2], self.outputs
        source, target = self._values[-2], code.totals(units)
        fields = {"weights": self._matrices[-2], "finish": self._backward, "slope": self._slope}
        code.add("last_backward", source=source, target=target, other=delta, blocks=units, **fields)
        return np.append(target + np.arange(units), code.outer((1, 0), delta, source + units * STRIDE))

    def backward(self) -> NDArray[np.int64]:
        """Returns the slots of the gradient."""
        slots, layers = [], list(enumerate(self._network.shapes))
        one_output = self._network.depth > 0 and self._network.sizes[-1] == 1
        if one_output and self._backward in (Finish.BEHIND_RELU, Finish.BEHIND_LEAKY):
            slots.append(self._last_backward())
            layers.pop()
        for k, (outputs, inputs) in reversed(layers):
            slots.append(self._code.outer((outputs, inputs), self._deltas[k + 1], self._values[k]))
            if k:
                self._code.product(
                    inputs,
                    source=self._deltas[k + 1],
                    target=self._deltas[k],
                    other=self._zeros,
                    inner=outputs,
                    weights=self._matrices[k],
                    unit_step=1,
                    inner_step=inputs,
                    finish=self._backward,
                    slope=self._slope,
                )
        return np.concatenate(slots[::-1])


class Shallow:
    """A network whose one hidden layer is never stored."""

    def __init__(self, code: Assembler, network: Perceptron, weights: int, inputs: int) -> None:
        self._code, self._weights, self._source = code, weights, inputs
        self._inputs, self._units, _ = network.sizes
        self._biases, slope = weights + self._units * self._inputs, fused_slope(network)
        self._finish = Finish.GATED_LEAKY if slope else Finish.GATED_RELU
        self._slope = code.constant(np.array(slope))
        self._gates, self.outputs = code.reserve(self._units * GATE_STRIDE), code.reserve(STRIDE)
        self._terms, self._one = code.reserve(max(GATED_HEIGHTS) * code.length), code.constant(np.ones(1))

    @staticmethod
    def fits(network: Perceptron) -> bool:
        _, *hidden, outputs = network.sizes
        return len(hidden) == outputs == 1 and fused_slope(network) is not None

    def forward(self) -> None:
        units, inputs = self._units, self._inputs
        product = partial(self._code.product, source=self._source, weights=self._weights, unit_step=inputs)
        product(1, target=self.outputs, other=self._biases + 2 * units, inner=0)  # the last bias alone
        gated = {"finish": self._finish, "slope": self._slope, "outgoing": units, "output": self.outputs}
        product(units, target=self._gates, other=self._biases, inner=inputs, stride=GATE_STRIDE, **gated)

    def _gated_sums(self) -> Iterator[tuple[int, int]]:
        """For each input and then the column of ones: where its units' sums start, and how far apart."""
        code, units = self._code, self._units
        add = partial(code.add, other=self.outputs, weights=self._gates, blocks=units, slope=self._one)
        for first, width, number in even_blocks(self._inputs + 1, max(GATED_HEIGHTS)):
            for left in range(first, first + width * number, width):
                source, sums = self._source + left * STRIDE, code.totals(units * width)
                add(("gated_outer", width), source=source, target=sums, output=self._terms)
                yield from ((sums + i, width) for i in range(width))

    def backward(self) -> NDArray[np.int64]:
        code, units, inputs = self._code, self._units, self._inputs
        all_rows, outgoing = code.outer((1, inputs), self.outputs, self._source), code.totals(units)
        # Each input's weights, and last the biases, as the weights of the column of ones.
        weights = [*((self._weights + i, inputs) for i in range(inputs)), (self._biases, 1)]
        slots, each = np.empty((units, inputs + 1), dtype=np.int64), np.arange(units)
        ungate = partial(code.add_last, "ungate", other=self._biases + units, blocks=units, slope=self._slope)
        for i, (sums, apart) in enumerate(self._gated_sums()):
            slots[:, i] = sums + apart * each
            fields = {"weights": weights[i][0], "unit_step": weights[i][1], "source_stride": apart}
            ungate(source=all_rows[i], target=sums, output=outgoing, **fields)
        return np.concatenate([slots[:, :-1].ravel(), slots[:, -1], outgoing + each, all_rows[-1:]])


class Linear:
    """A network without nonlinearities, which its values at 0 and at each unit vector determine.

    So only those corners go through its layers, and the data goes through the one layer that they amount to.
    """

    def __init__(self, code: Assembler, network: Perceptron, weights: int, inputs: int) -> None:
        self._code, self._source = code, inputs
        self._corners, self._units = network.sizes[0] + 1, network.sizes[-1]
        self._length = self._corners + -self._corners % LANES
        # The last corner is 0. Its value is the bias, and each other's is the bias plus a slope.
        corners, differences = np.eye(self._corners, STRIDE), np.eye(self._corners, STRIDE)
        corners[-1], differences[-1, : self._corners - 1] = 1, -1
        self._layers = Layers(code, network, weights, code.constant(corners))
        transposed = np.pad(differences[:, : self._corners].T, [(0, 0), (0, STRIDE - self._corners)])
        self._transposed, source = code.constant(transposed), code.constant(differences)
        self._product = partial(
            code.product, self._units, other=code.reserve(self._units), inner=self._corners
        )
        self._matrix, self.outputs = code.layer(self._units), code.layer(self._units)
        with code.apart(code.table, self._length):
            self._layers.forward()
            self._product(source=source, target=self._matrix, weights=self._layers.outputs, unit_step=STRIDE)

    @staticmethod
    def fits(network: Perceptron, rows: int) -> bool:
        """Whether it is linear, and the corners are much fewer than the rows."""
        few = network.sizes[0] + LANES <= min(rows // 2, MAX_LENGTH)
        return few and network.depth > 0 and fused_slope(network) == 1

    def forward(self) -> None:
        self._product(source=self._source, target=self.outputs, weights=self._matrix, unit_step=STRIDE)

    def backward(self) -> NDArray[np.int64]:
        code, first = self._code, self._code.size
        # One at a time, the sums lie a cache line apart.
        for j, i in np.ndindex(self._units, self._corners):
            code.outer((1, 0), self.outputs + j * STRIDE, self._source + i * STRIDE)
        steps = {"unit_step": self._corners * CACHE_LINE, "inner_step": CACHE_LINE}
        with code.apart(code.last, self._length):
            self._product(source=self._transposed, target=self._layers.outputs, weights=first, **steps)
            return self._layers.backward()
