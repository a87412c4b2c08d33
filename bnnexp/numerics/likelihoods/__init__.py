"""One module for each likelihood that `noise=` can name. This file imports nothing heavy: `--help` reads it.

LIKELIHOODS  its subclasses of `Regression`. The first one's `scaling` encodes the target and its `fit` makes
             the likelihood, which may be any of them. A saved model finds its own among them by `name`.
"""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bnnexp.numerics.model.likelihood import Regression


def noises() -> list[str]:
    return [found.name for found in pkgutil.iter_modules(__path__)]


def likelihoods_of(noise: str) -> "tuple[type[Regression], ...]":
    return import_module(f"{__name__}.{noise}").LIKELIHOODS
