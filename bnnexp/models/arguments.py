"""The estimators' arguments, with their defaults and meanings, made from the keys of `Recipe`."""

import inspect
import textwrap
from collections.abc import Callable
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from pydantic import ValidationError
from sklearn.utils import check_random_state

from bnnexp.errors import UserError
from bnnexp.models.keys import Recipe

C = TypeVar("C", bound=type)

# scikit-learn's name for the seed, which also takes a generator.
RANDOM_STATE = "a seed, a `RandomState` or None"
N_JOBS = "processes that share the chains, or -1 for one a core; the model does not depend on it"


def takes_the_keys(*but: str) -> Callable[[C], C]:
    """Gives a class its `__init__`, whose signature scikit-learn reads, and its docstring its {keys}."""
    keys = {
        name: (key.default, key.description) for name, key in Recipe.model_fields.items() if name not in but
    }
    keys["random_state"] = keys.pop("seed")[0], RANDOM_STATE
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
            textwrap.fill(line, 100, initial_indent=" " * 8, subsequent_indent=" " * 12) for line in lines
        )
        kind.__doc__ = (kind.__doc__ or "").replace("{keys}", "\n".join(filled).lstrip())
        kind.__init__, kind.__init__.__signature__ = __init__, signature
        return kind

    return decorate


def recipe_of(arguments: dict[str, Any]) -> Recipe:
    """From an estimator's `get_params`. A classifier has no noise."""
    # A grid of a search holds numpy's numbers.
    values = {
        name: value.item() if isinstance(value, np.generic) else value for name, value in arguments.items()
    }
    del values["n_jobs"]
    seed = values.pop("random_state")
    seed = seed if isinstance(seed, int) else int(check_random_state(seed).randint(2**31 - 1))
    try:
        return Recipe.model_validate({"noise": None, **values, "seed": seed}, strict=False)
    except ValidationError as error:
        problem = error.errors()[0]
        name = f"{problem['loc'][0]}={problem['input']!r}: " if problem["loc"] else ""
        message = name.replace("seed=", "random_state=") + problem["msg"].removeprefix("Value error, ")
        raise UserError(message) from None


def jobs_of(n_jobs: object) -> int:
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise UserError(f"n_jobs={n_jobs!r}: give a number of processes, or -1 for one a core")
    return effective_n_jobs(n_jobs)
