"""Saved priors."""

from dataclasses import dataclass
from os import PathLike

import numpy as np
from pydantic import ConfigDict

from bnnexp.data.archives import Archive
from bnnexp.errors import UserError
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.perceptron import ACTIVATIONS
from bnnexp.paths import typed_path
from bnnexp.warping.function_prior import FunctionPrior
from bnnexp.warping.primary import Primary
from bnnexp.warping.processes import ProcessRecord
from bnnexp.warping.weight_mixture import ARRAYS, WeightMixture

PRIORS = Archive("prior", 1, "experiment=warping", "priors/ of a run of experiment=warping")
OVERHANG = 0.1  # of a prior's interval: how far outside it the data may lie
FARTHEST = 20  # of a value from a prior's functions, in their standard deviations


@dataclass(frozen=True)
class PriorDescription:
    """All of a prior but its arrays."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: str
    target: ProcessRecord
    interval: tuple[float, float]
    primary: Primary


def prior_bytes(prior: FunctionPrior) -> bytes:
    """The content of a prior's file; equal priors give equal bytes."""
    arrays = {name: np.ascontiguousarray(getattr(prior.density, name), dtype="<f8") for name in ARRAYS}
    return PRIORS.pack(PriorDescription(prior.name, prior.target, prior.interval, prior.primary), arrays)


def _fault(description: PriorDescription, density: WeightMixture) -> str:
    """What makes these no prior, or nothing."""
    primary, arrays = description.primary, vars(density).values()
    sizes, size = primary.architecture.sizes, primary.architecture.size
    if len(sizes) < 2 or min(sizes) < 1 or (sizes[0], sizes[-1]) != (1, 1):
        return f"its network of sizes {sizes} does not have one input and one output"
    if primary.architecture.activation not in (*ACTIVATIONS, "leaky"):
        return f"its activation {primary.architecture.activation!r} is unknown"
    if not (description.interval[0] < description.interval[1] and min(primary.x_scale, primary.y_scale) > 0):
        return "its interval is empty, or a scale is not positive"
    if any(array.dtype != np.float64 or not np.isfinite(array).all() for array in arrays):
        return "its arrays are not all finite numbers in double precision"
    count, rank = density.shares.size, density.factors.shape[2:3] or (0,)
    if [array.shape for array in arrays] != [(count,), (count, size), (count, size, *rank), (size,)]:
        return f"its arrays do not fit a network of {size} weights"
    if abs(density.shares.sum() - 1) > 1e-9 or min(density.shares.min(), density.sd.min()) <= 0:
        return "its shares do not sum to 1, or a share or a standard deviation is not positive"
    return ""


def load_prior(path: str | PathLike[str]) -> FunctionPrior:
    """A prior that `bnnexp experiment=warping` saved under priors/.

    Args:
        path: its `.npz` file.

    Returns:
        A prior over a network's weights: `.sample(n, seed)` gives (n, weights), `.functions(x, n, seed)`
        their values (n, len(x)), `.log_prob(weights)` the log density and `.network()` a torch module.

    Raises:
        ValueError: with the cause, for a file that is missing, foreign, damaged or of a newer format.

    >>> load_prior("priors/tanh_rbf_low_rank.npz").functions([0.0, 1.0], 5).shape  # doctest: +SKIP
    (5, 2)
    """
    file = typed_path(path)
    description, arrays = PRIORS.read(file, PriorDescription, ARRAYS)
    density = WeightMixture(*(arrays[name] for name in ARRAYS))
    if fault := _fault(description, density):
        raise PRIORS.damaged(file, fault)
    return FunctionPrior(
        description.name, description.target, description.interval, description.primary, density
    )


def check_inside(interval: tuple[float, float], x: Floats, name: str, remedy: str) -> list[str]:
    """Refuses inputs that a prior on this interval says nothing of, and warns of those just outside it."""
    low, high = interval
    beyond, place = np.maximum(low - x, x - high), f"the prior's interval [{low:g}, {high:g}]"
    if beyond.max() > OVERHANG * (high - low):
        raise UserError(
            f"{name} = {x[beyond.argmax()]:g} is far outside {place}. "
            f"Rescale it or, for a prior on your interval, {remedy}."
        )
    outside = int((beyond > 0).sum())
    warning = f"Warning: points outside {place}, where it does not follow its target: {outside}."
    return [warning] if outside else []


def check_scale(y: Floats, distances: Floats, name: str, remedy: str) -> None:
    """Refuses values that a prior could never give. `distances` are in its standard deviations."""
    if distances.max() > FARTHEST:
        raise UserError(
            f"{name} = {y[distances.argmax()]:g} is {distances.max():.3g} standard deviations from the "
            f"prior's functions. Rescale it or, for a prior on your scale, {remedy}."
        )
