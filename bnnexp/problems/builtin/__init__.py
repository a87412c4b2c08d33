"""One module a problem, found by its name. This file imports nothing heavy: `--help` reads it.

PROBLEM  its `Problem`
"""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bnnexp.problems.problem import Problem


def problem_names() -> list[str]:
    return [found.name for found in pkgutil.iter_modules(__path__)]


def problem_named(name: str) -> "Problem":
    return import_module(f"{__name__}.{name}").PROBLEM
