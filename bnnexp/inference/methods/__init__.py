"""One module a method, found by its name. This file imports nothing heavy: `--help` reads it.

fit        `fit(problem, effort, seed) -> Posterior`; or in its place
unit       `unit(problem, effort, seed) -> Unit` of the saved posterior: for a method that is split into
           several units, starts from another's result, or knows its cost
POSTERIOR  optional, the subclass of `Posterior` that it returns
"""

import pkgutil

REFERENCE = "nuts"


def approximations() -> list[str]:
    """The names of all methods but the reference."""
    return [module.name for module in pkgutil.iter_modules(__path__) if module.name != REFERENCE]
