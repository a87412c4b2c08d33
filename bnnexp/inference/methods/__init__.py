"""One module a method, found by its name. This file imports nothing heavy: `--help` reads it.

fit        `fit(target, budget, seed) -> Posterior`; or in its place
unit       `unit(target, budget, seed) -> Unit` of the saved posterior: for a method that is split into
           several units, starts from another's result, or knows its cost
fit_each   optional, `fit_each(target, budget, seeds, starts) -> list[Posterior]`: for a method that makes
           several fits sooner as one batch
ROUNDS     optional, the subclass of `Rounds` of a variational family, which may then start from exact draws
POSTERIOR  optional, the subclass of `Posterior` that it returns
PRIOR      optional, what `prior=auto` means for it; otherwise fan_in
NOISE      optional, what `noise=auto` means for it in a regression; otherwise mixture
thinned    optional, `thinned(posterior) -> Posterior`: as much of it as a fitted model keeps
obstacle   optional, `obstacle(target) -> str`: why it cannot fit this, as in "takes at most ...", or nothing
STAND_IN   optional, the method that then takes its place
"""

import pkgutil

REFERENCE, CONTROL = "nuts", "prior"
STAND_INS = ("laplace_last_layer",)  # which `method=all` runs only in the place of another


def approximations() -> list[str]:
    """The names of all methods but the reference and the control."""
    return [found.name for found in pkgutil.iter_modules(__path__) if found.name not in (REFERENCE, CONTROL)]
