"""The variational fits: restarts, and then ever longer rounds from the best until its ELBO stops moving."""

import math
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class _Round:
    steps: int
    rate: float
    samples: int
    prefit: bool = False  # whether the means are first fitted to the likelihood alone


def _train(
    job: Approximation, spell: _Round, restarts: range, means: NDArray[Any] | None
) -> tuple["Fit", NDArray[np.float64]]:
    """Fits and their ELBOs, −∞ where one failed. The same seeds give successive ELBOs the same noise."""
    # Imported here so that planning, and the workers that only sample, never load torch.
    from bnnexp.numerics.variational import Family, Problem, Schedule, train

    passes = math.ceil(spell.steps / math.ceil(len(job.data.y) / job.batch))
    epochs = min(EPOCHS, passes)
    schedule = Schedule(
        epochs=epochs,
        rate=spell.rate,
        final_rate=0.0,
        batch=job.batch,
        passes=passes // epochs,
        samples=spell.samples,
        mean_epochs=epochs // 5 if spell.prefit else 0,
        beta2=0.99,
    )
    # At the small rate of a full factor, a softplus diagonal could not grow in time.
    family = Family(job.method, START_SCALE, softplus=job.method == "meanfield")
    seeds = [seed_from(job.seed, job.method, job.model, restart) for restart in restarts]
    problem = Problem(job.model, job.data.x, job.data.y)
    fit = train(problem, family, schedule, seeds, means=means, device=job.device)
    elbos = fit.elbo(ELBO_DRAWS if len(seeds) == 1 else ELBO_DRAWS // 4, seed=0)
    return fit, np.where(np.isfinite(elbos), elbos, -np.inf)


def _restart(job: Approximation, steps: int, meanfield: Arrays | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each restart's means and ELBO."""
    spell, every = _Round(steps, job.rate, RESTART_SAMPLES), range(job.restarts)
    if meanfield is not None:
        # From random means, full covariance ends far lower.
        runs = [_train(job, spell, every, np.nan_to_num(meanfield["restart_means"]))]
    else:
        # From random means, the prior can switch units off before they have learnt anything.
        kinds = (spell, every[::2]), (replace(spell, prefit=True), every[1::2])
        runs = [_train(job, kind, restarts, None) for kind, restarts in kinds if restarts]
    return np.concatenate([fit.mean.numpy() for fit, _ in runs]), np.concatenate([elbos for _, elbos in runs])


def fit_approximation(job: Approximation, meanfield: Arrays | None = None) -> dict[str, Any]:
    """The predictions of the best round, and how the fit ran. Full covariance needs `meanfield`'s."""
    used = min(FIRST_STEPS, job.steps // 3)
    means, restart_elbos = _restart(job, used, meanfield)
    winner = int(restart_elbos.argmax())
    draws = np.full((2, job.model.size), np.nan, np.float32)
    spell = _Round(used, RATE_DECAY * job.rate, job.samples)
    best, last, change = -math.inf, math.nan, math.nan
    while used + spell.steps <= job.steps and np.isfinite(restart_elbos[winner]):
        fit, [elbo] = _train(job, spell, range(1), means[winner])
        used, change, last = used + spell.steps, float(elbo) - last, float(elbo)
        if elbo > best:
            best, draws = last, fit.sample(PREDICTIVE_DRAWS, seed=1)[0].numpy()
            means[winner] = fit.mean[0].numpy()
        if abs(change) < job.tolerance:
            break
        spell = replace(spell, steps=2 * spell.steps, rate=RATE_DECAY * spell.rate)
    return {
        **predictive.summarise(job.model, draws, job.data),
        "restart_means": means,
        "failed_restarts": int(np.isinf(restart_elbos).sum()),
        "elbo": best if math.isfinite(best) else math.nan,
        "elbo_change": change if math.isfinite(change) else math.nan,
        "steps": used,
    }
