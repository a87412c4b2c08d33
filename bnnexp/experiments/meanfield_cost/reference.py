"""The NUTS reference: its chains, and the unit that pools them."""

import math
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.experiments.meanfield_cost import predictive
from bnnexp.experiments.meanfield_cost.dataset import Dataset
from bnnexp.numerics.hmc import diagnostics
from bnnexp.numerics.hmc.network import monitored, run_chain
from bnnexp.numerics.hmc.settings import Sampler, Statistics, Trace, Until
from bnnexp.numerics.model import Model
from bnnexp.numerics.seeds import seed_from
from bnnexp.runner.unit import Arrays

# Mixing is judged on this many rows, or on fewer where each has many classes.
PROBE_ROWS = 64
PROBE_VALUES = 256
# An ESS is estimated well only from several times as many draws.
DRAWS_PER_ESS = 4
MIN_DRAWS = 40


@dataclass(frozen=True)
class Reference:
    data: Dataset
    model: Model
    seed: int
    chains: int
    warmup: int
    ess: int  # of all chains together
    gradients: int  # of each chain

    @property
    def sampler(self) -> Sampler:
        """A chain always takes its draws, so they must fit the budget even if every trajectory is longest."""
        affordable = self.gradients // 2**Sampler.max_depth
        return Sampler(
            "nuts", self.warmup, max(MIN_DRAWS, min(DRAWS_PER_ESS * self.ess // self.chains, affordable))
        )

    def probe(self, x: NDArray[np.float32]) -> NDArray[np.float32]:
        """Rows spread evenly over x, which may be sorted."""
        count = min(len(x), PROBE_ROWS, max(8, PROBE_VALUES // self.model.architecture.sizes[-1]))
        return x[np.linspace(0, len(x) - 1, count).astype(int)]


@dataclass(frozen=True)
class ChainJob:
    reference: Reference
    chain: int
    effort: float = 1.0  # the chain's ESS as a multiple of its share


def sample_chain(job: ChainJob) -> dict[str, Any]:
    """One chain, until it has its share of the ESS or has spent its gradients."""
    reference, data = job.reference, job.reference.data
    until = Until(
        job.effort * reference.ess / reference.chains, reference.gradients, reference.probe(data.test_x)
    )
    seed = seed_from(reference.seed, "chain", reference.model, job.chain)
    trace = run_chain(reference.model, data.x, data.y, reference.sampler, seed, until=until)
    return {"draws": trace.draws, "log_density": trace.log_density, **asdict(trace.statistics)}


def _trace(arrays: dict[str, Any]) -> Trace:
    counts = {field.name: np.asarray(arrays[field.name]).item() for field in fields(Statistics)}
    return Trace(arrays["draws"], arrays["log_density"], Statistics(**counts), seconds=0.0)


def _mixing(reference: Reference, traces: list[Trace], x: NDArray[np.float32]) -> tuple[float, float]:
    """The largest R-hat of the log density and of the predictions at some of x, and their least ESS."""
    values = np.stack([monitored(reference.model, trace, reference.probe(x)) for trace in traces])
    # A probability that rounds to 1 in every draw has no ranks to mix.
    varies = np.ptp(values, axis=(0, 1)) != 0
    predictions = values[..., :-1][..., varies[:-1]]
    if not predictions.size:
        return math.nan, math.nan
    return float(diagnostics.rhat(values[..., varies]).max()), float(diagnostics.ess(predictions).min())


def pool_chains(reference: Reference, *chains: Arrays) -> dict[str, Any]:
    """The pooled predictions, those of each half of the chains, and how the chains ran."""
    data, model = reference.data, reference.model
    traces = [_trace(chain) for chain in chains]
    rhat, ess = _mixing(reference, traces, data.test_x)
    # Chains that each reached their share can fall short together; those with budget left then run longer.
    for effort in (2.0, math.inf):
        unspent = [n for n, trace in enumerate(traces) if trace.statistics.gradients < reference.gradients]
        if ess >= reference.ess or not unspent:
            break
        for chain in unspent:
            traces[chain] = _trace(sample_chain(ChainJob(reference, chain, effort)))
        rhat, ess = _mixing(reference, traces, data.test_x)
    shifted_rhat, shifted_ess = _mixing(reference, traces, data.shifted_x)
    draws = np.concatenate([trace.draws for trace in traces])
    first, second = np.split(draws, 2)
    ran = [trace.statistics for trace in traces]
    counts = ("gradients", "transitions", "divergences", "depth_limit_hits")
    return {
        **predictive.summarise(model, draws, data),
        **predictive.compared(model, first, data, "first_"),
        **predictive.compared(model, second, data, "second_"),
        **{name: sum(getattr(chain, name) for chain in ran) for name in counts},
        "stuck_chains": sum(chain.moves < diagnostics.MIN_MOVING_SHARE * chain.transitions for chain in ran),
        "rhat": rhat,
        "ess": ess,
        "shifted_rhat": shifted_rhat,
        "shifted_ess": shifted_ess,
    }
