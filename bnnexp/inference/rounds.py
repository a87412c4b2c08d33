"""Variational fits in rounds that double in length, until the ELBO stops moving.

A rate that decays to zero flattens any trace, so each round starts its rate anew, and rounds are compared.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnnexp.inference.convergence import elbo_fault, elbo_tolerance
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.settings import Training
from bnnexp.numerics.model import Problem
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.variational.schedule import Covariance, Family, Schedule
from bnnexp.numerics.variational.trainer import train

FIRST_STEPS = {"point": 2000, "meanfield": 2000, "low_rank": 2000, "full": 1000}
RATES = {"point": 2e-2, "meanfield": 2e-2, "low_rank": 1e-2, "full": 0.1}
RATE_DECAY = 0.7  # from one round to the next
MAX_BATCH = 8192
EPOCHS = 20
ELBO_DRAWS, DRAWS = 1000, 4000


class Start(NamedTuple):
    """As `train` takes them."""

    means: ArrayLike | None
    scales: ArrayLike


class Progress(NamedTuple):
    """One fit after a round."""

    seed: int
    mean: NDArray[np.float32]
    scales: NDArray[np.float32]
    elbo: float
    trace: NDArray[np.float64]  # the training ELBO of each epoch
    steps: NDArray[np.float64]  # at the end of each
    change: float = math.nan  # of the ELBO in the last round

    def after(self, earlier: "Progress") -> "Progress":
        trace, steps = (
            np.append(earlier.trace, self.trace),
            np.append(earlier.steps, earlier.steps[-1] + self.steps),
        )
        return self._replace(trace=trace, steps=steps, change=self.elbo - earlier.elbo)


@dataclass(frozen=True, eq=False)
class Rounds:
    problem: Problem
    covariance: Covariance
    training: Training

    @property
    def first_steps(self) -> int:
        """Any budget holds two rounds."""
        return min(FIRST_STEPS[self.covariance], self.training.steps // 3)

    def schedule(self, number: int) -> Schedule:
        rows, steps = self.problem.rows, self.first_steps << number
        # Equal batches, since a last one of a few rows would give a wild step.
        batches = math.ceil(rows / MAX_BATCH)
        passes, batch = math.ceil(steps / batches), math.ceil(rows / batches)
        epochs = max(count for count in range(1, EPOCHS + 1) if passes % count == 0)
        # On few rows more samples cost almost nothing.
        samples = {"point": 1, "full": 16}.get(self.covariance, int(np.clip(4096 // batch, 4, 16)))
        rate = RATES[self.covariance] * RATE_DECAY**number
        return Schedule(epochs, rate, 0.0, batch, passes // epochs, samples, beta2=0.99)

    def gradients(self, steps: float) -> int:
        """What so many steps of one fit cost, in gradients on all rows."""
        schedule = self.schedule(0)
        return round(steps * schedule.samples / math.ceil(self.problem.rows / MAX_BATCH))

    def fitted_means(self, seeds: Sequence[int], steps: int) -> NDArray[np.float32]:
        """Random means after about so many steps on the likelihood alone, (fits, size)."""
        first = self.schedule(0)
        schedule = replace(first, epochs=0, mean_epochs=steps * first.epochs // self.first_steps)
        return train(self.problem, Family("meanfield"), schedule, seeds, device=self.training.device).means

    def _round(self, number: int, seeds: Sequence[int], start: Start) -> list[Progress]:
        family, schedule, device = Family(self.covariance), self.schedule(number), self.training.device
        fit = train(self.problem, family, schedule, seeds, **start._asdict(), device=device)
        steps = np.linspace(0, self.first_steps << number, schedule.epochs + 1)[1:]
        draws = 1 if self.covariance == "point" else ELBO_DRAWS
        # The ELBOs of one seed share their noise from round to round.
        fields = seeds, fit.means, fit.scales, fit.elbo(draws, seed=0), fit.trace
        return [Progress(*own, steps) for own in zip(*fields, strict=True)]

    def _settle(self, fits: list[Progress]) -> list[Progress]:
        """Each fit after its last round. Those that are still moving go on as one batch."""
        fits, moving, number = list(fits), np.arange(len(fits)), 1
        while len(moving) and self.first_steps * (2 ** (number + 1) - 1) <= self.training.steps:
            seeds, means, scales, *_ = zip(*(fits[index] for index in moving), strict=True)
            batch = replace(self, problem=self.problem.of_fits(moving))
            for index, later in zip(moving, batch._round(number, seeds, Start(means, scales)), strict=True):
                fits[index] = later.after(fits[index])
            moving = moving[
                [abs(fits[index].change) >= elbo_tolerance(self.problem.model) for index in moving]
            ]
            number += 1
        return fits

    def _draws(self, fit: Progress) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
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

    def _posterior(self, fit: Progress, nested_elbo: float) -> Posterior:
        model, (offsets, sd), steps = self.problem.model, self._draws(fit), int(fit.steps[-1])
        arrays = {"draws": model.weights(fit.mean + offsets), "mean": fit.mean, "sd": sd}
        arrays |= {"trace": fit.trace, "trace_steps": fit.steps}
        diagnostics: dict[str, float] = {"steps": steps, "gradients": self.gradients(steps)}
        if self.covariance == "point":
            subject, fault = "search for a mode", elbo_fault(model, fit.elbo, fit.change, name="log density")
            if model.likelihood == "varying":
                fault = fault.replace("raise steps", "it overfits a noise for each row, so learn one for all")
        else:
            subject, fault = "variational fit", elbo_fault(model, fit.elbo, fit.change, nested_elbo)
            diagnostics = {"elbo": fit.elbo, "elbo_change": fit.change, **diagnostics}
        return Posterior(
            model, arrays, diagnostics, f"the {subject} did not converge ({fault})" if fault else ""
        )

    def fit_each(self, seeds: Sequence[int], start: Start, nested_elbo: float = -math.inf) -> list[Posterior]:
        """An independent fit for each seed."""
        return [self._posterior(fit, nested_elbo) for fit in self._settle(self._round(0, seeds, start))]

    def fit_best(
        self, seeds: Sequence[int], start: Start, nested_elbo: float = -math.inf, spent: int = 0
    ) -> Posterior:
        """A first round for each seed, from which the best ELBO goes on. The start cost `spent` gradients."""
        fits = sorted(self._round(0, seeds, start), key=lambda fit: np.nan_to_num(-fit.elbo, nan=np.inf))
        failed = sum(not math.isfinite(fit.elbo) for fit in fits)
        fits[:1] = self._settle(fits[:1])
        best = self._posterior(fits[0], nested_elbo)
        arrays = dict(best.arrays)
        if self.covariance == "meanfield":
            arrays["restarts"] = np.array(
                [(fit.mean, fit.scales) for fit in fits[: len(fits) - failed] or fits]
            )
        spent += best.diagnostics["gradients"] + self.gradients((len(seeds) - 1) * self.first_steps)
        diagnostics = {**best.diagnostics, "gradients": spent, "failed_restarts": failed}
        return replace(best, arrays=arrays, diagnostics=diagnostics)

    def fit_after(self, meanfield: Posterior, start: Start, seed: int) -> Posterior:
        """From a start for each of its restarts. From random means a richer family ends far lower."""
        seeds = [seed_from(seed, self.covariance, n) for n in range(len(meanfield.arrays["restarts"]))]
        return self.fit_best(seeds, start, meanfield.diagnostics["elbo"], meanfield.diagnostics["gradients"])

    def cost(self, fits: int) -> tuple[float, int]:
        """Rough CPU seconds if the whole budget is spent, and peak bytes, of so many fits at once."""
        model, schedule = self.problem.model, self.schedule(0)
        rows = schedule.samples * min(self.problem.rows, MAX_BATCH)
        factor = model.size**2 if self.covariance == "full" else 0
        a_step = 3e-4 + fits * (5e-10 * model.architecture.size * (rows + 256) + 3e-9 * factor)
        memory = 16 * rows * sum(model.architecture.sizes) + 20 * (factor + DRAWS * model.architecture.size)
        return self.training.steps * a_step, fits * memory

    def cost_of_best(self) -> tuple[float, int]:
        """`cost` of `fit_best`, whose restarts all take the first round."""
        seconds, memory = self.cost(self.training.restarts)
        return self.cost(1)[0] + seconds * self.first_steps / self.training.steps, memory
