"""Variational fits in rounds that double in length, until the ELBO stops moving.

A rate that decays to zero flattens any trace, so each round starts its rate anew, and rounds are compared.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnnexp.inference.convergence import ELBO_NOISE, elbo_fault, elbo_tolerance
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.settings import Training
from bnnexp.numerics.model.likelihood import VaryingNoise
from bnnexp.numerics.target import Target
from bnnexp.numerics.variational.schedule import Covariance, Family, Schedule
from bnnexp.numerics.variational.trainer import train

FIRST_STEPS = {"point": 2000, "meanfield": 2000, "low_rank": 2000, "full": 1000}
RATES = {"point": 2e-2, "low_rank": 1e-2, "full": 0.1}
RATE_DECAY = 0.7  # from one round to the next
MAX_BATCH = 8192
EPOCHS = 20
ELBO_DRAWS, DRAWS = 1000, 4000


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
class Rounds:
    target: Target
    covariance: Covariance
    training: Training

    @property
    def first_steps(self) -> int:
        """Any budget holds two rounds."""
        return min(FIRST_STEPS[self.covariance], self.training.steps // 3)

    def of_fits(self, index: NDArray[np.intp]) -> "Rounds":
        return replace(self, target=self.target.of_fits(index))

    def schedule(self, number: int) -> Schedule:
        rows, steps = self.target.rows, self.first_steps << number
        # Equal batches, since a last one of a few rows would give a wild step.
        batches = math.ceil(rows / MAX_BATCH)
        passes, batch = math.ceil(steps / batches), math.ceil(rows / batches)
        epochs = max(count for count in range(1, EPOCHS + 1) if passes % count == 0)
        # On few rows more samples cost almost nothing.
        samples = {"point": 1, "full": 16}.get(self.covariance, int(np.clip(4096 // batch, 4, 16)))
        rate = RATES.get(self.covariance, self.training.meanfield_rate) * RATE_DECAY**number
        return Schedule(
            epochs, rate, decays=True, batch=batch, passes=passes // epochs, samples=samples, beta2=0.99
        )

    def gradients(self, steps: float) -> int:
        """What so many steps of one fit cost, in gradients on all rows."""
        schedule = self.schedule(0)
        return round(steps * schedule.samples / math.ceil(self.target.rows / MAX_BATCH))

    def fitted_means(self, seeds: Sequence[int], steps: int) -> NDArray[np.float32]:
        """Random means after about so many steps on the likelihood alone, (fits, size)."""
        first = self.schedule(0)
        schedule = replace(first, epochs=0, mean_epochs=steps * first.epochs // self.first_steps)
        return train(self.target, Family("meanfield"), schedule, seeds, device=self.training.device).means

    def _round(self, number: int, seeds: Sequence[int], start: Start) -> list[Trained]:
        family, schedule, device = Family(self.covariance), self.schedule(number), self.training.device
        fit = train(self.target, family, schedule, seeds, **start._asdict(), device=device)
        steps = np.linspace(0, self.first_steps << number, schedule.epochs + 1)[1:]
        draws = 1 if self.covariance == "point" else ELBO_DRAWS
        # The ELBOs of one seed share their noise from round to round.
        fields = seeds, fit.means, fit.scales, fit.elbo(draws, seed=0), fit.trace
        return [Trained(*own, steps) for own in zip(*fields, strict=True)]

    def _is_moving(self, fit: Trained, nested_elbo: float) -> bool:
        catching_up = fit.elbo < nested_elbo - ELBO_NOISE and fit.change > ELBO_NOISE / 2
        return catching_up or abs(fit.change) >= elbo_tolerance(self.target.model)

    def _settle(self, fits: list[Trained], nested_elbos: NDArray[np.float64]) -> list[Trained]:
        """Each fit after its last round. Those that are still moving go on as one batch."""
        fits, moving, number = list(fits), np.arange(len(fits)), 1
        while len(moving) and self.first_steps * (2 ** (number + 1) - 1) <= self.training.steps:
            seeds, means, scales, *_ = zip(*(fits[index] for index in moving), strict=True)
            batch = self.of_fits(moving)._round(number, seeds, Start(means, scales))
            for index, later in zip(moving, batch, strict=True):
                fits[index] = later.after(fits[index])
            moving = moving[[self._is_moving(fits[index], nested_elbos[index]) for index in moving]]
            number += 1
        return fits

    def _draws(self, fit: Trained) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Offsets from the mean (draws, size), and each coordinate's standard deviation."""
        if self.covariance == "point":
            return fit.scales[None], fit.scales
        rng = np.random.default_rng(fit.seed)
        noise = rng.standard_normal((DRAWS, len(fit.mean)), dtype=np.float32)
        if self.covariance == "full":
            return noise @ fit.scales.T, np.linalg.norm(fit.scales, axis=1)
        if self.covariance == "low_rank":
            d, u = fit.scales[:, 0], fit.scales[:, 1:]
            shared = rng.standard_normal((DRAWS, u.shape[1]), dtype=np.float32)
            return d * (noise + shared @ u.T), d * np.sqrt(1 + np.square(u).sum(axis=1))
        return noise * fit.scales, fit.scales

    def _posterior(self, restarts: list[Trained], earlier: Mapping[str, float]) -> Posterior:
        """Of the first of the restarts, which alone went on."""
        fit, model = restarts[0], self.target.model
        finite = [own for own in restarts if math.isfinite(own.elbo)]
        (offsets, sd), steps = self._draws(fit), int(fit.steps[-1])
        arrays = {"draws": model.weights(fit.mean + offsets), "mean": fit.mean, "sd": sd}
        arrays |= {"trace": fit.trace, "trace_steps": fit.steps}
        if self.covariance == "meanfield":
            arrays["restarts"] = np.array([(own.mean, own.scales) for own in finite or restarts])
        gradients = self.gradients(steps) + self.gradients((len(restarts) - 1) * self.first_steps)
        diagnostics = {
            "steps": steps,
            "gradients": earlier.get("gradients", 0) + gradients,
            "failed_restarts": len(restarts) - len(finite),
        }
        if self.covariance == "point":
            subject, fault = "search for a mode", elbo_fault(model, fit.elbo, fit.change, name="log density")
            if isinstance(model.likelihood, VaryingNoise):
                fault = fault.replace("raise steps", "it overfits a noise for each row, so learn one for all")
        else:
            nested_elbo = earlier.get("elbo", -math.inf)
            subject, fault = "variational fit", elbo_fault(model, fit.elbo, fit.change, nested_elbo)
            diagnostics = {"elbo": fit.elbo, "elbo_change": fit.change, **diagnostics}
        return Posterior(
            model, arrays, diagnostics, f"the {subject} did not converge ({fault})" if fault else ""
        )

    def fit(
        self, seeds: Sequence[Sequence[int]], start: Start, earlier: Sequence[Mapping[str, float]] = ()
    ) -> list[Posterior]:
        """A fit for each list of seeds: every seed takes a first round, and the best ELBO goes on.

        `start` runs over all the seeds. For each fit, `earlier` has the `gradients` that its start cost, and
        any `elbo` that a family within this one reached.
        """
        owners = np.repeat(np.arange(len(seeds)), list(map(len, seeds)))
        first = iter(self.of_fits(owners)._round(0, list(chain(*seeds)), start))
        ranked = [
            sorted(islice(first, len(own)), key=lambda fit: np.nan_to_num(-fit.elbo, nan=np.inf))
            for own in seeds
        ]
        earlier = earlier or [{}] * len(seeds)
        nested_elbos = np.array([before.get("elbo", -math.inf) for before in earlier])
        settled = self._settle([restarts[0] for restarts in ranked], nested_elbos)
        return [
            self._posterior([best, *restarts[1:]], before)
            for best, restarts, before in zip(settled, ranked, earlier, strict=True)
        ]

    def cost(self, fits: int) -> tuple[float, int]:
        """Rough CPU seconds if the whole budget is spent, and peak bytes, of so many fits at once."""
        model, schedule = self.target.model, self.schedule(0)
        rows = schedule.samples * min(self.target.rows, MAX_BATCH)
        factor = model.size**2 if self.covariance == "full" else 0
        a_step = 3e-4 + fits * (5e-10 * model.network.size * (rows + 256) + 3e-9 * factor)
        a_step *= 1 if self.target.compiled else 4
        return self.training.steps * a_step, fits * 20 * (factor + DRAWS * model.network.size)

    def cost_of_best(self) -> tuple[float, int]:
        """`cost` of one fit, whose restarts all take the first round."""
        seconds, memory = self.cost(self.training.restarts)
        return self.cost(1)[0] + seconds * self.first_steps / self.training.steps, memory
