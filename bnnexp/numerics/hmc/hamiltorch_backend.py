"""hamiltorch, the sampler that the depth paper used, on the same posterior as the built-in one."""

import io
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.errors import UserError
from bnnexp.numerics.hmc.settings import Sampler, Statistics, Trace
from bnnexp.numerics.model import Model

if TYPE_CHECKING:
    from torch import Tensor

HOME_PAGE = "https://github.com/AdamCobb/hamiltorch"


def require_hamiltorch() -> None:
    """Raise unless hamiltorch is installed. It is not imported, since that reseeds the global generators."""
    if find_spec("hamiltorch") is None:
        raise UserError(f"sampler=hamiltorch needs the hamiltorch package. Install it from {HOME_PAGE}")
