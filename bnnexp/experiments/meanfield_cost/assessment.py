"""The unit that takes from a posterior all that the tables need of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.chains import statistics_of
from bnnexp.inference.convergence import chain_fault, mixing, monitored
from bnnexp.inference.methods import REFERENCE, nuts
from bnnexp.inference.pooling import instability
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.inference.registry import Method
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import Model
from bnnexp.numerics.scaling import Scaling
from bnnexp.runner.unit import Arrays


@dataclass(frozen=True, eq=False)
class Assessment:
    """Inputs are the network's, and `test_y` is in the target's own units."""

    method: Method
    model: Model
    test_x: NDArray[np.float32]
    test_y: Floats
    shifted_x: NDArray[np.float32]
    grid_x: NDArray[np.float32]
    target: Scaling
    split: int


def _prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def _compared(job: Assessment, posterior: Posterior) -> Arrays:
    """What two posteriors are compared by: the predictions on the test rows, and on the shifted rows."""
    shifted = predict(posterior, job.shifted_x, target=job.target)
    return predict(posterior, job.test_x, job.test_y, job.target) | _prefixed("shifted_", shifted)


def _of_chains(job: Assessment, reference: Posterior) -> tuple[Arrays, dict[str, Any]]:
    """Each half's predictions, and the mixing on the shifted rows: far from the data, chains mix last."""
    draws = reference.arrays["draws"]
    first, second = (_compared(job, Posterior(job.model, {"draws": half})) for half in np.split(draws, 2))
    halves = _prefixed("first_", first) | _prefixed("second_", second)
    found = mixing(monitored(job.model, draws, reference.arrays["log_density"], job.shifted_x))
    if reference.diagnostics["reference"] == "pooled":
        fault = instability(reference, job.shifted_x, ("spread",))
        reason = f"the chains cannot be pooled on shifted rows ({fault})"
    else:
        advice = nuts.advice_for(reference.diagnostics["stopped"])
        fault = chain_fault(found, statistics_of(reference.arrays), *advice)
        reason = f"the reference did not converge on shifted rows ({fault})"
    reason = reference.reason or (reason if fault else "")
    return halves, {"shifted_rhat": found.rhat, "shifted_ess": found.ess, "shifted_doubt": reason}


def assess(job: Assessment, saved: Arrays) -> dict[str, Any]:
    """The posterior as it is saved, with its predictions in place of its own arrays."""
    posterior = job.method.load(job.model, saved)
    arrays, diagnostics = _compared(job, posterior), dict(posterior.diagnostics)
    if len(job.grid_x):
        arrays |= _prefixed("grid_", predict(posterior, job.grid_x, target=job.target))
    if job.method.name == REFERENCE:
        halves, shifted = _of_chains(job, posterior)
        arrays, diagnostics = arrays | halves, diagnostics | shifted
    return replace(posterior, arrays=arrays, diagnostics=diagnostics).saved()
