"""A mean-field network with a chosen predictive (section 2.2).

Its first layer has two linear units: one passes x on, and the other's bias is N(0, 1). The rest is trained to
map them to the target's quantile at Φ(bias). Footnote 3 gives every other weight a small Gaussian spread.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import stats
from scipy.special import ndtr
from torch import Tensor
from torch.distributions import Normal, kl_divergence

from bnnexp.experiments.in_between import targets
from bnnexp.numerics.adam import Adam, cosine_decay
from bnnexp.numerics.model import perceptron
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.seeds import seed_from

FIRST = Perceptron((1, 2))
REST = Perceptron((2, 16, 16, 1), "tanh")
# The first layer's matrix (1, 0) and biases (0, 0), of which the last is the noisy one.
FIRST_MEANS = (1.0, 0.0, 0.0, 0.0)
NOISY = 3

SPREADS = (1e-4, targets.TIGHT_SD, 3e-3, 1e-2, 3e-2, 1e-1)
MOST_STEPS = 2000
BATCH, BATCHES = 256, 32
RATE = 2e-2
REACH = 1.1  # of the training inputs: a fit is poor at its very edge
DRAWS = 10_000
EDGES = np.linspace(-2, 2.5, 91)


@dataclass(frozen=True)
class Construction:
    steps: int
    repeat: int
    seed: int
    device: str


def _fit_quantiles(job: Construction, rng: np.random.Generator) -> Tensor:
    """The weights (REST.size,), by least absolute error: squares would blur the jump between the modes."""
    x, noise = rng.uniform(-REACH, REACH, (BATCHES, 1, BATCH)), rng.normal(size=(BATCHES, 1, BATCH))
    inputs, wanted, weights = (
        torch.tensor(array, dtype=torch.float32, device=job.device)
        for array in (
            np.stack([x, noise], axis=2),
            targets.quantile(ndtr(noise), x)[:, None],
            rng.normal(0, 0.4, (1, REST.size)),
        )
    )
    adam = Adam([weights], beta2=0.99)
    for step in range(job.steps):
        outputs, pull_back = perceptron.linearize(REST, weights, inputs[step % BATCHES])
        gradient = pull_back((outputs - wanted[step % BATCHES]).sign() / BATCH)
        adam.step([gradient], cosine_decay(RATE, step / job.steps))
    return weights[0].cpu()


def posterior(rest: Tensor, spread: float) -> Normal:
    """The mean-field Gaussian over all weights, the first layer's first."""
    mean = torch.cat([torch.tensor(FIRST_MEANS), rest])
    sd = torch.full_like(mean, spread)
    sd[NOISY] = 1
    return Normal(mean, sd, validate_args=False)


def predictions(weights: Tensor) -> np.ndarray:
    """(draws, weights) -> (probes, draws)."""
    hidden = FIRST.forward(weights[:, : FIRST.size], torch.tensor(targets.PROBES)[:, None])
    return REST.forward(weights[:, FIRST.size :], hidden)[..., 0].T.double().numpy()


def ks_distance(sample: np.ndarray, x: float) -> float:
    return stats.ks_1samp(sample, targets.cdf, args=(x,), method="asymp").statistic


def construct(job: Construction) -> dict[str, Any]:
    """`ks` (spreads, probes), `kl` (spreads,), and two controls (probes,) from as many draws."""
    rng = np.random.default_rng(seed_from(job.seed, "construction", job.repeat))
    rest = _fit_quantiles(job, rng)
    noise = torch.from_numpy(rng.standard_normal((DRAWS, FIRST.size + REST.size), dtype=np.float32))
    distances, kls = [], []
    for spread in SPREADS:
        q = posterior(rest, spread)
        samples = predictions(q.mean + q.stddev * noise)
        distances.append([ks_distance(sample, x) for sample, x in zip(samples, targets.PROBES, strict=True)])
        kls.append(kl_divergence(q, Normal(0.0, 1.0)).sum().item())
        if spread == targets.TIGHT_SD:
            counts = np.stack([np.histogram(sample, EDGES)[0] for sample in samples])
    z = noise[:, NOISY].double().numpy()
    exact = {x: targets.quantile(ndtr(z), x) for x in targets.PROBES}
    return {
        "ks": np.array(distances),
        "kl": np.array(kls),
        "ks_floor": np.array([ks_distance(y, x) for x, y in exact.items()]),
        "ks_gaussian": np.array([ks_distance(y.mean() + y.std() * z, x) for x, y in exact.items()]),
        "density": counts / (DRAWS * np.diff(EDGES)),
    }
