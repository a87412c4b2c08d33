"""The unit that takes from a posterior all that a comparison needs of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.chains import statistics_of
from bnnexp.inference.convergence import chain_fault, mixing, monitored, tuning_fault
from bnnexp.inference.methods import REFERENCE
from bnnexp.inference.pooling import instability
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.predictive import predict
from bnnexp.inference.registry import Method
from bnnexp.inference.stages import advice_for, length_check
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import Model
from bnnexp.numerics.scaling import Scaling
from bnnexp.runner.unit import Arrays, Unit


@dataclass(frozen=True, eq=False)
class Regions:
    """Where posteriors are compared. Inputs are the network's, and `test_y` is in the user's own units."""

    test_x: NDArray[Any]  # held-out rows
    test_y: Floats
    shifted_x: NDArray[Any]  # rows away from the data
    grid_x: NDArray[Any]  # rows that are only drawn; there may be none
    scaling: Scaling


@dataclass(frozen=True, eq=False)
class Assessment:
    method: Method
    model: Model
    regions: Regions
    repeat: int  # or the number of the split


def _prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def _compared(regions: Regions, posterior: Posterior) -> Arrays:
    shifted = predict(posterior, regions.shifted_x, scaling=regions.scaling)
    return predict(posterior, regions.test_x, regions.test_y, regions.scaling) | _prefixed(
        "shifted_", shifted
    )


def in_regions(regions: Regions, posterior: Posterior) -> Arrays:
    """Its predictions. Those of the held-out rows have no prefix, and the others `shifted_` or `grid_`."""
    grid = predict(posterior, regions.grid_x, scaling=regions.scaling) if len(regions.grid_x) else {}
    return _compared(regions, posterior) | _prefixed("grid_", grid)


def _of_chains(regions: Regions, reference: Posterior) -> tuple[Arrays, dict[str, Any]]:
    """Each half's predictions, and the mixing on the shifted rows: far from the data, chains mix last."""
    model, draws = reference.model, reference.arrays["draws"]
    first, second = (_compared(regions, Posterior(model, {"draws": half})) for half in np.split(draws, 2))
    halves = _prefixed("first_", first) | _prefixed("second_", second)
    found = mixing(monitored(model, draws, reference.arrays["log_density"], regions.shifted_x))
    if reference.diagnostics["reference"] == "pooled":
        fault = instability(reference, regions.shifted_x, ("spread",))
        reason = f"the chains cannot be pooled on shifted rows ({fault})"
    else:
        advice = advice_for(reference.diagnostics["stopped"])
        fault = chain_fault(found, statistics_of(reference.arrays), *advice)
        reason = f"the reference did not converge on shifted rows ({fault})"
    reason = reference.reason or (reason if fault else "")
    return halves, {"shifted_rhat": found.rhat, "shifted_ess": found.ess, "shifted_doubt": reason}


def assess(job: Assessment, saved: Arrays, *shorter: Arrays) -> dict[str, Any]:
    """The posterior as it is saved, with its predictions `in_regions` in place of its own arrays.

    A reference has each again behind `first_` and `second_`, from the halves of its chains. One that is made
    of short chains has them behind `shorter_` too, from chains of half the length.
    """
    posterior, regions = job.method.load(job.model, saved), job.regions
    arrays, diagnostics = in_regions(regions, posterior), dict(posterior.diagnostics)
    if job.method.name == REFERENCE:
        halves, shifted = _of_chains(regions, posterior)
        if draws := [group["draws"] for group in shorter if group]:
            halves |= _prefixed(
                "shorter_", _compared(regions, Posterior(job.model, {"draws": np.vstack(draws)}))
            )
        sound = not tuning_fault(statistics_of(posterior.arrays))
        arrays |= halves
        diagnostics |= shifted | {"floor_counts": sound and bool(draws or not posterior.reason)}
    return replace(posterior, arrays=arrays, diagnostics=diagnostics).saved()


def assessment_unit(job: Assessment, fit: Unit) -> Unit:
    """`fit` is the method's own unit."""
    model, regions = job.model, job.regions
    rows = len(regions.test_x) + len(regions.shifted_x) + len(regions.grid_x)
    # Thousands of draws at each row, three times over for the reference's halves.
    seconds = 0.5 + 1e-6 * (model.size + 1000 * model.network.outputs) * rows
    label = f"assess {job.method.name} {model.network.label}"
    needs = (fit, *length_check(fit)) if job.method.name == REFERENCE else (fit,)
    return Unit(assess, job, label, seconds, fit.memory + 2**27, needs, (job.method.module,))
