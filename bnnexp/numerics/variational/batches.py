"""Minibatches and noise for a batch of fits, each drawn from its own generator."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.numerics.kernel.normals import normals
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target
from bnnexp.numerics.target.autograd import value_and_gradient

# Numbers that a generator draws in one call. It is the same for any number of fits, and so are the streams.
BULK = 2**14


class _Ahead:
    """Each step's random numbers, which the fits draw many steps at a time."""

    def __init__(self) -> None:
        self._drawn: NDArray[Any] = np.empty(0)  # (steps, fits, ...)

    def take(self, draw: Callable[..., NDArray[Any]], generators: list[np.random.Generator]) -> NDArray[Any]:
        """(fits, ...) from `draw`, which gives a generator's next (steps, ...)."""
        if not len(self._drawn):
            drawn = [draw(rng) for rng in generators]
            self._drawn = np.stack(drawn, 1) if len(drawn) > 1 else drawn[0][:, None]
        taken, self._drawn = self._drawn[0], self._drawn[1:]
        return taken

    def keep(self, members: NDArray[np.intp]) -> None:
        if len(self._drawn):
            self._drawn = self._drawn.take(members, 1)


class Batches:
    """Generators stay on the CPU, so a fit sees the same numbers on any device."""

    def __init__(self, target: Target, seeds: Sequence[int], samples: int, device: str) -> None:
        self.rows, self.size, self.samples, self.device = target.rows, target.size, samples, device
        self._generators = [np.random.default_rng(seed) for seed in seeds]
        self._likelihood = target.minibatches(device)
        self._prior = target.model.prior
        self._every_row = _row_numbers(target, len(seeds))
        self._chosen = self._every_row  # the current minibatch
        self._noise, self._orders = _Ahead(), _Ahead()

    def keep(self, members: NDArray[np.intp]) -> None:
        self._generators = [self._generators[index] for index in members]
        self._chosen = self._every_row = self._every_row[members]
        self._noise.keep(members)
        self._orders.keep(members)

    def _draw_noise(self, samples: int, rng: np.random.Generator) -> NDArray[np.float32]:
        return normals(rng, max(1, BULK // (samples * self.size)), samples, self.size)

    def _draw_orders(self, rng: np.random.Generator) -> NDArray[np.int64]:
        return rng.permuted(np.tile(np.arange(self.rows), (max(1, BULK // self.rows), 1)), axis=1)

    def noise(self, samples: int) -> Tensor:
        """Standard normals, (fits, samples, size); `samples` must not change between calls."""
        noise = self._noise.take(partial(self._draw_noise, samples), self._generators)
        return torch.from_numpy(noise).to(self.device)

    def passes(self, count: int, batch: int | None) -> Iterator[None]:
        """Makes each minibatch of so many passes over the rows the current one in turn."""
        for _ in range(count):
            if batch is None or batch >= self.rows:
                yield
                continue
            orders = self._orders.take(self._draw_orders, self._generators) + self._every_row[:, :1]
            for first in range(0, self.rows, batch):
                self._chosen = orders[:, first : first + batch]
                yield

    def log_likelihood(self, z: Tensor) -> tuple[Tensor, Tensor, int]:
        """Of the current minibatch at z (fits, samples, size): its values, their gradients, and its rows."""
        return *self._likelihood(z, self._chosen), self._chosen.shape[1]

    def sampled_terms(self, z: Tensor) -> tuple[Tensor, Tensor, int]:
        """`log_likelihood`, plus the minibatch's share of the log prior beyond its Gaussian part."""
        values, gradients, rows = self.log_likelihood(z)
        if type(self._prior) is GaussianPrior:
            return values, gradients, rows
        excess, slopes = value_and_gradient(self._beyond_gaussian, z)
        return values + rows / self.rows * excess, gradients + rows / self.rows * slopes, rows

    def _beyond_gaussian(self, positions: Tensor) -> Tensor:
        z = positions[..., : self._prior.size]
        return self._prior.log_density(z) - self._prior.gaussian_part(z)


def _row_numbers(target: Target, fits: int) -> NDArray[np.int64]:
    """Each fit's rows among those of all the target's data sets: (fits, rows)."""
    if target.y.ndim == 1:
        return np.tile(np.arange(target.rows), (fits, 1))
    if len(target.y) != fits:
        raise ValueError(f"{len(target.y)} data sets for {fits} seeds")
    return np.arange(target.y.size).reshape(target.y.shape)
