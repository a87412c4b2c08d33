"""The variational fits: restarts, and then ever longer rounds from the best until its ELBO stops moving."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from bnnexp.experiments.meanfield_cost import predictive
from bnnexp.experiments.meanfield_cost.dataset import Dataset
from bnnexp.numerics.model import Model
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Arrays

if TYPE_CHECKING:
    from bnnexp.numerics.variational import Fit

FIRST_STEPS = 2000
RESTART_SAMPLES = 2
# Every standard deviation at the start. A full factor's rate stays below it, or one step would reach zero.
START_SCALE = 1e-2
# Each round has twice the steps of the one before, at this share of its rate.
RATE_DECAY = 0.7
MAX_BATCH = 8192
EPOCHS = 50
ELBO_DRAWS = 1000
PREDICTIVE_DRAWS = 4000


@dataclass(frozen=True)
class Approximation:
    data: Dataset
    model: Model
    method: Literal["meanfield", "full"]
    seed: int
    restarts: int
    steps: int
    device: str

    @property
    def rate(self) -> float:
        """Adam moves every entry of a full factor by about the rate, and a weight adds up a row of them."""
        return 2e-2 if self.method == "meanfield" else min(0.4 * START_SCALE, 0.12 / self.model.size)

    @property
    def batch(self) -> int:
        """Equal batches, since a last one of a few rows would give a wild step."""
        return math.ceil(len(self.data.y) / math.ceil(len(self.data.y) / MAX_BATCH))

    @property
    def samples(self) -> int:
        """Of the weights, in a step of a round; on few rows more cost almost nothing."""
        return int(np.clip(4096 // self.batch, 4, 16))

    @property
    def tolerance(self) -> float:
        """Nats by which the ELBO may still move in a round."""
        return max(1.0, 0.02 * self.model.size)


def _train(
    job: Approximation, fits: int, steps: int, rate: float, samples: int, means: NDArray[Any] | None
) -> tuple["Fit", NDArray[np.float64]]:
    """Fits and their ELBOs, −∞ where one failed. The same seeds give successive ELBOs the same noise."""
    # Imported here so that planning, and the workers that only sample, never load torch.
    from bnnexp.numerics.variational import Family, Problem, Schedule, train

    passes = math.ceil(steps / math.ceil(len(job.data.y) / job.batch))
    epochs = min(EPOCHS, passes)
    schedule = Schedule(epochs, rate, 0.0, job.batch, passes // epochs, samples, beta2=0.99)
    # At the small rate of a full factor, a softplus diagonal could not grow in time.
    family = Family(job.method, START_SCALE, softplus=job.method == "meanfield")
    seeds = [seed_from(job.seed, job.method, job.model, restart) for restart in range(fits)]
    problem = Problem(job.model, job.data.x, job.data.y)
    fit = train(problem, family, schedule, seeds, means=means, device=job.device)
    elbos = fit.elbo(ELBO_DRAWS if fits == 1 else ELBO_DRAWS // 4, seed=0)
    return fit, np.where(np.isfinite(elbos), elbos, -np.inf)


def fit_approximation(job: Approximation, meanfield: Arrays | None = None) -> dict[str, Any]:
    """Full covariance starts from the `meanfield` restarts' means: from random ones it ends far lower."""
    steps = used = min(FIRST_STEPS, job.steps // 3)
    starts = None if meanfield is None else np.nan_to_num(meanfield["restart_means"])
    best, restart_elbos = _train(job, job.restarts, steps, job.rate, RESTART_SAMPLES, starts)
    winner = member = int(restart_elbos.argmax())
    means = best.mean.numpy().copy()
    # The best of several noisy ELBOs is biased upwards, so any round that succeeds replaces it.
    elbo, last, gain, rate = -math.inf, math.nan, math.nan, job.rate
    while used + steps <= job.steps and not abs(gain) < job.tolerance and np.isfinite(restart_elbos[winner]):
        rate *= RATE_DECAY
        fit, [reached] = _train(job, 1, steps, rate, job.samples, means[winner])
        gain, last = float(reached) - last, float(reached)
        if reached > elbo:
            best, member, elbo = fit, 0, float(reached)
            means[winner] = fit.mean[0].numpy()
        used, steps = used + steps, 2 * steps
    draws = best.sample(PREDICTIVE_DRAWS, seed=1)[member].numpy()
    return {
        **predictive.summarise(job.model, draws, job.data),
        "restart_means": means,
        "failed_restarts": int(np.isinf(restart_elbos).sum()),
        "elbo": elbo if math.isfinite(elbo) else math.nan,
        "elbo_change": gain if math.isfinite(gain) else math.nan,
        "steps": used,
    }
