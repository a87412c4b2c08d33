"""Variational fits in rounds that double in length, until the ELBO stops moving.

A rate that decays to zero flattens any trace, so each round starts its rate anew, and rounds are compared.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnnexp.inference.convergence import ELBO_NOISE, elbo_reason, elbo_tolerance
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.reduction import drawn, kept_draws
from bnnexp.inference.settings import Training
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.target import Target
from bnnexp.numerics.variational.schedule import Covariance, Family, Schedule
from bnnexp.numerics.variational.trainer import train
from bnnexp.reasons import Reason
from bnnexp.runner.unit import Arrays, Cost

RATE_DECAY = 0.7  # from one round to the next
MAX_BATCH = 8192
EPOCHS, LEAST_EPOCHS = 20, 5  # in a round; the rate decays once an epoch
ELBO_DRAWS = 1000
START_SD = 1e-2
USUAL_ROUNDS = 3  # for the estimate of a run's time


def negated(elbo: float) -> float:
    """For ranking fits from the best, with one that has failed last."""
    return math.inf if math.isnan(elbo) else -elbo


class Start(NamedTuple):
    """As `train` takes them."""

    means: ArrayLike | None
    scales: ArrayLike


class Trained(NamedTuple):
    """One fit after a round."""

    seed: int
    mean: NDArray[np.float32]
    scales: NDArray[np.float32]
    elbo: float
    trace: NDArray[np.float64]  # the training ELBO of each epoch
    steps: NDArray[np.float64]  # at the end of each
    change: float = math.nan  # of the ELBO in the last round

    def after(self, earlier: "Trained") -> "Trained":
        trace = np.append(earlier.trace, self.trace)
        steps = np.append(earlier.steps, earlier.steps[-1] + self.steps)
        return self._replace(trace=trace, steps=steps, change=self.elbo - earlier.elbo)


@dataclass(frozen=True, eq=False)
class Rounds(ABC):
    """A method's own subclass gives its family and its defaults."""

    target: Target
    training: Training

    covariance: ClassVar[Covariance]
    first_round: ClassVar[int] = 2000  # steps
    rate: ClassVar[float] = 2e-2
    elbo_draws: ClassVar[int] = ELBO_DRAWS

    @abstractmethod
    def offsets(self, fit: Trained, count: int, rng: np.random.Generator) -> NDArray[np.float32]:
        """Of so many draws from the mean, (draws, size)."""

    def draws(self, fit: Trained) -> Arrays:
        model, rng = self.target.model, np.random.default_rng(fit.seed)
        return drawn(
            model,
            lambda count: model.weights(fit.mean + self.offsets(fit, count, rng)),
            self.training.regions,
        )

    def first_scales(self, sds: NDArray[np.float32]) -> NDArray[np.float32]:
        """Independent standard deviations (fits, size), as this family's scales."""
        return sds

    def first_rate(self) -> float:
        return self.rate

    def samples(self, batch: int) -> int:
        """Of the weights in each step. On few rows more cost almost nothing."""
        return int(np.clip(4096 // batch, 4, 16))

    @property
    def factor_size(self) -> int:
        """Of a dense factor, if it has one."""
        return 0

    def judged(self, fit: Trained, nested_elbo: float) -> tuple[dict[str, float], Reason | None]:
        """Its diagnostics, and why it is not to be trusted."""
        reason = elbo_reason(self.target, fit.elbo, fit.change, nested_elbo)
        return {"elbo": fit.elbo, "elbo_change": fit.change}, reason and reason.given(of="variational_fit")

    @property
    def first_steps(self) -> int:
        """Any budget holds two rounds."""
        return min(self.first_round, self.training.steps // 3)

    @property
    def batches(self) -> int:
        """In a pass over the rows."""
        return math.ceil(self.target.rows / MAX_BATCH)

    def of_fits(self, index: NDArray[np.intp]) -> Self:
        return replace(self, target=self.target.of_fits(index))

    def schedule(self, number: int) -> Schedule:
        passes = math.ceil((self.first_steps << number) / self.batches)
        # Equal batches, since a last one of a few rows would give a wild step.
        batch = math.ceil(self.target.rows / self.batches)
        # The most epochs among those that leave the fewest passes over.
        epochs = min(range(EPOCHS, min(LEAST_EPOCHS, passes) - 1, -1), key=lambda count: passes % count)
        rate, samples = self.first_rate() * RATE_DECAY**number, self.samples(batch)
        return Schedule(
            epochs, rate, decays=True, batch=batch, passes=passes // epochs, samples=samples, beta2=0.99
        )

    def gradients(self, steps: float) -> int:
        """What so many steps of one fit cost, in gradients on all rows."""
        return round(steps * self.schedule(0).samples / self.batches)

    def train_round(self, number: int, seeds: Sequence[int], start: Start) -> list[Trained]:
        family, schedule, device = Family(self.covariance), self.schedule(number), self.training.device
        # Each round has its own noise, since a large factor would learn draws that it has seen before.
        streams = [seed_from(seed, "round", number) for seed in seeds]
        fit = replace(
            train(self.target, family, schedule, streams, **start._asdict(), device=device),
            seeds=tuple(seeds),
        )
        steps = np.linspace(0, self.first_steps << number, schedule.epochs + 1)[1:]
        # The ELBOs of one seed share their noise from round to round.
        fields = seeds, fit.means, fit.scales, fit.elbo(self.elbo_draws, seed=0), fit.trace
        return [Trained(*own, steps) for own in zip(*fields, strict=True)]

    def _is_moving(self, fit: Trained, nested_elbo: float) -> bool:
        catching_up = fit.elbo < nested_elbo - ELBO_NOISE and fit.change > ELBO_NOISE / 2
        return catching_up or abs(fit.change) >= elbo_tolerance(self.target)

    def _settle(self, fits: list[Trained], nested_elbos: NDArray[np.float64]) -> list[Trained]:
        """Each fit after its last round. Those that are still moving go on as one batch."""
        fits, moving, number = list(fits), np.arange(len(fits)), 1
        while len(moving) and self.first_steps * (2 ** (number + 1) - 1) <= self.training.steps:
            seeds, means, scales, *_ = zip(*(fits[index] for index in moving), strict=True)
            batch = self.of_fits(moving).train_round(number, seeds, Start(means, scales))
            for index, later in zip(moving, batch, strict=True):
                fits[index] = later.after(fits[index])
            moving = moving[[self._is_moving(fits[index], nested_elbos[index]) for index in moving]]
            number += 1
        return fits

    def posterior(self, restarts: list[Trained], earlier: Mapping[str, float]) -> Posterior:
        """Of the first of the restarts, which alone went on."""
        fit, model = restarts[0], self.target.model
        steps = int(fit.steps[-1])
        arrays: Arrays = self.draws(fit) | {"mean": fit.mean, "trace": fit.trace, "trace_steps": fit.steps}
        gradients = self.gradients(steps) + self.gradients((len(restarts) - 1) * self.first_steps)
        diagnostics, reason = self.judged(fit, earlier.get("elbo", -math.inf))
        diagnostics |= {
            "steps": steps,
            "gradients": earlier.get("gradients", 0) + gradients,
            "failed_restarts": sum(not math.isfinite(own.elbo) for own in restarts),
        }
        return Posterior(model, arrays, diagnostics, reason)

    def fit(
        self, seeds: Sequence[Sequence[int]], start: Start, earlier: Sequence[Mapping[str, float]] = ()
    ) -> list[Posterior]:
        """A fit for each list of seeds: every seed takes a first round, and the best ELBO goes on.

        `start` runs over all the seeds. For each fit, `earlier` has the `gradients` that its start cost, and
        any `elbo` that a family within this one reached.
        """
        owners = np.repeat(np.arange(len(seeds)), list(map(len, seeds)))
        first = iter(self.of_fits(owners).train_round(0, list(chain(*seeds)), start))
        ranked = [sorted(islice(first, len(own)), key=lambda fit: negated(fit.elbo)) for own in seeds]
        earlier = earlier or [{}] * len(seeds)
        nested_elbos = np.array([before.get("elbo", -math.inf) for before in earlier])
        settled = self._settle([restarts[0] for restarts in ranked], nested_elbos)
        return [
            self.posterior([best, *restarts[1:]], before)
            for best, restarts, before in zip(settled, ranked, earlier, strict=True)
        ]

    def fit_from(
        self, seeds: Sequence[Sequence[int]], points: ArrayLike, earlier: Sequence[Mapping[str, float]] = ()
    ) -> list[Posterior]:
        """`fit`, from narrow Gaussians around these positions."""
        scales = self.first_scales(np.full(np.shape(points), START_SD, np.float32))
        return self.fit(seeds, Start(points, scales), earlier)

    def cost(self, fits: int) -> Cost:
        """Of so many fits at once."""
        target, samples = self.target, self.schedule(0).samples
        a_draw = target.gradient_seconds(min(target.rows, MAX_BATCH)) + 2e-8 * target.size
        a_step = (3e-4 if target.compiled else 1e-3) + fits * (samples * a_draw + 3e-9 * self.factor_size)
        usual = min(self.training.steps, self.first_steps * (2**USUAL_ROUNDS - 1))
        memory = 20 * (fits * self.factor_size + kept_draws(target.model) * target.size)
        return Cost(
            self.training.steps * a_step, memory * (1 if target.model.network.large else fits), usual * a_step
        )

    def cost_of_best(self) -> Cost:
        """Of one fit, whose restarts all take the first round."""
        best, every = self.cost(1), self.cost(self.training.restarts)
        first = every.seconds * self.first_steps / self.training.steps
        return Cost(best.seconds + first, every.memory, best.usual + first)


def best_of(*fits: Posterior) -> Posterior:
    """The one with the highest ELBO, at the cost of them all."""
    best = min(fits, key=lambda fit: negated(fit.diagnostics["elbo"]))
    gradients = sum(fit.diagnostics["gradients"] for fit in fits)
    return replace(best, diagnostics={**best.diagnostics, "gradients": gradients})
