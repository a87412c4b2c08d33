"""The estimators' arguments, with their defaults and meanings, made from the keys of `FitSettings`."""

import inspect
import textwrap
from collections.abc import Callable
from numbers import Integral
from os import PathLike
from typing import Any, TypeVar

import numpy as np
import torch
from joblib import effective_n_jobs
from pydantic import ValidationError
from sklearn.utils import check_random_state

from bnnexp.errors import UserError
from bnnexp.fitting.building import builder_of
from bnnexp.fitting.keys import PRIORS, FitSettings
from bnnexp.numerics.model.module import Builder
from bnnexp.runner.settings import names_code

C = TypeVar("C", bound=type)

# scikit-learn's name for the seed, which also takes a generator.
RANDOM_STATE = "a seed, a `RandomState` or None"
NETWORK = (
    "your own, a callable for which `network(inputs, outputs)` returns a `torch.nn.Module`, or for X of "
    "more than two axes `network(shape, outputs)`; it takes the place of depth, width and activation"
)
N_JOBS = "processes that share the chains, or -1 for one a core; the model does not depend on it"


def takes_the_keys(*but: str) -> Callable[[C], C]:
    """Gives a class its `__init__`, whose signature scikit-learn reads, and its docstring its {keys}."""
    keys = {
        name: (key.default, key.description)
        for name, key in FitSettings.model_fields.items()
        if name not in but
    }
    keys["random_state"] = keys.pop("seed")[0], RANDOM_STATE
    keys["network"] = None, NETWORK
    keys["n_jobs"] = None, N_JOBS
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    keywords = [
        inspect.Parameter(name, own.KEYWORD_ONLY, default=default) for name, (default, _) in keys.items()
    ]
    signature = inspect.Signature([own, *keywords])

    def __init__(self: Any, **given: Any) -> None:
        signature.bind(self, **given)  # refuses an unknown argument
        for name, (default, _) in keys.items():
            setattr(self, name, given.get(name, default))

    def decorate(kind: Any) -> Any:
        lines = (f"{name}: {meaning}.".replace("null", "None") for name, (_, meaning) in keys.items())
        filled = (
            textwrap.fill(line, 100, initial_indent=" " * 4, subsequent_indent=" " * 8) for line in lines
        )
        kind.__doc__ = inspect.cleandoc(kind.__doc__ or "").replace("{keys}", "\n".join(filled).lstrip())
        kind.__init__, kind.__init__.__signature__ = __init__, signature
        return kind

    return decorate


def settings_of(arguments: dict[str, Any]) -> FitSettings:
    """From an estimator's `get_params`. A classifier has no noise."""
    # A grid of a search holds numpy's numbers.
    values = {
        name: value.item() if isinstance(value, np.generic) else value for name, value in arguments.items()
    }
    del values["n_jobs"], values["network"]
    if isinstance(values["prior"], PathLike):
        values["prior"] = str(values["prior"])
    if not isinstance(values["prior"], str):
        raise UserError(f"prior must be one of {', '.join(PRIORS)}, or the path of a saved prior's file.")
    if arguments["network"] is not None and values["prior"] not in PRIORS:
        raise UserError(f"With a network of your own, prior must be one of {', '.join(PRIORS)}.")
    seed = values.pop("random_state")
    seed = seed if isinstance(seed, int) else int(check_random_state(seed).randint(2**31 - 1))
    try:
        return FitSettings.model_validate({"noise": None, **values, "seed": seed}, strict=False)
    except ValidationError as error:
        problem = error.errors()[0]
        name = f"{problem['loc'][0]}={problem['input']!r}: " if problem["loc"] else ""
        message = name.replace("seed=", "random_state=") + problem["msg"].removeprefix("Value error, ")
        raise UserError(message) from None


def builder_from(network: object) -> Builder | None:
    if isinstance(network, str) and names_code(network):
        return builder_of(network)
    if network is None or (callable(network) and not isinstance(network, torch.nn.Module)):
        return network
    raise UserError(
        "network must be a class or a function, so that network(inputs, outputs) returns a torch.nn.Module, "
        f"or text such as 'mine.py:Residual'; this is a {type(network).__name__}."
    )


def jobs_of(n_jobs: object) -> int:
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise UserError(f"n_jobs={n_jobs!r}: give a number of processes, or -1 for one a core")
    return effective_n_jobs(n_jobs)
