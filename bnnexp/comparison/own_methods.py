"""The unit that runs a method of the user's, and assesses what it returns."""

import inspect
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bnnexp.comparison.assessment import Assessment
from bnnexp.comparison.keys import Keywords
from bnnexp.errors import UserError
from bnnexp.fitting.task import Task, parameters_given
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.regions import Regions
from bnnexp.numerics import clock
from bnnexp.numerics.model.likelihood import Classification
from bnnexp.numerics.model.module import Builder
from bnnexp.numerics.target import Target
from bnnexp.numerics.torch_settings import standard_torch
from bnnexp.reasons import Code, Reason
from bnnexp.runner.unit import Unit
from bnnexp.runner.user_code import UserCode, blamed, place_of

# For the estimate of a run's time: what torch's calls take, and the gradients of a usual method.
GUESSED_SECONDS, GUESSED_GRADIENTS = 3.0, 20_000
COLLAPSED = 0.02  # a mean output that varies by less from row to row is constant


@dataclass(frozen=True)
class OwnFunction:
    """A method of the user's with its keywords. Making one checks them against its signature."""

    code: UserCode
    arguments: Keywords = ()

    def __post_init__(self) -> None:
        signature = inspect.signature(self.code.load())
        try:
            signature.bind("task", "seed", **dict(self.arguments))
        except TypeError as error:
            name, parameters = self.code.name, ", ".join(signature.parameters)
            raise UserError(
                f"{name}({parameters}) cannot be called: {error}. It gets a task, a seed, and each "
                f"args.{name}.KEYWORD that you give."
            ) from None


@dataclass(frozen=True, eq=False)
class OwnMethod:
    name: str = field(compare=False)  # it says which arguments are swept, and so differs in a launcher's jobs
    function: OwnFunction
    network: Builder | None = field(compare=False)  # the target's network stands for it
    target: Target
    regions: Regions
    seed: int
    shape: tuple[int, ...] = ()  # of a row, if the rows came as an array


class Tabulated(Posterior):
    """Known only at some rows, so it takes their numbers in the place of inputs."""

    def outputs(self, x: NDArray[Any]) -> NDArray[np.floating]:
        return self.arrays["outputs"][:, x]

    def parameters(self) -> NDArray[np.floating]:
        return self.arrays["parameters"]


def _checked(job: OwnMethod, function: Callable[..., Any], returned: Any, rows: int) -> Tensor:
    wanted = rows, job.target.model.network.outputs
    if not isinstance(returned, Tensor | np.ndarray):
        fault = f"a {type(returned).__name__}, and must return a tensor or an array"
    elif returned.shape[1:] != wanted or not len(returned):
        fault = f"shape {tuple(returned.shape)}, and must return (draws, {wanted[0]}, {wanted[1]})"
    else:
        tensor = returned if isinstance(returned, Tensor) else torch.tensor(np.array(returned))
        outputs = tensor.detach().cpu().float()
        if not (wrong := int((~outputs.isfinite()).flatten(1).any(1).sum())):
            return outputs
        fault = f"NaN or infinity in {wrong:,} of its {len(outputs):,} draws"
    place = place_of(function) or place_of(job.function.code.load()) or job.function.code.path
    raise UserError(f"The method {job.name} failed at {place}: its function returns {fault}.")


def _run(job: OwnMethod, x: Tensor) -> tuple[Tensor, float]:
    """The outputs at x, and the CPU seconds of fitting and of computing them."""
    with clock.off_the_clock():
        method = job.function.code.load()
        torch.optim.SGD([torch.zeros(1, requires_grad=True)], 0.1)  # the first one imports much of torch
    with standard_torch(), torch.enable_grad(), torch.random.fork_rng(devices=[]):
        for seed in (torch.default_generator.manual_seed, np.random.seed, random.seed):
            seed(job.seed)
        task, start = Task(job.target, job.network, job.shape), clock.cpu_seconds()
        with job.function.code.in_its_folder(), blamed(f"The method {job.name}", place_of(method)):
            function = method(task, job.seed, **dict(job.function.arguments))
            if not callable(function):
                raise TypeError(f"it must return a function of the inputs, not a {type(function).__name__}")
            returned = function(x.reshape(len(x), *task.x.shape[1:]))
    return _checked(job, function, returned, len(x)), clock.cpu_seconds() - start


def _reason(job: OwnMethod, outputs: Tensor) -> Reason | None:
    """Probabilities in the place of logits would be judged to differ, however good the method."""
    # A single logit that has collapsed to a constant may lie between 0 and 1 by chance.
    varies = bool((outputs.mean(0).std(0) > COLLAPSED).any())
    shares = varies if outputs.shape[-1] == 1 else torch.allclose(outputs.sum(-1), torch.ones(()), atol=1e-2)
    if (
        isinstance(job.target.model.likelihood, Classification)
        and shares
        and 0 <= outputs.min() <= outputs.max() <= 1
    ):
        return Reason(Code.PROBABILITIES)
    return None


def assess_own(job: OwnMethod) -> dict[str, Any]:
    """As `assess` does. The function is called once, so its draws need not be the same from call to call."""
    model, regions = job.target.model, job.regions
    parts = (
        regions.test_x,
        regions.away_x,
        regions.grid_x,
        job.target.x[: None if model.likelihood.size else 0],
    )
    x = torch.tensor(np.vstack(parts)).float()
    test, away, grid, train = np.split(np.arange(len(x)), np.cumsum([len(part) for part in parts[:3]]))
    (outputs, seconds), parameters = _run(job, x), torch.empty(1, 0)
    if model.likelihood.size:
        parameters = parameters_given(job.target, outputs[:, train], np.random.default_rng(job.seed))
    posterior = Tabulated(model, {"outputs": outputs.numpy(), "parameters": parameters.numpy()})
    predictions = replace(regions, test_x=test, away_x=away, grid_x=grid).predictions(posterior)
    diagnostics = {"draws": len(outputs), "cpu_seconds": seconds}
    return Assessment(predictions, diagnostics, _reason(job, outputs)).saved()


def own_unit(job: OwnMethod, where: str) -> Unit:
    seconds = GUESSED_SECONDS + GUESSED_GRADIENTS * job.target.gradient_seconds()
    return Unit(assess_own, job, f"{job.name} {where}", seconds, optional=True, afresh=True)
