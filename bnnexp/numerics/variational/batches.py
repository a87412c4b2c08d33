"""Minibatches and noise for a batch of fits, each drawn from its own generator."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from bnnexp.numerics.model import Problem
from bnnexp.numerics.variational.likelihood import LogLikelihood, as_tensor, encode

# Normals that a generator draws in one call. It is the same for any number of fits, and so are the streams.
BULK = 2**14


class Batches:
    """Generators stay on the CPU, so a fit sees the same numbers on any device."""

    def __init__(self, problem: Problem, seeds: Sequence[int], samples: int, device: str) -> None:
        self.generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        self.rows, self.size, self.samples, self.device = problem.rows, problem.model.size, samples, device
        own_data = problem.y.ndim == 2
        if own_data and len(problem.y) != len(seeds):
            raise ValueError(f"{len(problem.y)} data sets for {len(seeds)} seeds")
        self.likelihood = LogLikelihood(problem.model, device)
        self.data = [
            as_tensor(a, device).flatten(0, -2) for a in (problem.x, encode(problem.model, problem.y))
        ]
        self.offsets = torch.arange(len(seeds))[:, None] * (self.rows if own_data else 0)
        self.drawn = torch.empty(len(seeds), 0)
        self.used = 0
        self.chosen: Tensor | None = None  # the current minibatch (fits, rows); None is every row
        self.whole: dict[int, list[Tensor]] = {}

    def keep(self, members: Tensor) -> None:
        self.generators = [self.generators[index] for index in members.tolist()]
        self.offsets, self.drawn, self.whole = self.offsets[members], self.drawn[members], {}

    def noise(self, samples: int) -> Tensor:
        """Standard normals, (fits, samples, size); `samples` must not change between calls."""
        if self.used == self.drawn.shape[1]:
            drawn = torch.empty(
                len(self.generators), max(1, BULK // (samples * self.size)), samples, self.size
            )
            for own, generator in zip(drawn, self.generators, strict=True):
                own.normal_(generator=generator)
            self.drawn, self.used = drawn.to(self.device), 0
        self.used += 1
        return self.drawn[:, self.used - 1]

    def passes(self, count: int, batch: int | None) -> Iterator[None]:
        """Makes each minibatch of so many passes over the rows the current one in turn."""
        for _ in range(count):
            if batch is None or batch >= self.rows:
                yield
                continue
            orders = torch.stack([torch.randperm(self.rows, generator=g) for g in self.generators])
            for chosen in (orders + self.offsets).to(self.device).split(batch, 1):
                self.chosen = chosen
                yield

    def log_likelihood(self, z: Tensor) -> tuple[Tensor, Tensor, int]:
        """Of the current minibatch at z (fits, samples, size): its values, their gradients, and its rows."""
        samples = z.shape[1]
        if self.chosen is None and samples not in self.whole:
            whole = self._take(torch.arange(self.rows) + self.offsets, samples)
            self.whole[samples] = [tensor.contiguous() for tensor in whole]
        x, targets = self.whole[samples] if self.chosen is None else self._take(self.chosen, samples)
        values, scores = self.likelihood(z.flatten(0, 1), x, targets)
        return values.view(-1, samples), scores.view_as(z), x.shape[-1]

    def _take(self, indices: Tensor, samples: int) -> list[Tensor]:
        """[x, targets] as (fits × samples, inputs or outputs, rows)."""
        flat = indices.flatten().to(self.device)
        taken = (
            tensor.index_select(0, flat).view(len(indices), 1, indices.shape[1], -1) for tensor in self.data
        )
        return [tensor.expand(-1, samples, -1, -1).flatten(0, 1).mT for tensor in taken]
