"""Posteriors over a network's function under a prior w = mean + A z, by each kind of inference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnnexp.experiments.prior_transfer.points import Points
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.hmc.diagnostics import diagnose
from bnnexp.numerics.hmc.network import monitored, run_chain
from bnnexp.numerics.hmc.settings import LinearPrior, Sampler
from bnnexp.numerics.model import Model, prior_scales
from bnnexp.numerics.priors.prior import Prior
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.variational import Family, Problem, Schedule, train

CHAINS = 2
VI_DRAWS = 1000
EPOCHS = 50
# Beyond so many coordinates a gradient needs more samples, and a Cholesky factor is most of its cost.
WIDE = 100
# A fit has converged if doubling its steps gained less ELBO than this a coordinate, or than one nat in all.
SETTLED_NATS = 0.02
MONITORED_POINTS = 12


@dataclass(frozen=True)
class Method:
    inference: str
    steps: int  # of variational inference
    draws: int  # a chain
    device: str

    def is_wide(self, coordinates: int) -> bool:
        return self.inference == "whitened" and coordinates > WIDE

    def schedule(self, coordinates: int) -> Schedule:
        """Chosen by the ELBO. Under a wide factor a sample costs little and a step much."""
        if self.is_wide(coordinates):
            passes = math.ceil(self.steps / 3 / EPOCHS)
            return Schedule(
                EPOCHS, 0.1, 0, passes=passes, samples=32, beta2=0.99, correlation_rate=10 / coordinates
            )
        samples = 16 if coordinates > WIDE else 4
        return Schedule(EPOCHS, 0.03, 0, passes=math.ceil(self.steps / EPOCHS), samples=samples, beta2=0.99)


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws of the weights, and how far to trust them; a diagnostic that does not apply is NaN."""

    weights: np.ndarray  # (draws, size)
    converged: bool
    elbo: float = math.nan
    late_gain: float = math.nan
    rhat: float = math.nan
    ess: float = math.nan
    divergences: float = math.nan


def linear_form(prior: Prior) -> LinearPrior:
    return LinearPrior(prior.mean, prior.factor if prior.density.factors.size else prior.density.sd)


def _variational(
    problem: Problem, method: Method, seeds: Sequence[int], log_jacobian: float
) -> list[Posterior]:
    scale = 0.5 if method.is_wide(problem.size) else 0.1
    family = Family("meanfield" if method.inference == "meanfield" else "full", scale)
    schedule = method.schedule(problem.size)
    # A rate that decays to zero flattens any trace, so the fit is compared with one half as long instead.
    fit, shorter = (
        train(problem, family, replace(schedule, epochs=epochs), seeds, device=method.device)
        for epochs in (EPOCHS, EPOCHS // 2)
    )
    elbo = fit.elbo(VI_DRAWS, 1)
    gain = elbo - shorter.elbo(VI_DRAWS, 1)
    settled = gain < max(1.0, SETTLED_NATS * problem.size)
    return list(map(Posterior, fit.sample(VI_DRAWS, 0).numpy(), settled, elbo + log_jacobian, gain))


def _sampled(
    model: Model, form: LinearPrior, x: Floats, y: Floats, probe: Floats, draws: int, seed: int
) -> Posterior:
    sampler = Sampler("nuts", warmup=max(20, draws // 2), draws=draws)
    traces = [run_chain(model, x, y, sampler, seed_from(seed, chain), prior=form) for chain in range(CHAINS)]
    found = diagnose(
        [monitored(model, trace, probe) for trace in traces], [trace.statistics for trace in traces]
    )
    weights = np.concatenate([trace.draws for trace in traces])
    return Posterior(
        weights, found.mixed, rhat=found.rhat.max(), ess=found.ess.min(), divergences=found.divergences
    )


def condition(
    prior: Prior, data: Sequence[Points], noise: float, method: Method, seeds: Sequence[int]
) -> list[Posterior]:
    """One posterior for each data set; all have the same number of points, in the target's own units."""
    primary, form = prior.primary, linear_form(prior)
    architecture = primary.architecture
    model = Model(architecture, "gaussian", prior_scales(architecture, "unit"), noise / primary.y_scale)
    x = primary.inputs(np.stack([points.x for points in data]))
    y = (np.stack([points.y for points in data]) - primary.y_centre) / primary.y_scale
    if method.inference == "nuts":
        probe = primary.inputs(np.linspace(*prior.interval, MONITORED_POINTS))
        return [
            _sampled(model, form, inputs, values, probe, method.draws, seed)
            for inputs, values, seed in zip(x, y, seeds, strict=True)
        ]
    problem = Problem(model, x, y, form.mean, form.factor)
    return _variational(problem, method, seeds, -problem.rows * math.log(primary.y_scale))
